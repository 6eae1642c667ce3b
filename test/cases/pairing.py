"""Money that went back counts once, also where a list or an export names it otherwise than the webhook."""
import itertools

import apis
from api_steps import account, reconciled
from apis import ago, iso
from export_steps import SQUARE, book, open_with, square_refund_row
from gateways import request, square, square_refund
from rig import same
from scenes import refunded_by_month


def _nets(shop):
    return shop.sql("SELECT sum(amount)::float FROM paidonce.ledger GROUP BY payment_id ORDER BY payment_id").split()


def _of_capture(api, kind, payment, name, value):
    return api.hook(kind, id=name, amount={"currency_code": "EUR", "value": value},
                    links=[{"rel": "up", "href": f"https://api.paypal.com/v2/payments/captures/{payment}"}])


def test_paypals_reversal_counts_once_under_any_id_kind_or_amount(shop):
    api, late = apis.PayPal(), []
    stories = (lambda p: _of_capture(api, "PAYMENT.CAPTURE.REVERSED", p, f"back_{p}", "10.00"),
               lambda p: api.hook("PAYMENT.SALE.REVERSED", id=p, amount={"currency": "EUR", "total": "-10.00"}),
               lambda p: _of_capture(api, "PAYMENT.CAPTURE.REFUNDED", p, f"back_{p}", "10.00"),
               lambda p: _of_capture(api, "PAYMENT.CAPTURE.REVERSED", p, f"held_{p}", "-9.36"))
    with account(shop, "paypal", api):
        for n in range(8):
            shop.send(api.pay(f"p{n}", f"o{n + 1}", ago(2)))
            api.row("T1201" if n % 4 > 1 else "T1106", f"back_p{n}", -1000, ago(0.5), paypal_reference_id=f"p{n}")
            (shop.send if n < 4 else late.append)(stories[n % 4](f"p{n}"))
        assert "Differences: 4. Booked now: 4." in reconciled(shop, "paypal", "--apply")
        shop.send_together(late)
        assert "Differences: 0." in reconciled(shop, "paypal", "--apply")
        same(_nets(shop), ["0", "0", "0", "0.64", "0", "0", "0", "0"], "what is left of each payment")
        same(shop.sql("SELECT payment_id FROM paidonce.attention WHERE reason = 'conflict' ORDER BY 1").split(), ["p3", "p7"], "conflicts")
        (shop.dir / "activity.csv").write_text("Date,Type,Currency,Gross,Transaction ID,Reference Txn ID\n" + "".join(
            f"{iso(ago(0.5))[:10]},Chargeback,EUR,-10.00,back_p{n},p{n}\n" for n in (0, 1, 2, 4, 5, 6)))
        assert "Differences: 0. Booked now: 0." in shop.cli("reconcile", "paypal", "--csv", shop.dir / "activity.csv", "--apply", "--skip-orders")
        shop.cli("audit")

        api.row("T1202", "won", 1000, ago(0.2), paypal_reference_id="p0")
        api.row("T1106", "won_as_a_buyer", 5000, ago(0.2), paypal_reference_id="BOUGHT")
        api.row("T1201", "again", -1000, ago(0.15), paypal_reference_id="p0")
        assert "Differences: 2. Booked now: 2." in reconciled(shop, "paypal", "--apply")
    same(shop.count("ledger", "payment_id = 'p0'"), 4, "entries after a chargeback was won, and a second one came")


def test_paystacks_refund_that_follows_a_failed_one_is_found(shop):
    api = apis.Paystack()
    with account(shop, "paystack", api):
        shop.send(api.pay("p1", "o1", ago(1)))
        api.refund("p1", "r1", 300, ago(0.9))
        api.refunds[0]["status"] = "failed"
        shop.send(request("paystack", {"event": "refund.failed", "data": {
            "transaction_reference": "p1", "refund_reference": "r1", "amount": "300", "currency": "EUR", "domain": "live"}}))
        came, *late = [api.refund("p1", name, 300, ago(0.5)) for name in ("r2", "r3", None)]
        shop.send(came)
        assert "Differences: 2. Booked now: 2." in reconciled(shop, "paystack", "--apply")
        same(shop.net(), 1, "the money")
        shop.send_together(late)
        assert "Differences: 0." in reconciled(shop, "paystack", "--apply")
    same((shop.net(), shop.count("attention")), (1, 0), "after the late webhooks")
    shop.cli("audit")


def test_refunds_without_a_shared_id_are_one_only_within_a_week(shop):
    """The export's refund is of 15 June, and has no id. Each payment's webhook tells of the same amount on another day."""
    days = {"06-09": (7, ""), "06-21": (7, ""), "05-25": (4, "same_money_unclear"), "07-05": (4, "same_money_unclear"), "03-01": (4, ""), "11-20": (4, "")}
    open_with(shop, "square")
    payments = {f"{first}{day}": day for first in ("file", "hook") for day in days}
    for payment, day in payments.items():
        shop.order(payment)
        shop.send(square(payment, reference_id=payment))
        if payment.startswith("hook"):
            shop.send(square_refund(payment, f"R{payment}", day))
    book(shop, "square", SQUARE + "".join(square_refund_row(payment, "06-15") for payment in payments))
    for payment, day in payments.items():
        if payment.startswith("file"):
            shop.send(square_refund(payment, f"R{payment}", day))
    same({payment: (shop.net(f"payment_id = '{payment}'"), shop.sql(f"SELECT reason FROM paidonce.attention WHERE payment_id = '{payment}'"))
          for payment in payments}, {payment: days[day] for payment, day in payments.items()}, "what is left, and what is shown")
    shop.cli("audit")


def test_equal_refunds_around_a_months_end_keep_their_months_in_any_order(shop):
    """Of 29 January and 3 February. Each has its row, and only one has a webhook."""
    open_with(shop, "square")
    for n, (hooked, steps) in enumerate(itertools.product(("01-29", "02-03"), itertools.permutations(("01-29", "02-03", "hook")))):
        payment = f"p{n}"
        shop.send(square(payment))
        for step in steps:
            if step == "hook":
                shop.send(square_refund(payment, f"R{n}", hooked))
            else:
                book(shop, "square", SQUARE + square_refund_row(payment, step))
        same(refunded_by_month(shop, payment), ["01|3", "02|3"], f"{steps}, with the webhook of {hooked}")
    shop.cli("audit")
