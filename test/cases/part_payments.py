"""Orders that are paid in parts."""
from rig import ORDERS_SECTION, same
from scenes import reasons
from senders import dispute, intent, refund, session


def test_parts_that_arrive_at_once_settle_once(shop):
    shop.open("stripe").sql("INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 30) n")
    decisions = shop.send_together([intent(f"pi_{n}_{k}", f"o{n}", amount) for n in range(1, 31) for k, amount in enumerate((100, 200, 300, 400))])
    same((decisions.count("applied"), shop.count("outbox", "amount = 10"), shop.count("outbox"), reasons(shop)), (30, 30, 30, []), "outcome")
    shop.cli("audit")


def test_parts_count_net_of_their_refunds(shop):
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


def test_payment_that_is_enough_alone_leaves_a_short_one_flagged(shop):
    shop.open("stripe").order("o1")
    for event in (intent("short", "o1", 400), intent("full", "o1"), intent("later", "o1", 600)):
        shop.send(event)
    same((shop.sql("SELECT payment_id, amount FROM paidonce.outbox"), reasons(shop)), ("full|10.00", ["amount_mismatch"] * 2), "outcome")
    shop.send(refund("full", "a", 1000))
    same((shop.state("o1"), shop.sql("SELECT payment_id, amount FROM paidonce.outbox WHERE topic = 'order.paid'"), reasons(shop)),
         ("paid", "later|10.00", []), "once the full one is refunded")


def test_payment_may_leave_an_order_whose_parts_are_enough(shop):
    shop.open("stripe").order("o1")
    shop.order("o2")
    for event in (intent("full", "o1"), intent("first", "o1", 400)):
        shop.send(event)
    assert "counts once" in shop.cli("attach", "stripe", "full", "o2", "--reason", "x", expect=1)
    shop.send(intent("rest", "o1", 600))
    shop.cli("attach", "stripe", "full", "o2", "--reason", "x")
    same((shop.sql("SELECT order_id, payment_id, amount FROM paidonce.outbox ORDER BY 1").split(), shop.state("o1"), shop.state("o2"), reasons(shop)),
         (["o1|rest|10.00", "o2|full|10.00"], "paid", "paid", []), "afterwards")
    shop.cli("audit")


def test_parts_that_are_too_much_or_for_a_closed_order_are_flagged(shop):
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


def test_part_whose_money_has_gone_does_not_count_in_silence(shop):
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


def test_short_payments_do_not_add_up_if_that_is_turned_off(shop):
    shop.open("stripe", orders=ORDERS_SECTION + "part_payments = no\n").order("o1")
    same([shop.send(session(p, "o1", 500)) for p in ("pi_1", "pi_2")], ["amount_mismatch"] * 2, "decisions")
    same((shop.state("o1"), shop.net()), ("pending", 10), "order and ledger")
