"""APIs that give only a part of what is asked: to a restricted key, or to an account without a product."""
import apis
from api_steps import account, deliver, reconciled, was_never_to_be_fulfilled
from apis import ago, daily_run, iso
from rig import same


def _only(path, status=404):
    return lambda call: call.path != path and status


def _payments_alone(shop, provider, api, path, unread, refunded=None, status=0):
    """`refunded` is what a payment says of itself once all of it has gone back."""
    with account(shop, provider, api):
        late = [api.pay("p1", "o1", ago(1))]
        if refunded is not None:
            late += [api.pay("p2", "o2", ago(1)), api.refund("p2", "r2", 1000, ago(0.5))]
            api.payments[1] |= refunded
        for payment in api.payments:
            payment |= {"location_id": "MAIN", "notes": {"order_id": "o" + str(payment["id"])[1:]}}
        api.meanwhile = _only(path)
        assert "missing_here p1" in reconciled(shop, provider, expect=1)
        assert f"the list of {unread}. Money" in reconciled(shop, provider, "--apply", expect=status)
        same((shop.state("o1"), shop.net()), ("paid", 10), "the order and the money")
        assert refunded is None or was_never_to_be_fulfilled(shop, "p2")
        assert f"reconciliation_incomplete of {provider}" in daily_run(shop)
        deliver(shop, provider, late)
        api.meanwhile = lambda call: None
        assert "cleared: reconciliation_incomplete" in daily_run(shop) + daily_run(shop)
    same((shop.net(), shop.count("attention")), (10, 0), "after the late webhooks and a whole run")
    shop.cli("audit")


def test_paddles_transactions_alone(shop):
    _payments_alone(shop, "paddle", apis.Paddle(), "/transactions", "adjustments")


def test_razorpays_payments_alone(shop):
    _payments_alone(shop, "razorpay", apis.Razorpay(), "/v1/payments", "refunds", {"status": "refunded", "amount_refunded": 1000})


def test_paystacks_transactions_alone(shop):
    _payments_alone(shop, "paystack", apis.Paystack(), "/transaction", "refunds")


def test_squares_main_location_alone(shop):
    _payments_alone(shop, "square", apis.Square(), "/v2/payments", "payments", {"refunded_money": apis.cents(1000)}, status=1)  # the refund's look-up fails


def test_removed_list_is_stood_in_for_without_an_alert(shop):
    api = apis.Razorpay()
    with account(shop, "razorpay", api):
        (shop.dir / "own.ini").write_text("[provider]\nformat = 1\nextends = razorpay\n[list refunds]\n[list disputes]\n")
        shop.config.write_text(shop.config.read_text().replace("provider = razorpay", "provider = own.ini"))
        api.pay("p1", "o1", ago(1))
        del api.payments[0]["captured"]
        api.payments[0] |= {"amount_refunded": 300, "notes": {"order_id": "o1"}}
        api.meanwhile = _only("/v1/payments")
        assert "Money may be missed" not in reconciled(shop, "razorpay", "--apply")
    same((shop.state("o1"), shop.net()), ("paid", 7), "the order and the money")


def test_polars_orders_alone(shop):
    _payments_alone(shop, "polar", apis.Polar(), "/v1/orders/", "disputes", {})


def test_paddles_refunded_transaction_is_not_fulfilled_without_its_adjustments(shop):
    api = apis.Paddle()
    with account(shop, "paddle", api):
        late = [api.pay("p1", "o1", ago(1)), api.refund("p1", "r1", 1000, ago(0.5))]
        listed = {**api.payments[0], "adjustments_totals": {"total": "1000", "breakdown": {"credit": "0", "refund": "1000", "chargeback": "0"}}}
        api.meanwhile = lambda call: (200, {"data": [listed], "meta": {"pagination": {"has_more": False}}}) if call.path == "/transactions" else 403
        assert "unanswered p1" in reconciled(shop, "paddle", "--apply", expect=1)
        deliver(shop, "paddle", late)
    assert was_never_to_be_fulfilled(shop, "p1")


def test_gocardless_payments_alone(shop):
    api = apis.GoCardless()
    rows = [{"id": f"PM{n}", "status": status, "amount": 1000, "currency": "EUR", "created_at": iso(ago(5)), "metadata": {"order_id": f"o{n}"}}
            for n, status in enumerate(("confirmed", "paid_out", "submitted", "failed", "charged_back"), 1)]
    rows[1]["charge_date"] = iso(ago(2))[:10]
    with account(shop, "gocardless", api):
        shop.send(api.event("payments", "failed", ago(4), links={"payment": "PM2"}))  # and was then collected again
        api.meanwhile = lambda call: (200, {"payments": rows, "meta": {"cursors": {"after": None}}}) if call.path == "/payments" else 404
        assert "Booked now: 4." in reconciled(shop, "gocardless", "--apply")
        shop.send(api.pay("PM1", "o1", ago(1)))
    same((shop.net(), shop.state("o2"), shop.sql("SELECT order_id FROM paidonce.outbox WHERE topic = 'order.paid' AND state = 'pending' ORDER BY 1").split()),
         (20, "paid", ["o1", "o2"]), "the outcome, in which the debit that was charged back fulfils nothing")


def test_list_that_can_be_read_again_is_read_from_where_it_was_left_out(shop):
    api = apis.Square()
    with account(shop, "square", api):
        shop.send(api.pay("p1", "o1", ago(20)))
        api.lose_dispute("p1", ago(9))
        api.meanwhile = lambda call: "disputes" in call.path and 403
        shop.sql("UPDATE paidonce.reconciliations SET ran_at = now() - interval '10 days'")
        daily_run(shop)
        assert "not read: disputes" in shop.cli("status")
        api.meanwhile = lambda call: None
        daily_run(shop)
    same(shop.net(), 0, "the money")


def test_side_list_that_keeps_failing_holds_up_the_run_for_a_day_only(shop):
    api = apis.Razorpay()
    with account(shop, "razorpay", api):
        api.pay("p1", "o1", ago(1))
        api.meanwhile = lambda call: (200, b"<html>") if "disputes" in call.path else "settlements" in call.path and 400
        assert "reconciliation_failing" in daily_run(shop, expect=1)
        shop.sql("UPDATE paidonce.reconciliations SET began_at = now() - interval '25 hours'")
        assert "reconciliation_incomplete" in daily_run(shop)
    same((shop.state("o1"), shop.sql("SELECT began_at IS NULL FROM paidonce.reconciliations")), ("paid", "t"), "the order, and the run's end")
