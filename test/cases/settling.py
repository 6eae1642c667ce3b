"""The corners of settling an order."""
import json

from rig import ORDERS_SECTION, same
from scenes import reasons
from senders import SECRETS, Event, charge, intent, qvard, refund, session, stripe


def _at(event, created):
    event.body = event.body.replace(b"1790000000", b"%d" % created)
    return event


def too_much_settles_and_is_flagged_until_the_excess_is_refunded(shop):
    shop.open("stripe").order("o1")
    same((shop.send(session("pi_1", "o1", 1500)), shop.state("o1"), reasons(shop)), ("applied", "paid", ["overpaid"]), "overpaid")
    shop.send(refund("pi_1", "a", 500))
    same((shop.state("o1"), reasons(shop)), ("paid", []), "after the refund")


def short_payments_do_not_add_up_if_that_is_turned_off(shop):
    shop.open("stripe", orders=ORDERS_SECTION + "part_payments = no\n").order("o1")
    same([shop.send(session(p, "o1", 500)) for p in ("pi_1", "pi_2")], ["amount_mismatch"] * 2, "decisions")
    same((shop.state("o1"), shop.net()), ("pending", 10), "order and ledger")


def settled_order_is_never_settled_again(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.sql("UPDATE orders SET state = 'pending'")
    same(shop.send(session("pi_2", "o1")), "already_paid", "decision")
    same((shop.state("o1"), shop.fulfilments("o1")), ("pending", 1), "order")


def failed_refund_gives_a_shipped_order_its_state_back(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.poll()
    shop.sql("UPDATE orders SET state = 'shipped'")
    shop.send(refund("pi_1", "a", 1000))
    same(shop.state("o1"), "refunded", "refunded")
    shop.send(refund("pi_1", "a", 1000, kind="failed", status="failed"))
    shop.poll()
    same((shop.state("o1"), [job["topic"] for job in shop.jobs()].count("order.paid")), ("shipped", 1), "restored")


def order_that_the_shop_closed_is_not_revived(shop):
    shop.open("stripe").order("cancelled", state="cancelled")
    shop.order("closed")
    for order in ("cancelled", "closed"):
        shop.send(session(order, order))
        shop.send(refund(order, "a", 1000))
        shop.sql("UPDATE orders SET state = 'closed' WHERE state = 'refunded'")
        shop.send(refund(order, "a", 1000, kind="failed", status="failed"))
        same(shop.state(order), order, "state")
    same((shop.count("outbox", "topic = 'order.paid' AND state = 'pending'"), reasons(shop)), (0, ["not_payable"] * 2), "jobs and items")
    shop.cli("audit")


def without_a_refunded_state_only_the_job_is_cancelled(shop):
    shop.open("stripe", orders=ORDERS_SECTION.replace("refunded = refunded\n", ""))
    for order, step in (("o1", 1), ("o2", -1)):
        shop.order(order)
        for event in [session(order, order), refund(order, "a", 1000)][::step]:
            shop.send(event)
        same((shop.state(order), shop.count("outbox", f"state = 'cancelled' AND order_id = '{order}'")), ("paid", 1), order)


def contradiction_leaves_the_first_standing(shop):
    shop.open("stripe").order("o1")
    shop.order("o2")
    shop.send(session("pi_1", "o1"))
    shop.send(intent("pi_1", "o2"))
    shop.send(charge("pi_1", amount=900))
    same((shop.state("o2"), shop.net(), reasons(shop)), ("pending", 10, ["conflict", "conflict"]), "afterwards")


def total_after_a_failed_refund_asks_a_person_until_it_is_itemised(shop):
    shop.open("stripe").order("o1")
    for event in (session("pi_1", "o1"), _at(refund("pi_1", "a", 400, kind="failed", status="failed"), 1790000100),
                  _at(charge("pi_1", kind="refunded", refunded=300), 1790000200)):
        shop.send(event)
    same(reasons(shop), ["refund_mismatch"], "items")
    shop.send(refund("pi_1", "b", 300))
    same((shop.net(), reasons(shop)), (7, []), "once the refund itself arrives")


def refund_job_has_one_id_whichever_report_came_first(shop):
    shop.open("stripe").order("o1")
    shop.send(refund("pi_1", "a", 300))
    same(reasons(shop), ["unknown_payment"], "before its payment")
    shop.send(charge("pi_1", kind="refunded", refunded=300))
    shop.send(session("pi_1", "o1"))
    shop.poll()
    same([(job["order_id"], job["amount"], job["refunded"]) for job in shop.jobs() if job["topic"] == "payment.refunded"],
         [("o1", "3.00", "3.00")], "jobs")
    same(reasons(shop), [], "afterwards")


def payment_stops_waiting_for_its_order(shop):
    shop.open("stripe", "qvard", orders=ORDERS_SECTION + "wait_for = 1h\n")
    shop.send(session("pi_1", "o1"))
    same((shop.send(qvard("o2")), shop.count("ledger")), ("unknown_order", 1), "a payment without an amount is not booked yet")
    shop.sql("UPDATE paidonce.payments SET waiting_since = now() - interval '61 minutes' WHERE payment_id = 'pi_1'")
    shop.order("o1")
    shop.order("o2", "7.50")
    shop.poll()
    shop.send(intent("pi_1", "o1"))
    same((shop.state("o1"), shop.state("o2"), reasons(shop)), ("pending", "paid", ["unknown_order"]), "orders")
    same(shop.sql("SELECT event_id, amount, amount_basis FROM paidonce.ledger WHERE order_id = 'o2'"), "o2:completed|7.50|order", "late entry")


def order_prefix_keeps_shops_apart(shop):
    shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\norder_prefix = mine-").order("1")
    shop.send(intent("pi_1"))
    same([shop.send(session(p, reference)) for p, reference in (("pi_1", "theirs-1"), ("pi_2", "1"))][1], "unknown_order", "another shop's")
    shop.send(refund("pi_1", "a", 100))
    shop.poll()
    same((shop.state("1"), reasons(shop), shop.jobs()), ("pending", [], []), "nothing for this shop to do")
    same((shop.send(session("pi_3", "mine-1")), shop.state("1")), ("applied", "paid"), "this shop's")


def sessions_that_move_no_money(shop):
    shop.open("stripe").order("free", "0")
    shop.order("o1")
    for order, decision, fields in (("free", "applied", {"amount": 0, "status": "no_payment_required"}),
                                    ("o1", "amount_mismatch", {"amount": 0, "status": "paid"}),
                                    ("o1", "ignored", {"amount": None, "status": "no_payment_required", "mode": "setup"}),
                                    ("o1", "needs_review", {"mode": "subscription"})):
        same(shop.send(session(None, order, id=f"cs_{decision}", **fields)), decision, str(fields))
    same((shop.state("free"), shop.state("o1"), shop.net()), ("paid", "pending", 0), "orders and money")


def thin_event_is_kept_for_a_look_up(shop):
    thin = {"id": "evt_thin", "object": "v2.core.event", "type": "v1.payment_intent.succeeded", "livemode": True,
            "created": "2026-03-01T10:00:00.000Z", "related_object": {"id": "pi_1", "url": "/v1/payment_intents/pi_1"}}
    same(shop.open("stripe").send(Event("stripe", "stripe", "", json.dumps(thin).encode())), "ignored", "decision")
    same((shop.count("ledger"), reasons(shop)), (0, ["lookup"]), "rows")


def test_installation_takes_no_live_money(shop):
    shop.open("stripe", serve=False).order("o1")
    shop.config.write_text(shop.config.read_text().replace("[spool]", "mode = test\nschema = trial\n[spool]"))
    shop.cli("migrate")
    shop.start_pool(1)
    shop.start_lighttpd()
    same([shop.send(session(f"pi_{live}", "o1", live=live)) for live in (True, False)], ["wrong_mode", "applied"], "decisions")
    shop.config.write_text(shop.config.read_text().replace("schema = trial\n", ""))
    same(shop.status(session("pi_2", "o1", live=False)), 503, "test mode against the live schema")
    assert "[database] mode" in shop.cli("migrate", expect=2)


def signed_but_unusable_input_is_kept_with_its_cause(shop):
    shop.open("stripe", "qvard").order("o1")

    def amount(text):
        event = session("pi_1", "o1", 4242)
        event.body = event.body.replace(b"4242", text)
        return event

    def body(text):
        return Event("qvard", "qvard", "", text)

    completed = b'{"id": %s, "status": "completed"}'
    unusable = [(amount(b"NaN"), "not a number"), (amount(b"-1000"), "negative"), (amount(b"10.5"), "whole number"),
                (amount(b"null"), "amount is missing"), (amount(b'"12abc"'), "not a decimal"), (amount(b"1e40"), "digits"),
                (amount(b"9" * 30), "too long"), (amount(b"true"), "not a decimal"), (amount(b"[1000]"), "not a value"),
                (session("pi_1", "o1", currency="e u"), "currency"), (session("p" * 256, "o1"), "longer than 255"),
                (stripe("checkout.session.completed", {"id": "cs_1"}), "payment_status"),
                (body(b""), "not JSON"), (body(b"123"), "not JSON"), (body(completed % b'"o1"' + b"\0x"), "not JSON"),
                (body(completed % b'"o1"' + b"{}"), "not JSON"), (body(b"[" * 5000), "not JSON"), (body(b'{"id": "o1"}'), "missing"),
                *((body(completed % text), cause) for text, cause in (
                    (b"1" * 25, "too long"), (b"2" * 25, "too long"), (b'"o1\\u0000x"', "not valid text"), (b'"\\ud800"', "not valid text"),
                    (b'"\xc0\xaf"', "not valid text"), (b'"\xed\xa0\x80"', "not valid text"), (b'"%s"' % (b"x" * 3000), "longer than")))]
    for event, cause in unusable:
        same([shop.send(event), shop.send(event)], ["unreadable"] * 2, repr(event.body[-90:]))
        note = shop.sql(f"SELECT note FROM paidonce.events WHERE body = '\\x{event.body.hex()}'")
        assert cause in note, f"{event.body[-90:]!r}: {note!r} does not say {cause!r}"
    same((shop.count("events"), shop.count("attention"), shop.count("ledger")), (len(unusable), len(unusable), 0), "rows")
    same(shop.send(session("pi_9", "x" * 400)), "unknown_order", "a reference too long to be an id")
    same((shop.send(session("pi_1", "o1")), shop.net()), ("applied", 20), "a sound event afterwards")


def joined_ids_do_not_collide(shop):
    shop.open("qvard")
    for order, status in (("a:b", "c"), ("a", "b:c"), ("a\\", ":c")):
        shop.send(qvard(order, status))
    same(shop.count("events"), 3, "events")
