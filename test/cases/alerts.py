"""Each alert, produced for real; and health, status and metrics."""
import json
import os
import re
import subprocess
import time

from rig import BUILD, ended, same, tool
from scenes import make_due, pay, reconcile, spooled, with_script
from senders import qvard, session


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
    _let_the_window_pass(shop)
    same(_told(shop) + _told(shop), ["cleared: rejected_signatures of stripe"], "alerts")


def test_outage_is_told_while_it_lasts(shop):
    shop.open("qvard").order("o1")
    with shop.postgres.stopped():
        for _ in range(5):
            shop.status(qvard("o1"))
        os.utime(next((shop.dir / "spool").glob("*.request")), (0, time.time() - 700))
        starts_once(shop, "database_down", "old_spool_files", "unavailable of qvard")
        same(json.loads(shop.run("paidonce", "status", "--json", expect=1).stdout)["spool_files"], 1, "spool files")
        assert "\npaidonce_database_up 0\n" in shop.cli("metrics")
    clears_once(shop, "database_down", "old_spool_files")


def test_burst_of_duplicates(shop):
    pay(shop.open("qvard"), 1)
    shop.send_together([qvard("o1")] * 100)
    starts_once(shop, "duplicates of qvard")
    _let_the_window_pass(shop)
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
    reconcile(shop, "id,status\no1,completed\n", "--apply", expect=0)
    clears_once(shop, "reconciliation_differences of qvard")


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
