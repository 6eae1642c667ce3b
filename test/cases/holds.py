"""Goods leave only for money that was checked, and is still there."""
import pytest

from rig import BUILD, ORDERS_SECTION, ended, same, wait_until
from scenes import edit_config, gate, reasons, reconcile, recorder, seen, spooled
from senders import dispute, qvard, refund, session


def _open(shop, then="", **options):
    shop.open("stripe", handler=recorder(shop, "ship", "order.paid", then) + recorder(shop, "bank", "payment.*"), **options).order("o1")
    return shop


def _shipped(shop):
    shop.poll()
    shop.cli("audit")
    return seen(shop, "ship", "order_id", "payment_id")


def _job(shop):
    return shop.sql("SELECT id FROM paidonce.outbox WHERE topic = 'order.paid'")


def _withdrawn(amount=1000):
    return dispute("pi_1", "funds_withdrawn", "needs_response", amount)


@pytest.mark.parametrize("chargeback_first", [False, True])
def test_chargeback_holds_the_order_until_the_dispute_is_won(shop, chargeback_first):
    _open(shop)
    for event in [session("pi_1", "o1"), _withdrawn(400)][::-1 if chargeback_first else 1]:
        shop.send(event)
    same((_shipped(shop), reasons(shop), shop.state("o1")), ([], ["fulfilment_held"], "paid"), "while it stands")
    shop.send(dispute("pi_1", "funds_reinstated", "won", 400))
    same((_shipped(shop), reasons(shop)), ([("o1", "pi_1")], []), "once it is won")


def test_person_ships_a_held_order_or_cancels_it_for_good(shop):
    _open(shop).send_together([session("pi_1", "o1"), _withdrawn()])
    assert f"paidonce retry {_job(shop)}" in shop.cli("attention")
    shop.cli("retry", _job(shop))
    shop.send(refund("pi_1", "a", 100))
    same((_shipped(shop), reasons(shop)), ([("o1", "pi_1")], []), "after retry")

    shop.order("o2")
    shop.send_together([session("pi_2", "o2"), dispute("pi_2", "funds_withdrawn", "needs_response")])
    shop.cli("cancel", shop.sql("SELECT id FROM paidonce.outbox WHERE topic = 'order.paid' AND order_id = 'o2'"), "--reason", "fraud")
    same(reasons(shop), [], "items after cancel")
    shop.send(dispute("pi_2", "funds_reinstated", "won"))
    same(len(_shipped(shop)), 1, "parcels")


def test_second_payment_makes_good_a_chargeback(shop):
    _open(shop).send_together([session("pi_1", "o1"), _withdrawn()])
    shop.send(session("pi_2", "o1"))
    same((_shipped(shop), reasons(shop)), ([("o1", "pi_2")], []), "parcels and items")
    shop.send(dispute("pi_1", "funds_reinstated", "won"))
    same(shop.sql("SELECT reason, payment_id FROM paidonce.attention"), "already_paid|pi_1", "once both are here")


def test_attempt_that_fails_after_a_chargeback_is_not_repeated(shop):
    _open(shop, then=f"{gate(shop)}; false").send(session("pi_1", "o1"))
    poller = shop.spawn(BUILD / "paidonce-outbox")
    wait_until(lambda: seen(shop, "ship"), "the handler")
    shop.send(_withdrawn())
    (shop.dir / "go").touch()
    ended(poller)
    same((shop.sql("SELECT state FROM paidonce.outbox WHERE topic = 'order.paid'"), reasons(shop)), ("cancelled", ["fulfilment_held"]), "the job")


def test_chargeback_in_the_spool_is_booked_before_the_job_runs(shop):
    _open(shop).send(session("pi_1", "o1"))
    spooled(shop, *[session(f"pi_x{n}", None) for n in range(20)], _withdrawn())
    same(_shipped(shop), [], "parcels")


@pytest.mark.parametrize("column", ["total", "currency"])
def test_order_without_a_price_is_paid_once_it_has_one(shop, column):
    _open(shop).sql(f"UPDATE orders SET {column} = NULL")
    same((shop.send(session("pi_1", "o1")), _shipped(shop)), ("amount_mismatch", []), "decision and parcels")
    assert "has no total or no currency" in shop.cli("attention")
    shop.sql("UPDATE orders SET total = 12, currency = 'EUR'")
    assert _shipped(shop) == [] and "less than the order's 12" in shop.cli("attention")
    shop.sql("UPDATE orders SET total = 10")
    shop.poll()
    same((_shipped(shop), reasons(shop)), ([("o1", "pi_1")], []), "at the right total")


def test_mapping_without_a_total_is_refused_until_it_is_waived(shop):
    shop.open("qvard", "stripe").order("o1")
    edit_config(shop, "amount_column = total\ncurrency_column = currency\n", "# waiver\n")
    assert "unchecked = amount, currency" in shop.cli("migrate", expect=2) + shop.cli("migrate", "--print", expect=2)
    edit_config(shop, "# waiver", "unchecked = Amount\n# waiver")
    assert "currency: is missing" in shop.cli("migrate", expect=2)
    edit_config(shop, "= Amount", "= amount,currency")
    shop.cli("migrate")
    same(shop.send(session("pi_1", "o1", 50, currency="jpy")), "applied", "decision")


def test_payment_without_an_amount_does_not_pay_an_order_without_one(shop):
    shop.open("qvard").order("o1", "NULL")
    same((shop.send(qvard("o1")), shop.state("o1")), ("amount_mismatch", "pending"), "decision and state")


@pytest.mark.parametrize("early, late, state", [([1000], [], "paid"), ([8000], [], "pending"), ([400], [600], "paid"), ([400], [700], "pending"),
                                                ([700, 700], [], "pending"), ([8000], [1000], "paid")])
def test_payment_that_came_first_settles_only_the_exact_total(shop, early, late, state):
    shop.open("stripe").send_together([session(f"pi_e{n}", "o1", amount) for n, amount in enumerate(early)])
    shop.order("o1")
    shop.poll()
    shop.send_together([session(f"pi_l{n}", "o1", amount) for n, amount in enumerate(late)])
    same((shop.state("o1"), bool(reasons(shop))), (state, sum(early + late) != 1000), "the order, and whether a person is asked")
    assert shop.sql("SELECT coalesce(max(amount), 10) = 10 FROM paidonce.outbox") == "t"
    shop.cli("audit")


def test_payment_that_a_reconciliation_found_waits_for_a_person(shop):
    shop.open("stripe")
    reconcile(shop, "id,status,amount,currency,order id\npi_1,paid,10.00,EUR,o1\n", "--apply", source="stripe", expect=0)
    shop.order("o1")
    shop.send(refund("pi_1", "a", 100))
    shop.poll()
    assert shop.state("o1") == "pending" and "found by a reconciliation" in shop.cli("attention")
    shop.cli("attach", "stripe", "pi_1", "o1", "--reason", "it is the same buyer")
    same((shop.state("o1"), reasons(shop)), ("paid", []), "after attach")


def test_order_that_nobody_saw_to_while_watching_is_shown(shop):
    _open(shop, orders=ORDERS_SECTION + "watch_only = yes\n")
    for n in (2, 3):
        shop.order(f"o{n}")
    shop.send_together([session(f"pi_{n}", f"o{n}") for n in (1, 2, 3)])
    shop.sql("UPDATE orders SET state = 'paid' WHERE id = 'o2'")
    edit_config(shop, "watch_only = yes\n", "")
    shop.cli("migrate")
    same((_shipped(shop), reasons(shop)), ([], ["left_unpaid"] * 2), "after the change")
    shop.sql("UPDATE orders SET state = 'paid' WHERE id = 'o3'")
    shop.cli("attach", "stripe", "pi_1", "o1", "--reason", "missed")
    same((_shipped(shop), reasons(shop)), ([("o1", "pi_1")], []), "once both are seen to")
