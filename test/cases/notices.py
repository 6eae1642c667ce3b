"""Notices: what is stored of them, how they are fetched, and what strangers can and cannot do with them."""
import json
import re
import threading
import time

import notices
from notices import api, crowd, decide, mollie, mollie_payment
from rig import BUILD, ROOT, doc_blocks, same, wait_until
from scenes import edit_config, new_role, reasons, requests
from senders import qvard


def _paid(shop, server, order, **more):
    shop.order(order)
    server.objects[f"/v2/payments/tr_{order}"] = mollie_payment(f"tr_{order}", order, **more)
    return mollie(f"tr_{order}")


def _conditions(shop):
    return [row["condition"] for row in json.loads(shop.cli("status", "--json"))["conditions"]]


def _hurry(shop):
    shop.sql("UPDATE paidonce.notices SET due_at = now(); UPDATE paidonce.notice_lanes SET paused_until = now()")


def test_only_an_id_of_the_right_form_is_stored_and_only_once(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        bad = ["tr_", "tr_..%2F..%2Fv2%2Frefunds", "tr_a%3Fx", "tr_a%0A", "tr_a%00b", "tr_%FF", "tr_" + "a" * 61, "", "x", "%zz"]
        same([decide(shop, mollie(name)) for name in bad], [400] * len(bad), "answers")
        same(decide(shop, ("mollie", b"id=tr_a" + b"&a" * 400000, {})), 413, "a body of too many values")
        same([decide(shop, mollie(name)) for name in ("sub_1", "tr_a", "tr_a")], ["ignored", "noticed", "duplicate"], "decisions")
        same([shop.count(table) for table in ("notices", "deliveries", "payments")], [1, 0, 0], "rows")
        same(shop.run("paidonce-outbox", expect=0).stderr.count(b"tr_a"), 0, "complaints of an id that the API does not know")
        same([server.fetches(), *map(shop.count, ("notices", "deliveries", "attention"))], [["/v2/payments/tr_a"], 0, 0, 0], "after the fetch")
        assert "1 dropped" in shop.cli("status") and 'paidonce_notices_dropped_total{source="mollie"} 1' in shop.cli("metrics")


def test_notice_that_comes_during_its_fetch_is_fetched_again(shop):
    with api("mollie") as server:
        shop.open(extra=server.section).order("o1")
        asked, go = threading.Event(), threading.Event()
        server.objects["/v2/payments/tr_o1"] = lambda call: asked.set() or go.wait(20) and mollie_payment("tr_o1", "o1", "open")(call)
        shop.spawn(BUILD / "paidonce-outbox", "--follow")
        decide(shop, mollie("tr_o1"))
        assert asked.wait(20)
        server.objects["/v2/payments/tr_o1"] = mollie_payment("tr_o1", "o1")
        same([decide(shop, mollie("tr_o1")) for _ in range(3)], ["duplicate"] * 3, "decisions")
        go.set()
        wait_until(lambda: shop.jobs() and not shop.count("notices"), "the fulfilment")
        same(len(server.fetches()), 2, "fetches")


def test_fetch_that_was_cut_off_is_made_again(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        decide(shop, _paid(shop, server, "o1"))
        lease = shop.sql("SELECT lease FROM paidonce.notice_claim('mollie', 'infinity', 10)")
        shop.poll()
        same(server.fetches(), [], "fetches while it is claimed")
        _hurry(shop)
        shop.sql(f"SELECT paidonce.notice_finish('mollie', 'payment', 'tr_o1', '{lease}', 'unknown', NULL, 0)")
        shop.poll()
        same(shop.state("o1"), "paid", "state")


def test_failing_fetch_is_retried_and_shown_until_it_works(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        decide(shop, _paid(shop, server, "o1"))
        answer = server.objects["/v2/payments/tr_o1"]
        for n, fault in enumerate([500, 400, (200, b"<html>"), {"id": "tr_other", "status": "paid"}, 401], 1):
            same(reasons(shop), [], "open items so far")
            server.objects["/v2/payments/tr_o1"] = fault
            _hurry(shop)
            shop.run("paidonce-outbox", expect=1)
            same((len(server.fetches()), "notices_failing" in _conditions(shop)), (n, True), f"after {fault}")
        told = shop.cli("attention")
        assert reasons(shop) == ["fetch_failing"] and "HTTP 401" in told and notices.KEY not in told, told
        decide(shop, _paid(shop, server, "o2"))
        shop.poll()
        same((shop.state("o2"), len(server.fetches())), ("paid", 6), "another payment, while the first one rests")
        server.objects["/v2/payments/tr_o1"] = answer
        decide(shop, mollie("tr_o1"))
        shop.poll()
        same((shop.state("o1"), reasons(shop), _conditions(shop)), ("paid", [], []), "once it works")


def test_notice_outlasts_a_configuration_that_cannot_fetch_it(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        decide(shop, _paid(shop, server, "o1"))
        whole = shop.config.read_text()
        (shop.dir / "own.ini").write_text("[provider]\nformat = 1\nextends = mollie\n[lookup payment]\nget = /v2/payments/{id}\nobject = payment\nids = x_*\n")
        for text, said in ((re.sub("api_key = .*", "", whole), "has no api_key"),
                           (whole.replace("provider = mollie", "provider = own.ini"), "no [lookup]")):
            shop.config.write_text(text)
            told = shop.run("paidonce-outbox", expect=1).stderr.decode()
            assert said in told and shop.count("notices") == 1, told
            _hurry(shop)
        shop.config.write_text(whole.replace("[source mollie]", "[source another]\nscope = another"))
        for minutes, is_old in ((29, False), (31, True)):
            shop.sql(f"UPDATE paidonce.notices SET due_at = now() - interval '{minutes} minutes'")
            shop.poll()
            same("old_notices" in _conditions(shop), is_old, f"whether it is told after {minutes} minutes without its source")
        shop.config.write_text(whole)
        shop.poll()
        same((shop.state("o1"), len(server.fetches()), _conditions(shop)), ("paid", 1, []), "the order, the fetches and the conditions")


def test_only_a_person_ends_a_notice_that_keeps_failing(shop):
    def age_and_try():
        shop.sql("UPDATE paidonce.notices SET failing_since = now() - interval '4 days', due_at = now()")
        shop.poll(expect=1)
        return shop.count("notices"), reasons(shop)

    with api("mollie") as server:
        shop.open(extra=server.section)
        server.objects["/v2/payments/tr_1"] = 403
        decide(shop, mollie("tr_1"))
        same(age_and_try(), (1, ["fetch_failing"]), "after days")
        shop.cli("resolve", shop.sql("SELECT id FROM paidonce.attention"), "--reason", "another account's")
        same(age_and_try(), (0, []), "once resolved")


def test_api_that_asks_for_a_pause_gets_it(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        server.objects["/v2/payments/tr_1"] = (429, {}, {"Retry-After": "15"})
        decide(shop, mollie("tr_1"))
        shop.poll(expect=1)
        decide(shop, _paid(shop, server, "o1"))
        shop.poll()
        same(server.fetches(), ["/v2/payments/tr_1"], "fetches")


def test_signed_id_that_the_api_does_not_know_yet_is_asked_for_thrice(shop):
    for provider, request in (("midtrans", notices.midtrans("o1")), ("flutterwave", notices.flutterwave({"event": "charge.completed", "data": {"id": 1}}))):
        with api(provider) as server:
            if provider == "midtrans":
                shop.open(extra=server.section)
            else:
                shop.config.write_text(shop.config.read_text() + server.section)
            decide(shop, request)
            shop.sql(f"INSERT INTO paidonce.notice_lanes (source, lane, found_at) VALUES ('{provider}', 'signed', now())")  # the key works
            for _ in range(4):
                shop.run("paidonce-outbox", expect=0)
                _hurry(shop)
            same((len(server.fetches()), shop.count("notices"), _conditions(shop)), (3, 0, []), provider)


def test_api_that_is_behind_its_notice_is_asked_again(shop):
    def later():
        _hurry(shop)
        shop.poll()

    status = {"transaction_id": "t1", "order_id": "m1", "gross_amount": "10.00", "currency": "EUR", "transaction_status": "pending"}
    with api("mollie") as server, api("midtrans") as signed:
        shop.open(extra=server.section + signed.section).order("m1")
        signed.objects["/v2/m1/status"] = status
        for request in (notices.midtrans("m1"), _paid(shop, server, "o1", status="open"), _paid(shop, server, "o2", status="open"),
                        _paid(shop, server, "o3", status="expired")):
            decide(shop, request)
        shop.poll()
        status["transaction_status"] = "settlement"
        server.objects["/v2/payments/tr_o1"] = mollie_payment("tr_o1", "o1")
        later()
        same([shop.state("m1"), shop.state("o1")], ["paid"] * 2, "states")
        decide(shop, notices.midtrans("m1"))
        shop.poll()
        status |= {"transaction_status": "partial_refund", "refunds": [{"refund_chargeback_id": 1, "refund_amount": "4.00"}]}
        later()
        same((shop.net(), shop.count("notices")), (16, 0), "after a refund that the API showed late")
        same([server.fetches().count(f"/v2/payments/tr_o{n}") for n in (1, 2, 3)], [2, 3, 1], "fetches")


def test_key_of_another_account_is_shown_and_loses_no_signed_notice(shop):
    with api("xendit") as server:
        shop.open(extra=server.section)
        for n in range(3):
            shop.order(f"o{n}")
            decide(shop, notices.xendit({"id": f"i{n}"}))
        for _ in range(4):
            shop.poll()
            _hurry(shop)
        assert reasons(shop) == ["fetch_failing"] and "api_key" in shop.cli("attention"), reasons(shop)
        for n in range(3):
            server.objects[f"/v2/invoices/i{n}"] = {"id": f"i{n}", "external_id": f"o{n}", "status": "PAID", "amount": 10, "currency": "EUR"}
        shop.poll()
        same((shop.net(), reasons(shop), shop.count("notices")), (30, [], 0), "once the key is right")


def test_hour_of_only_unknown_ids_is_shown_until_one_is_known(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        crowd(shop, 6)
        shop.poll()
        same(reasons(shop), [], "open items at first")
        shop.sql("UPDATE paidonce.notice_lanes SET denied_since = denied_since - interval '61 minutes'")
        for request, items in ((mollie("tr_1"), ["fetch_failing"]), (_paid(shop, server, "o1"), [])):
            decide(shop, request)
            shop.poll()
            same(reasons(shop), items, "open items")


def test_error_under_http_200_is_a_failure(shop):
    with api("midtrans") as server:
        shop.open(extra=server.section)
        server.objects["/v2/o1/status"] = {"status_code": "500", "status_message": "Please retry later."}
        decide(shop, notices.midtrans("o1"))
        shop.run("paidonce-outbox", expect=1)
        same(shop.count("notices", "failures = 1"), 1, "failing notices")


def test_api_that_hangs_holds_up_no_other_source(shop):
    with api("mollie") as server, api("yookassa") as hanging:
        shop.open(extra=server.section + hanging.section)
        go = threading.Event()
        for n in range(6):
            hanging.objects[f"/v3/payments/p{n}"] = lambda call: go.wait(30) and 404
            decide(shop, notices.yookassa("payment.succeeded", f"p{n}"))
        shop.spawn(BUILD / "paidonce-outbox", "--follow")
        wait_until(lambda: len(hanging.fetches()) == 3, "its fetchers")
        decide(shop, _paid(shop, server, "o1"))
        wait_until(shop.jobs, "the fulfilment")
        same(len(hanging.fetches()), 3, "fetches that hang")
        go.set()


def test_flood_is_capped_and_real_payments_get_through(shop):
    with api("mollie") as server:
        shop.open(extra=server.section + "fetches_per_second = 1000")
        decide(shop, _paid(shop, server, "known"))
        shop.poll()
        decide(shop, _paid(shop, server, "before"))
        crowd(shop, 9998)
        decide(shop, _paid(shop, server, "after"))
        status, headers, _ = shop.request(*mollie("tr_more"))
        same((status, headers["Retry-After"], requests(shop), shop.count("notices")), (503, "30", [], 10000), "at the cap")
        server.objects["/v2/payments/tr_known"] = mollie_payment("tr_known", "known", refunds=[
            {"id": "re_1", "status": "refunded", "amount": notices.money("10.00")}])
        _paid(shop, server, "signed")
        same([decide(shop, mollie("tr_known")), decide(shop, notices.mollie_signed({"entityId": "tr_signed"}))], ["noticed"] * 2, "other lanes")

        shop.poll()
        same([shop.state(order) for order in ("before", "after", "known", "signed")], ["paid", "paid", "refunded", "paid"], "states")
        dropped = int(shop.sql("SELECT sum(dropped) FROM paidonce.notice_lanes"))
        assert 50 < dropped < 200, f"{dropped} made-up ids were fetched; the allowance is 60, and then one a second"
        assert "notices_flooded" in _conditions(shop)


def test_flood_calls_for_the_list_which_has_what_it_hides(shop):
    with api("mollie") as server:
        shop.open(extra=server.section + "fetches_per_second = 1000").order("o1")
        shop.poll()
        shop.sql("UPDATE paidonce.reconciliations SET ran_at = ran_at - interval '1 hour', next_at = next_at - interval '1 hour'")
        payment = mollie_payment("tr_o1", "o1", createdAt=time.strftime("%FT%T+00:00", time.gmtime()))
        server.objects["/v2/payments"] = lambda call: {"count": 1, "_embedded": {"payments": [payment(call)]}, "_links": {"next": None}}
        crowd(shop, 10000)
        same(decide(shop, mollie("tr_o1")), 503, "the answer to the real notice")
        shop.poll()
        shop.poll()
        same((shop.state("o1"), shop.fulfilments("o1")), ("paid", 1), "its order")


def test_flood_of_probes_is_a_flood_too(shop):
    with api("mollie") as server:
        shop.open(extra=server.section + "fetches_per_second = 1000")
        same({decide(shop, mollie(f"paidonce.probe.{n:032x}")) for n in range(150)}, {"noticed"}, "decisions")
        _hurry(shop)
        shop.poll()
        same((server.fetches(), "notices_flooded" in _conditions(shop)), ([], True), "fetches, and whether it is seen")


def test_real_id_that_is_repeated_spends_its_own_allowance(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        for _ in range(3):
            decide(shop, _paid(shop, server, "o1") if not server.fetches() else mollie("tr_o1"))
            shop.poll()
        shop.sql("UPDATE paidonce.notice_lanes SET spent_until = now() + interval '11 minutes' WHERE lane = 'known'")
        for request in (mollie("tr_o1"), _paid(shop, server, "o2")):
            decide(shop, request)
        shop.poll()
        same((server.fetches()[3:], shop.state("o2")), (["/v2/payments/tr_o2"], "paid"), "further fetches")


def test_pollers_share_one_pace(shop):
    shop.open(serve=False)
    crowd(shop, 30, lane="signed")
    slots = shop.sql("BEGIN;" + "SELECT wait_ms FROM paidonce.notice_claim('mollie', 'infinity', 1);" * 30 + "COMMIT").split()
    assert 15000 < int(slots[-1]) <= 29000, slots


def test_outage_spools_unsigned_notices_only_within_their_share(shop):
    with api("mollie") as server:
        shop.open("qvard", extra=server.section).order("q1")
        edit_config(shop, "/spool\n", "/spool\nmax_size = 200 KiB\n")
        for turn in "ab":
            first, _ = _paid(shop, server, f"{turn}1"), _paid(shop, server, f"{turn}2")
            with shop.postgres.stopped():
                answers = {decide(shop, request) for request in (first, first, *(mollie(f"tr_{n}") for n in range(50)))}
                same((answers, len(requests(shop))), ({503}, 5), "answers and files")
                decide(shop, notices.mollie_signed({"entityId": f"tr_{turn}2"}))
                shop.status(qvard("q1"))
                same(len(requests(shop)), 7, "files, with those that are signed")
            shop.run("paidonce-outbox", expect=0)
            same(([shop.state(order) for order in (f"{turn}1", f"{turn}2", "q1")], requests(shop)), (["paid"] * 3, []), "after one pass")
        assert shop.log().count("source=mollie") < 70, "the log has a line for each"


def test_spooled_notice_that_finds_no_room_stays_only_if_it_is_signed(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        for lane in ("stranger", "signed"):
            crowd(shop, 10000, lane=lane)
        shop.sql("UPDATE paidonce.notices SET due_at = now() + interval '15 minutes'")
        _paid(shop, server, "o1")
        with shop.postgres.stopped():
            same([decide(shop, mollie("tr_other")), decide(shop, notices.mollie_signed({"entityId": "tr_o1"}))], [503, 503], "answers")
        shop.poll(expect=1)
        same((len(requests(shop)), shop.count("notices")), (1, 20000), "files and notices")
        shop.sql("DELETE FROM paidonce.notices; DELETE FROM paidonce.notice_lanes")
        shop.poll()
        same((requests(shop), server.fetches(), shop.state("o1")), ([], ["/v2/payments/tr_o1"], "paid"), "once there is room")


def test_responder_and_console_need_only_their_grants(shop):
    with api("mollie") as server:
        shop.open(extra=server.section)
        own = shop.postgres.url(shop.database)
        for part, act in (("responder", lambda: decide(shop, mollie("tr_1"))), ("console", lambda: shop.cli("status"))):
            role = new_role(shop, part)
            shop.cli("grant", part, role)
            edit_config(shop, own, shop.postgres.url(shop.database, role))
            told = act()
            assert told == "noticed" or "mollie: 1 waiting" in told, told
            edit_config(shop, shop.postgres.url(shop.database, role), own)


def test_documented_file_fetches_and_a_mended_rule_is_reprocessed(shop):
    text = doc_blocks(ROOT / "docs/provider-apis.md")["ini"][-1]
    with api("mollie") as server:
        (shop.dir / "acme.ini").write_text(text.replace("/data/total", "/data/sum"))
        shop.open(extra=f"[source acme]\nprovider = acme.ini\napi_key = {notices.KEY}\napi_url = {server.url}\nforward = payment.*").order("o1")
        server.objects["/v1/payments/pay_1"] = {"id": "pay_1", "status": "paid", "order": "o1", "total": "10.00", "currency": "EUR",
                                                "refunds": [{"id": "r1", "amount": "1.00"}, {"id": "r2", "amount": "1.00"}]}
        same(decide(shop, ("acme", b'{"payment": "pay_1"}')), "noticed", "decision")
        shop.poll()
        assert "unreadable" in reasons(shop)
        (shop.dir / "acme.ini").write_text(text)
        shop.cli("reprocess", "acme", "--reason", "mended")
        same((shop.state("o1"), shop.net(), reasons(shop), shop.count("outbox", "topic = 'event.payment.paid'")), ("paid", 8, [], 1), "after")


def test_mistakes_in_the_set_up_are_named(shop):
    text = doc_blocks(ROOT / "docs/provider-apis.md")["ini"][-1]
    shop.configure("")
    head = shop.config.read_text()
    for source, old, new, said in (
            ("provider = yookassa", "", "", "api_key: is missing"), ("provider = mollie", "", "", "api_key: is missing"),
            ("provider = xendit\nsecret = s", "", "", "api_key: is missing"), ("provider = xendit\napi_key = k", "", "", "secret: is missing"),
            ("provider = yookassa\napi_key = k\nsecret = s", "", "", "signs nothing"),
            *(("provider = acme.ini\napi_key = k", *row) for row in (
                ("pattern = pay_", "pattern = (pay_", "regular expression"), ("example = pay_", "example = x", "does not fit"),
                ("[lookup payment]", "[lookup other]", "no [lookup]"), ("unsigned = yes", "", "[signature]")))):
        (shop.dir / "acme.ini").write_text(text.replace(old, new))
        shop.config.write_text(f"{head}[source s]\n{source}\n")
        told = shop.cli("verify", "s", expect=2)
        assert said in told, (source, new, told)
