"""Reconciliation and look-ups against local stand-ins for the providers' APIs."""
import json
import time
from urllib.parse import unquote

from peers import peer
from rig import same
from senders import SECRETS, charge, enveloped, event, intent, qvard, refund, session

KEY = "rk_example_only"
BOOKS = ("/v1/balance_transactions", "/v1/payouts")  # which this key may not read


def with_api(shop, provider, server, more=""):
    shop.open(extra=f"[source {provider}]\nprovider = {provider}\nsecret = {SECRETS[provider]}\napi_key = {KEY}\napi_url = {server.url}/\n{more}")
    shop.sql("INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 250) n")
    return shop


def asked(server):
    return [call for call in server.calls if call.path not in BOOKS]


def object_of(sent):
    return json.loads(sent.body)["data"]["object"]


class Stripe:
    """Lists newest first, in pages. `trouble` maps a call's number to the answer that it gets instead."""

    def __init__(self, events=(), objects=(), trouble=None):
        self.events = [{**json.loads(sent.body), "created": int(time.time()) + 60} for sent in events]
        self.objects, self.trouble, self.count = list(objects), trouble or {}, 0

    def __call__(self, call):
        if call.path in BOOKS:
            return 403
        self.count += 1
        if call.headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"error": {"message": f"Invalid API Key provided: {call.headers['Authorization']}"}}
        if self.count in self.trouble:
            return self.trouble[self.count]
        kind = {"/v1/checkout/sessions": "checkout.session", "/v1/refunds": "refund"}.get(call.path)
        if call.path == "/v1/events":
            items = [item for item in self.events[::-1] if item["created"] >= int(call.query["created[gte]"])]
        elif kind:
            items = [item for item in self.objects if item["object"] == kind and item["payment_intent"] == call.query["payment_intent"]]
        else:
            return next(((200, item) for item in self.objects if call.path.endswith("/" + item["id"])), 404)
        start = [item["id"] for item in items].index(call.query["starting_after"]) + 1 if "starting_after" in call.query else 0
        end = start + min(100, int(call.query.get("limit", 10)))
        return 200, {"object": "list", "data": items[start:end], "has_more": end < len(items)}


def test_stripes_list_is_paged_waited_for_and_resumed(shop):
    events = [session(f"pi_{n}", f"o{n}") for n in range(1, 251)]
    stripe = Stripe(events, trouble={2: (429, b"{}", {"Retry-After": "1"}), 6: (200, b"<html>")})
    with peer(stripe) as server:
        with_api(shop, "stripe", server).send_together(events[:100] + [intent("pi_101", "o101")])
        assert "Differences: 149." in shop.cli("reconcile", "stripe", "--api", expect=1)
        same(shop.count("events"), 101, "events after the dry run")
        assert server.calls[2].at - server.calls[1].at >= 1 and server.calls[2].target == server.calls[1].target
        shop.cli("reconcile", "stripe", "--api", "--apply", expect=1)
        stripe.events += Stripe([session("pi_new", "absent")]).events
        assert "Booked now: 50." in shop.cli("reconcile", "stripe", "--api", "--apply")
        same(asked(server)[6].query["starting_after"], events[150].id, "where it went on")
        assert "30 days" in shop.cli("reconcile", "stripe", "--api", "--from", "2020-01-01", expect=2)
    same((shop.send(events[200]), shop.count("ledger"), shop.count("outbox")), ("duplicate", 251, 250), "the late webhook, and the rows")


def test_poller_reconciles_once_a_day_and_tells(shop):
    with peer(Stripe([session("pi_1", "o1")])) as server:
        with_api(shop, "stripe", server)
        assert b"started: reconciliation_differences of stripe" in shop.run("paidonce-outbox", expect=0).stderr
        shop.poll()
        same((len(asked(server)), len(shop.jobs())), (1, 1), "calls and jobs")
        shop.sql("UPDATE paidonce.reconciliations SET next_at = now()")
        assert b"cleared: reconciliation_differences" in shop.run("paidonce-outbox", expect=0).stderr
        shop.sql("UPDATE paidonce.reconciliations SET next_at = now(), ran_at = now() - interval '40 days';"
                 "UPDATE paidonce.installation SET installed_at = '2020-01-01'")
        assert b"cover the gap" in shop.run("paidonce-outbox", expect=1).stderr


def test_wrong_key_is_told_and_never_shown(shop):
    with peer(Stripe([session("pi_1", "o1", live=False)])) as server:
        assert "same mode" in with_api(shop, "stripe", server).cli("reconcile", "stripe", "--api", expect=2)
        shop.config.write_text(shop.config.read_text().replace(KEY, "rk_hunter2"))
        told = shop.run("paidonce-outbox", expect=1).stderr.decode() + shop.cli("status")
    assert "started: reconciliation_failing" in told and "check the api_key" in told and "hunter2" not in told, told


def test_qvard_is_asked_about_each_unpaid_order(shop):
    """And about those that were paid lately, for their price."""
    statuses = {"o1": "completed", "o77": "completed", "a/b?c": "completed", "o3": "partial", "o4": "wait", "o2": None}

    def answer(call):
        order = unquote(call.path.removeprefix("/api/v1/payment/"))
        return (200, {"id": order, "status": statuses[order], "price": 10}) if statuses.get(order) else 422 if order in statuses else 404

    with peer(answer) as server:
        with_api(shop, "qvard", server).order("a/b?c")
        shop.send(qvard("o1"))
        report = shop.cli("reconcile", "qvard", "--api", "--apply", expect=1)
        assert "Booked now: 2." in report and "unanswered o2" in report, report
        statuses.clear()
        assert "check api_url" in shop.cli("reconcile", "qvard", "--api", expect=1)
    same((len(server.calls), shop.sql("SELECT id FROM orders WHERE state = 'paid' ORDER BY 1").split()), (255, ["a/b?c", "o1", "o77"]), "calls, orders")
    same((shop.send(qvard("o77")), shop.count("events")), ("duplicate", 3), "the late webhook")


def test_shop_that_never_got_a_webhook_is_reconciled_too(shop):
    with peer(lambda call: (200, {"id": "o2", "status": "completed"}) if call.path.endswith("/o2") else 404) as server:
        with_api(shop, "qvard", server).sql("DELETE FROM orders WHERE id NOT IN ('o1', 'o2')")
        shop.cli("reconcile", "qvard", "--api", "--apply")
    same((shop.state("o1"), shop.state("o2"), shop.net(), len(server.calls)), ("pending", "paid", 10, 3), "orders, money and calls")


def test_run_that_the_first_release_began_goes_on_from_its_place(shop):
    events = [session(f"pi_{n}", f"o{n}") for n in (1, 2, 3)]
    with peer(Stripe(events)) as stripe, peer(lambda call: 404) as orders:
        (shop.dir / "mine.ini").write_text("[provider]\nformat = 1\nextends = qvard\n")
        with_api(shop, "stripe", stripe, f"[source mine]\nprovider = mine.ini\nsecret = s\napi_key = k\napi_url = {orders.url}\n")
        shop.sql("INSERT INTO paidonce.reconciliations (source, kind, began_at, since, position) "
                 f"VALUES ('stripe', 'api', now(), now(), '{events[1].id}'), ('mine', 'api', now(), now(), 'o97')")
        shop.poll()
    same(shop.sql("SELECT id FROM orders WHERE state = 'paid'"), "o1", "paid orders")
    same([call.path for call in orders.calls], ["/api/v1/payment/o98", "/api/v1/payment/o99"], "orders asked about")


def thin(kind, url):
    return event("stripe", "", {"id": f"evt_{url}", "object": "v2.core.event", "type": kind, "livemode": True,
                                "created": "2026-09-21T14:13:20Z", "related_object": {"url": url}})


def test_thin_event_is_looked_up_and_counts_once(shop):
    with peer(Stripe(objects=[{**object_of(intent("pi_1", "o1")), "livemode": True}])) as server:
        with_api(shop, "stripe", server)
        for url in ("/v1/payment_intents/pi_1", "/v1/payment_intents/pi_1", "@127.0.0.1/else", "/v1/charges/../account", "/v1/charges/.."):
            shop.send(thin("v1.payment_intent.succeeded", url))
        shop.poll(expect=1)
        shop.poll()
    same([call.path for call in asked(server) if call.path != "/v1/events"], ["/v1/payment_intents/pi_1", "/v1/charges/..%2Faccount"], "look-ups")
    same((shop.state("o1"), len(shop.jobs()), shop.count("attention"), shop.send(intent("pi_1", "o1"))), ("paid", 1, 3, "no_change"), "the end")


def test_connected_account_is_looked_up_in_its_own_name_once_admitted(shop):
    objects = [{**object_of(intent("pi_1")), "livemode": True}, {**object_of(session("pi_1", "o1")), "status": "complete"}]
    with peer(Stripe(objects=objects)) as server:
        with_api(shop, "stripe", server, "connected_accounts = acct_1")
        for n in (1, 2):
            shop.send(enveloped(thin("v1.payment_intent.succeeded", f"/v1/payment_intents/pi_{n}"), context=f"acct_{n}"))
        shop.poll()
        shop.poll()
    same({(call.path, call.headers["Stripe-Context"]) for call in asked(server)},
         {("/v1/events", None), ("/v1/payment_intents/pi_1", "acct_1"), ("/v1/checkout/sessions", "acct_1")}, "calls")
    same((shop.state("o1"), shop.sql("SELECT reason FROM paidonce.attention")), ("paid", "review"), "the end")


def test_intent_without_a_reference_finds_its_session(shop):
    with peer(Stripe(objects=[{**object_of(session("pi_1", "o1")), "status": "complete"}, object_of(intent("pi_1"))])) as server:
        same(with_api(shop, "stripe", server).send(intent("pi_1")), "unknown_order", "decision")
        shop.poll()
    same((shop.state("o1"), shop.count("ledger"), shop.count("attention")), ("paid", 1, 0), "the end")


def test_refund_totals_that_disagree_are_itemised(shop):
    def at(seconds, sent):
        sent.body = sent.body.replace(b"1790000000", b"%d" % (1790000000 + seconds))
        return sent

    failed, unreported = refund("pi_1", "a", 300, "failed", "failed"), refund("pi_1", "b", 400)
    with peer(Stripe(objects=[object_of(failed), object_of(unreported)])) as server:
        with_api(shop, "stripe", server)
        for sent in (session("pi_1", "o1"), at(1, refund("pi_1", "a", 300)), at(2, failed), at(3, charge("pi_1", kind="refunded", refunded=400))):
            shop.send(sent)
        same(shop.sql("SELECT reason FROM paidonce.attention"), "refund_mismatch", "before")
        shop.poll()
    same((shop.net(), shop.count("attention")), (6, 0), "after")
    shop.cli("audit")
