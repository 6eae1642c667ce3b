"""Whether an order has enough money: rounding, and parts."""
from rig import same
from scenes import reasons
from senders import dispute, intent, qvard, refund


def total_is_rounded_half_up_to_its_currency(shop):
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


def parts_that_arrive_at_once_settle_once(shop):
    shop.open("stripe").sql("INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 30) n")
    decisions = shop.send_together([intent(f"pi_{n}_{k}", f"o{n}", amount) for n in range(1, 31) for k, amount in enumerate((100, 200, 300, 400))])
    same((decisions.count("applied"), shop.count("outbox", "amount = 10"), shop.count("outbox"), reasons(shop)), (30, 30, 30, []), "outcome")
    shop.cli("audit")


def parts_count_net_of_their_refunds(shop):
    shop.open("stripe").order("o1")
    for event, state, items in (
            (intent("a", "o1", 400), "pending", ["amount_mismatch"]), (refund("a", "1", 100), "pending", ["amount_mismatch"]),
            (intent("usd", "o1", 700, currency="usd"), "pending", ["amount_mismatch"] * 2), (intent("b", "o1", 600), "pending", ["amount_mismatch"] * 3),
            (refund("a", "1", 100, "failed", "failed"), "paid", ["amount_mismatch"]), (refund("a", "2", 400), "paid", ["amount_mismatch"] * 2),
            (refund("b", "1", 600), "refunded", ["amount_mismatch"]), (refund("b", "1", 600, "failed", "failed"), "paid", ["amount_mismatch"] * 2)):
        shop.send(event)
        same((shop.state("o1"), reasons(shop)), (state, items), event.body[-150:])
        shop.cli("audit")
    same(shop.fulfilments("o1"), 1, "fulfilments")


def payment_that_is_enough_alone_leaves_a_short_one_flagged(shop):
    shop.open("stripe").order("o1")
    for event in (intent("short", "o1", 400), intent("full", "o1"), intent("later", "o1", 600)):
        shop.send(event)
    same((shop.sql("SELECT payment_id, amount FROM paidonce.outbox"), reasons(shop)), ("full|10.00", ["amount_mismatch"] * 2), "outcome")
    shop.send(refund("full", "a", 1000))
    same((shop.state("o1"), shop.sql("SELECT payment_id, amount FROM paidonce.outbox WHERE topic = 'order.paid'"), reasons(shop)),
         ("paid", "later|10.00", []), "once the full one is refunded")


def parts_that_are_too_much_or_for_a_closed_order_are_flagged(shop):
    shop.open("stripe").order("o1")
    shop.order("closed", state="cancelled")
    for order in ("o1", "closed"):
        for part in "ab":
            shop.send(intent(part + order, order, 600))
    same(shop.sql("SELECT reason FROM paidonce.attention WHERE order_id = 'o1'"), "overpaid", "too much")
    same(shop.count("attention", "order_id = 'closed' AND reason = 'not_payable'"), 2, "not payable")
    assert "counts once" in shop.cli("attach", "stripe", "ao1", "closed", "--reason", "x", expect=1)
    shop.send(refund("ao1", "r", 200))
    same(shop.count("attention", "order_id = 'o1'"), 0, "once the excess is refunded")


def refunds_job_keeps_the_order_that_was_never_found(shop):
    shop.open("stripe").send(intent("pi_1", "absent"))
    shop.send(refund("pi_1", "a", 100))
    shop.poll()
    same(([job["order_id"] for job in shop.jobs()], shop.sql("SELECT order_id FROM paidonce.outbox")), (["absent"], "absent"), "the job")


def unsettled_orders_payments_are_held_against_its_present_total(shop):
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


def part_whose_money_has_gone_does_not_count_in_silence(shop):
    shop.open("stripe")
    for order in ("resolved", "charged", "refunded"):
        shop.order(order)
        shop.send(intent(order, order, 900))
    shop.cli("resolve", shop.sql("SELECT id FROM paidonce.attention WHERE payment_id = 'resolved'"), "--reason", "given back as a voucher")
    shop.send(dispute("charged", "funds_withdrawn", "needs_response", 900))
    same([shop.send(intent(f"{order}-rest", order, 100)) for order in ("resolved", "charged", "refunded")],
         ["amount_mismatch", "amount_mismatch", "applied"], "the rest")
    shop.send(refund("refunded", "a", 900))
    same(shop.sql("SELECT payment_id, reason FROM paidonce.attention WHERE order_id = 'refunded'"), "refunded-rest|amount_mismatch", "after the refund")
    shop.cli("audit")
