"""Whether a payment settles its order, and which state the order is left in."""
import json

from rig import ORDERS_SECTION, same
from scenes import reasons
from senders import SECRETS, Event, charge, intent, qvard, refund, session


def _at(event, created):
    event.body = event.body.replace(b"1790000000", b"%d" % created)
    return event


def test_only_an_unpaid_order_is_fulfilled(shop):
    shop.open("qvard").sql("INSERT INTO orders VALUES ('o1', NULL, 10, 'EUR'), ('o2', 'paid', 10, 'EUR'), ('o3', 'shipped', 10, 'EUR')")
    same([(shop.send(qvard(order)), shop.state(order), shop.fulfilments(order)) for order in ("o1", "o2", "o3")],
         [("applied", "paid", 1), ("already_paid", "paid", 0), ("not_payable", "shipped", 0)], "decisions, states and jobs")


def test_wrong_money_is_booked_but_settles_nothing(shop):
    shop.open("stripe").order("o1", "100.00")
    same(shop.send(session("pi_1", "o1", 100)), "amount_mismatch", "too little")
    same(shop.send(session("pi_2", "o1", 10000, currency="usd")), "amount_mismatch", "other currency")
    same(shop.send(session("pi_3", "o1", 10000, live=False)), "wrong_mode", "test money")
    same((shop.state("o1"), shop.count("ledger"), shop.count("outbox")), ("pending", 2, 0), "state")
    assert shop.count("attention", "order_id = 'o1'") >= 2, "the mismatches are not shown"
    same(shop.send(session("pi_4", "o1", 10000)), "applied", "the right money")
    same(shop.send(session("pi_5", "o1", 10000)), "already_paid", "paid a second time")
    same((shop.count("ledger"), shop.fulfilments("o1")), (4, 1), "rows")


def test_total_is_rounded_half_up_to_its_currency(shop):
    shop.open("stripe", "qvard")
    for n, (total, currency, paid, decision) in enumerate((
            ("55.1999", "EUR", 5520, "applied"), ("55.2001", "EUR", 5520, "applied"), ("55.2049", "EUR", 5520, "applied"),
            ("55.205", "EUR", 5520, "amount_mismatch"), ("499.5", "JPY", 500, "applied"), ("500.5", "JPY", 500, "amount_mismatch"),
            ("1.2344", "KWD", 1234, "applied"), ("1.2345", "KWD", 1234, "amount_mismatch"), ("0.004", "BTC", 0, "amount_mismatch"))):
        shop.order(f"o{n}", total, currency)
        same(shop.send(intent(f"pi_{n}", f"o{n}", paid, currency=currency)), decision, f"{paid} for {total} {currency}")
    shop.order("unstated", "19.995")
    shop.send(qvard("unstated"))
    same((shop.sql("SELECT amount FROM paidonce.ledger WHERE source = 'qvard'"), reasons(shop)), ("20.00", ["amount_mismatch"] * 4), "afterwards")


def test_unsettled_orders_payments_are_held_against_its_present_total(shop):
    shop.open("stripe")
    for order in ("raised", "refunded", "attached"):
        shop.order(order, state="cancelled")
        same(shop.send(intent(f"{order}-1", order)), "not_payable", order)
    shop.sql("UPDATE orders SET state = 'pending', total = 100")
    same(shop.send(intent("raised-2", "raised", 10000)), "applied", "the right payment")
    shop.send(refund("refunded-1", "a", 900))
    shop.cli("attach", "stripe", "attached-1", "attached", "--reason", "the old price holds")
    same(shop.sql("SELECT payment_id, amount FROM paidonce.outbox WHERE topic = 'order.paid' ORDER BY 1").split(),
         ["attached-1|10.00", "raised-2|100.00"], "jobs")
    same(shop.sql("SELECT payment_id, reason FROM paidonce.attention ORDER BY 1").split(), ["raised-1|amount_mismatch", "refunded-1|amount_mismatch"], "items")
    shop.cli("audit")


def test_too_much_settles_and_is_flagged_until_the_excess_is_refunded(shop):
    shop.open("stripe").order("o1")
    same((shop.send(session("pi_1", "o1", 1500)), shop.state("o1"), reasons(shop)), ("applied", "paid", ["overpaid"]), "overpaid")
    shop.send(refund("pi_1", "a", 500))
    same((shop.state("o1"), reasons(shop)), ("paid", []), "after the refund")


def test_settled_order_is_never_settled_again(shop):
    shop.open("qvard", "stripe").order("o1")
    shop.send(qvard("o1"))
    shop.sql("UPDATE orders SET state = 'shipped'")
    shop.send(Event("qvard", "qvard", "", b'{"status":"completed","id":"o1"}'))
    same((shop.state("o1"), shop.fulfilments("o1"), shop.count("ledger")), ("shipped", 1, 1), "after a resend")
    for entries, state in enumerate(("shipped", "pending"), 2):
        shop.sql(f"UPDATE orders SET state = '{state}'")
        same(shop.send(session(f"pi_{state}", "o1")), "already_paid", "another payment")
        same((shop.state("o1"), shop.fulfilments("o1"), shop.count("ledger")), (state, 1, entries), "after another payment")


def test_failed_refund_gives_a_shipped_order_its_state_back(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.poll()
    shop.sql("UPDATE orders SET state = 'shipped'")
    shop.send(refund("pi_1", "a", 1000))
    same(shop.state("o1"), "refunded", "refunded")
    shop.send(refund("pi_1", "a", 1000, kind="failed", status="failed"))
    shop.poll()
    same((shop.state("o1"), [job["topic"] for job in shop.jobs()].count("order.paid")), ("shipped", 1), "restored")


def test_failed_refund_leaves_a_shipped_order_shipped(shop):
    shop.open("stripe", orders=ORDERS_SECTION.replace("refunded = refunded", "payable = *")).order("o1")
    shop.send(session("pi_1", "o1"))
    shop.sql("UPDATE orders SET state = 'shipped'")
    shop.send(refund("pi_1", "a", 1000))
    shop.send(refund("pi_1", "a", 1000, "failed", "failed"))
    same(shop.state("o1"), "shipped", "the order")


def test_order_that_the_shop_closed_is_not_revived(shop):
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


def test_without_a_refunded_state_only_the_job_is_cancelled(shop):
    shop.open("stripe", orders=ORDERS_SECTION.replace("refunded = refunded\n", ""))
    for order, step in (("o1", 1), ("o2", -1)):
        shop.order(order)
        for event in [session(order, order), refund(order, "a", 1000)][::step]:
            shop.send(event)
        same((shop.state(order), shop.count("outbox", f"state = 'cancelled' AND order_id = '{order}'")), ("paid", 1), order)


def test_contradiction_leaves_the_first_standing(shop):
    shop.open("stripe").order("o1")
    shop.order("o2")
    shop.send(session("pi_1", "o1"))
    shop.send(intent("pi_1", "o2"))
    shop.send(charge("pi_1", amount=900))
    same((shop.state("o2"), shop.net(), reasons(shop)), ("pending", 10, ["conflict", "conflict"]), "afterwards")


def test_total_after_a_failed_refund_asks_a_person_until_it_is_itemised(shop):
    shop.open("stripe").order("o1")
    for event in (session("pi_1", "o1"), _at(refund("pi_1", "a", 400, kind="failed", status="failed"), 1790000100),
                  _at(charge("pi_1", kind="refunded", refunded=300), 1790000200)):
        shop.send(event)
    same(reasons(shop), ["refund_mismatch"], "items")
    shop.send(refund("pi_1", "b", 300))
    same((shop.net(), reasons(shop)), (7, []), "once the refund itself arrives")


def test_refund_job_has_one_id_whichever_report_came_first(shop):
    shop.open("stripe").order("o1")
    shop.send(refund("pi_1", "a", 300))
    same(reasons(shop), ["unknown_payment"], "before its payment")
    shop.send(charge("pi_1", kind="refunded", refunded=300))
    shop.send(session("pi_1", "o1"))
    shop.poll()
    same([(job["order_id"], job["amount"], job["refunded"]) for job in shop.jobs() if job["topic"] == "payment.refunded"],
         [("o1", "3.00", "3.00")], "jobs")
    same(reasons(shop), [], "afterwards")


def test_payment_waits_for_its_order(shop):
    shop.open("stripe")
    same(shop.send(session("pi_1", "o1")), "unknown_order", "early")
    shop.order("o1")
    shop.poll()
    same((shop.state("o1"), shop.count("ledger"), len(shop.jobs()), shop.count("attention")), ("paid", 1, 1, 0), "later")


def test_payment_stops_waiting_for_its_order(shop):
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


def test_order_prefix_keeps_shops_apart(shop):
    shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\norder_prefix = mine-").order("1")
    shop.send(intent("pi_1"))
    same([shop.send(session(p, reference)) for p, reference in (("pi_1", "theirs-1"), ("pi_2", "1"))][1], "unknown_order", "another shop's")
    shop.send(refund("pi_1", "a", 100))
    shop.poll()
    same((shop.state("1"), reasons(shop), shop.jobs()), ("pending", [], []), "nothing for this shop to do")
    same((shop.send(session("pi_3", "mine-1")), shop.state("1")), ("applied", "paid"), "this shop's")


def test_completed_session_is_not_always_paid(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1", status="unpaid"))
    shop.send(charge("pi_1", "o1", captured=False))
    same((shop.state("o1"), shop.count("ledger")), ("pending", 0), "before the money")
    same(shop.send(session("pi_1", "o1", kind="async_payment_succeeded")), "applied", "when it arrives")


def test_sessions_that_move_no_money(shop):
    shop.open("stripe").order("free", "0")
    shop.order("o1")
    for order, decision, fields in (("free", "applied", {"amount": 0, "status": "no_payment_required"}),
                                    ("o1", "amount_mismatch", {"amount": 0, "status": "paid"}),
                                    ("o1", "ignored", {"amount": None, "status": "no_payment_required", "mode": "setup"}),
                                    ("o1", "needs_review", {"mode": "subscription"})):
        same(shop.send(session(None, order, id=f"cs_{decision}", **fields)), decision, str(fields))
    same((shop.state("free"), shop.state("o1"), shop.net()), ("paid", "pending", 0), "orders and money")


def test_thin_event_is_kept_for_a_look_up(shop):
    thin = {"id": "evt_thin", "object": "v2.core.event", "type": "v1.payment_intent.succeeded", "livemode": True,
            "created": "2026-03-01T10:00:00.000Z", "related_object": {"id": "pi_1", "url": "/v1/payment_intents/pi_1"}}
    same(shop.open("stripe").send(Event("stripe", "stripe", "", json.dumps(thin).encode())), "ignored", "decision")
    same((shop.count("ledger"), reasons(shop)), (0, ["lookup"]), "rows")


def test_test_installation_takes_no_live_money(shop):
    shop.open("stripe", serve=False).order("o1")
    shop.config.write_text(shop.config.read_text().replace("[spool]", "mode = test\nschema = trial\n[spool]"))
    shop.cli("migrate")
    shop.start_pool(1)
    shop.start_lighttpd()
    same([shop.send(session(f"pi_{live}", "o1", live=live)) for live in (True, False)], ["wrong_mode", "applied"], "decisions")
    shop.config.write_text(shop.config.read_text().replace("schema = trial\n", ""))
    same(shop.status(session("pi_2", "o1", live=False)), 503, "test mode against the live schema")
    assert "[database] mode" in shop.cli("migrate", expect=2)
