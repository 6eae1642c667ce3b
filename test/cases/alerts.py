"""Each alert, produced for real; and health, status and metrics."""
import json
import os
import re
import subprocess
import time

import pytest

from rig import BUILD, ended, same, tool
from scenes import edit_config, make_due, pay, reasons, reconcile, recorder, seen, spooled, with_script
from senders import dispute, qvard, session


def _told(shop, expect=0):
    return sorted(re.findall(r"alert (\w+: \w+(?: of \w+)?)", shop.run("paidonce-outbox", expect=expect).stderr.decode()))


def starts_once(shop, *conditions):
    status = int("database_down" in conditions)
    same((_told(shop, status), _told(shop, status)), ([f"started: {condition}" for condition in conditions], []), "alerts")


def clears_once(shop, *conditions):
    same((_told(shop), _told(shop)), ([f"cleared: {condition}" for condition in conditions], []), "alerts")


def _let_the_window_pass(shop):
    shop.config.write_text(shop.config.read_text() + "[alerts]\nwindow = 1s\n")
    time.sleep(2.1)


def test_run_of_rejected_signatures(shop):
    shop.open("stripe")
    for signing in ({"secret": "other"}, {"age": 999}) * 2:
        shop.status(session("pi_1", "o1"), **signing)
    same(_told(shop), [], "below the threshold")
    shop.request("stripe", b"{}")
    starts_once(shop, "rejected_signatures of stripe")
    shop.status(session("pi_1", "o1"), secret="other")
    _let_the_window_pass(shop)
    shop.cli("probe", "stripe", f"http://127.0.0.1:{shop.port}/hooks/stripe")
    same(_told(shop), [], "after a quiet window, and a probe with our own secret")
    shop.send(session("pi_1", "o1", status="unpaid"))
    clears_once(shop, "rejected_signatures of stripe")


def test_unsigned_requests_are_forgotten_after_a_quiet_window(shop):
    shop.open("stripe")
    for _ in range(5):
        shop.request("stripe", b"{}")
    starts_once(shop, "rejected_signatures of stripe")
    _let_the_window_pass(shop)
    clears_once(shop, "rejected_signatures of stripe")


def test_alert_is_mailed(shop):
    sendmail = shop.script("sendmail", f'(echo "$@"; cat) > {shop.dir}/mail')
    shop.open("stripe", extra=f"[handler mail]\ntopics = alert\nexec = {BUILD}/paidonce mail --sendmail {sendmail} owner@shop.example")
    shop.send(session("pi_1", "o1\nBcc: x@example.org"))
    shop.poll()
    head, _, text = (shop.dir / "mail").read_text().partition("\n\n")
    assert head.startswith("-i -- owner@shop.example\nTo: owner@shop.example\nSubject: paidonce: attention started\n") and "Bcc" not in head
    assert "unknown_order" in text and "\nBcc" not in text
    shop.cli("check")
    sendmail.unlink()
    assert "cannot send mail" in shop.cli("check", expect=1)
    shop.cli("mail", "--sendmail", "/bin/false", "owner@shop.example", stdin=b'{"topic": "alert"}', expect=1)


def test_outage_is_told_while_it_lasts(shop):
    shop.open("qvard").order("o1")
    with shop.postgres.stopped():
        for _ in range(5):
            shop.status(qvard("o1"))
        os.utime(next((shop.dir / "spool").glob("*.request")), (0, time.time() - 700))
        starts_once(shop, "database_down", "old_spool_files", "unavailable of qvard")
        same(json.loads(shop.run("paidonce", "status", "--json", expect=1).stdout)["spool_files"], 1, "spool files")
        assert "\npaidonce_database_up 0\n" in shop.cli("metrics")
    clears_once(shop, "database_down", "old_spool_files", "unavailable of qvard")


def test_burst_of_duplicates(shop):
    pay(shop.open("qvard"), 1)
    shop.send_together([qvard("o1")] * 100)
    starts_once(shop, "duplicates of qvard")
    shop.sql("UPDATE paidonce.redeliveries SET received_at = received_at - interval '1 day'; DELETE FROM paidonce.delivery_sums;"
             "UPDATE paidonce.event_log SET received_at = received_at - interval '1 day'; UPDATE paidonce.marks SET at = '-infinity'")
    same(_told(shop), [], "after a day of silence")
    shop.order("o2")
    shop.send(qvard("o2"))
    clears_once(shop, "duplicates of qvard")


def test_old_and_then_dead_job(shop):
    pay(with_script(shop, f"test -e {shop.dir}/mended", "[outbox]\nmax_attempts = 2"), 1)
    shop.sql("UPDATE paidonce.outbox_jobs SET created_at = now() - interval '1 h'")
    same(_told(shop), ["started: old_jobs"], "alerts")
    make_due(shop)
    same(_told(shop), ["cleared: old_jobs", "started: dead_jobs"], "alerts")
    (shop.dir / "mended").touch()
    shop.cli("retry", "--dead")
    clears_once(shop, "dead_jobs")


def test_open_item_does_not_clear_because_the_database_is_down(shop):
    shop.open("qvard").send(qvard("o1"))
    starts_once(shop, "attention")
    with shop.postgres.stopped():
        starts_once(shop, "database_down")
    shop.order("o1")
    clears_once(shop, "attention", "database_down")


def test_differences_in_a_file(shop):
    shop.open("qvard").order("o1")
    reconcile(shop, "id,status\no1,completed\n")
    starts_once(shop, "reconciliation_differences of qvard")
    shop.sql("UPDATE paidonce.reconciliations SET ran_at = now() - interval '30 days'")
    same(_told(shop), [], "a month later")
    edit_config(shop, "[source qvard]", "[source other]")
    clears_once(shop, "reconciliation_differences of qvard")
    edit_config(shop, "[source other]", "[source qvard]")
    starts_once(shop, "reconciliation_differences of qvard")
    reconcile(shop, "id,status\no1,completed\n", "--apply", expect=0)
    clears_once(shop, "reconciliation_differences of qvard")


def test_new_items_and_dead_jobs_get_one_alert_a_pass_while_others_are_open(shop):
    shop.open("qvard", handler=recorder(shop, "page", "alert") + "[handler h]\ntopics = order.paid\nexec = /bin/false\n[outbox]\nmax_attempts = 1")

    def alerts():
        before = len(seen(shop, "page"))
        shop.poll()
        return {condition: message for condition, message in seen(shop, "page", "condition", "message")[before:]}, len(seen(shop, "page")) - before

    for orders in (["a"], ["b", "c", "d", "e", "f"]):
        for order in orders:
            shop.order(f"dies-{order}")
            shop.order(order, state="paid")
            shop.send_together([qvard(f"dies-{order}"), qvard(order)])
        told, count = alerts()
        assert count == 2 and f"of order {orders[0]} (" in told["attention"] and "dead_job of order dies-" in told["dead_jobs"], told
        same(alerts(), ({}, 0), "the next pass")
    assert "and 2 more" in told["attention"] and "order a " not in told["attention"], told
    shop.cli("resolve", shop.sql("SELECT id FROM paidonce.attention WHERE order_id = 'a'"), "--reason", "seen")
    shop.send(qvard("unknown"))
    same(list(alerts()[0]), ["attention"], "when one item has closed and another has opened")
    shop.cli("retry", shop.sql("SELECT id FROM paidonce.outbox WHERE order_id = 'dies-a'"))
    same(list(alerts()[0]), ["dead_jobs"], "when a job dies again")


def test_check_warns_unless_a_handler_takes_alerts(shop):
    shop.open("qvard", serve=False)
    assert "no handler takes alerts" in shop.cli("check")
    edit_config(shop, "topics = ", "topics = alert, ")
    assert "no handler takes alerts" not in shop.cli("check")


@pytest.mark.parametrize("topics, items", [("order.paid", (["dispute"], ["chargeback"])), ("order.paid, payment.disputed", ([], [])),
                                           ("order.paid, payment.charged_back", (["dispute"], []))])
def test_dispute_and_chargeback_are_items_unless_a_handler_takes_them(shop, topics, items):
    shop.open("stripe", handler=recorder(shop, "h", topics)).order("o1")
    shop.send(session("pi_1", "o1"))
    shop.poll()
    for kind, status, expected in (("created", "needs_response", items[0]), ("funds_withdrawn", "needs_response", items[1]),
                                   ("funds_reinstated", "won", [])):
        shop.send(dispute("pi_1", kind, status))
        same(reasons(shop), expected, f"items after {kind}")
    for name in ("dp_second", "dp_third"):
        sent = dispute("pi_1", "created", "needs_response")
        sent.body = sent.body.replace(b"dp_pi_1", name.encode())
        shop.send(sent)
        same(reasons(shop), items[0], f"items after {name}")
        shop.sql("SELECT paidonce.attention_resolve(id) FROM paidonce.attention")
        shop.send(session("pi_1", "o1"))
        same(reasons(shop), [], "once resolved")


def test_handler_gets_each_alert_once_even_if_it_fails_at_first(shop):
    script = shop.script("page", f'test -e {shop.dir}/mended && printf "%s\\0" "$(cat)" >> {shop.dir}/jobs')
    shop.open("qvard", handler=f"[handler page]\ntopics = alert\nexec = {script}")
    with shop.postgres.stopped():
        starts_once(shop, "database_down")
        (shop.dir / "mended").touch()
        for poller in [shop.spawn(BUILD / "paidonce-outbox") for _ in range(3)]:
            ended(poller, 1)
    same(_told(shop), [], "on stderr")
    same([(job["topic"], job["condition"], job["state"], job["attempt"], job["order_id"]) for job in shop.jobs()],
         [("alert", "database_down", "started", 3, None), ("alert", "database_down", "cleared", 1, None)], "alerts")


def test_sql_handler_gets_each_alert_once_it_can_take_it(shop):
    shop.open(handler="[handler page]\ntopics = alert\nsql = public.page", serve=False).sql("""
        CREATE TABLE pages (n serial, told text CONSTRAINT closed CHECK (false));
        CREATE FUNCTION page(alert jsonb) RETURNS void LANGUAGE sql
        AS $$ INSERT INTO public.pages (told) VALUES (concat_ws(' ', alert->>'condition', alert->>'state')) $$""")
    with shop.postgres.stopped():
        starts_once(shop, "database_down")
    clears_once(shop, "database_down")
    shop.sql("ALTER TABLE pages DROP CONSTRAINT closed")
    same(_told(shop) + _told(shop), [], "on stderr")
    same(shop.sql("SELECT told FROM pages ORDER BY n").splitlines(), ["database_down started", "database_down cleared"], "alerts")


def test_health_fails_on_a_stale_poller_and_says_nothing(shop):
    shop.open("qvard").poll()
    same(shop.request("health", method="GET")[::2], (200, b'{"status":"ok"}\n'), "health")
    shop.sql("UPDATE paidonce.heartbeats SET beat_at = now() - interval '36 min'")
    status, _, body = shop.request("health", method="GET")
    assert status == 503 and b"poller" not in body and "NOT HEALTHY" in shop.cli("status", expect=1)


def test_status_and_metrics_count_the_same_before_and_after_summing(shop):
    pay(shop.open("qvard", "stripe"), 3)
    shop.send(qvard("o1"))
    shop.status(qvard("o1"), secret="other")
    shop.sql("UPDATE paidonce.event_log SET received_at = now() - interval '3 h'")
    expected = {'deliveries_total{source="qvard",decision="applied"} 3', 'deliveries_total{source="qvard",decision="duplicate"} 1',
                'rejections_total{source="qvard",reason="bad_signature"} 1', "healthy 1"}
    for pending in (3, 0):
        metrics = shop.cli("metrics")
        assert {f"paidonce_{line}" for line in expected | {f"jobs_pending {pending}"}} <= set(metrics.splitlines()), metrics
        subprocess.run([tool("promtool"), "check", "metrics"], input=metrics.encode(), check=True)
        same([(row["source"], row["deliveries_24h"]) for row in json.loads(shop.cli("status", "--json"))["sources"]], [("qvard", 4), ("stripe", 0)], "sources")
        shop.poll()
    late, = spooled(shop, qvard("o9"))
    late.write_bytes(re.sub(rb'"received_at":\d+', b'"received_at":%d' % (time.time() - 7200), late.read_bytes()))
    shop.poll()
    assert 'decision="unknown_order"} 1' in shop.cli("metrics") and "5 in 24 h" in shop.cli("status")
