"""What providers' events mean: unknown types, disputes that go on, renewals, tips and tax."""
import itertools
import json
import re
from decimal import Decimal

import notices
import signers
from gateways import adyen, adyen_about, adyen_item, lemon, paddle, request, source
from notices import api, decide
from rig import same
from scenes import balance, reasons, recorder, seen
from senders import SECRETS, charge, dispute, intent, qvard, refund, session, stripe

STRIPE = f"[source stripe]\nsecret = {SECRETS['stripe']}\nprovider = "


def test_unknown_type_is_shown_once_unless_a_file_of_format_1_reads_it(shop):
    (shop.dir / "old.ini").write_text(shop.cli("providers", "qvard").replace("format = 2", "format = 1"))
    shop.open("stripe", extra=f"[source qvard]\nprovider = old.ini\nsecret = {SECRETS['qvard']}\n")
    events = [stripe(kind, {"id": "x"}) for kind in ("gift.redeemed", "gift.redeemed", "customer.created", "charge.updated")]
    same([shop.send(event) for event in (*events, qvard("o1", "novel"))], ["ignored"] * 5, "decisions")
    same(reasons(shop), ["unknown_type"], "items")
    assert '"gift.redeemed"' in shop.sql("SELECT cause FROM paidonce.attention")
    shop.cli("resolve", "--reason", "no money", shop.sql("SELECT id FROM paidonce.attention"))
    shop.send(stripe("gift.redeemed", {"id": "y"}))
    same(reasons(shop), [], "once it is resolved")


def test_notice_that_nothing_fetches_is_shown(shop):
    with api("xendit") as xendit, api("yookassa") as yookassa:
        shop.open(extra=xendit.section + yookassa.section)
        sent = [{"event": "qr.payment", "data": {"id": f"qrpy_{n}", "reference_id": "o1"}} for n in (1, 1, 2)]
        sent += [{"id": "1", "callback_virtual_account_id": "va", "payment_id": "p", "external_id": "o2", "amount": 5},
                 *({"event": kind, "data": {"id": name}} for kind in ("dispute.action_required", "qr.refund") for name in "aab"),
                 {"event": "novel"}, {"event": "novel"}, {"event": "payout.succeeded"}]
        requests = [*map(notices.xendit, sent), *(notices.yookassa(f"made-up.{n}", "x") for n in range(3))]
        same({decide(shop, each) for each in requests}, {"ignored"}, "decisions")
        same(shop.sql("SELECT source, count(*) FROM paidonce.attention GROUP BY 1 ORDER BY 1").split(), ["xendit|8", "yookassa|1"], "items")


def test_paypal_ipn_is_refused_by_name(shop):
    shop.open(extra="[source paypal]\nprovider = paypal\nsecret = EXAMPLEWEBHOOK001\n")
    same(shop.request("paypal", b"txn_id=1&payment_status=Completed&verify_sign=x", notices.FORM)[0], 400, "the answer")
    assert "IPN" in shop.log()


def _appealed(payment, count):
    """The event of a dispute's latest balance transaction."""
    moves = [{"id": f"txn_{n}", "amount": amount, "currency": "eur", "created": 1780000000 + n * 86400}
             for n, amount in enumerate([-1000, 1000, -1000, 400, -400][:count])]
    return stripe("charge.dispute.funds_" + ("withdrawn" if count % 2 else "reinstated"), {
        "id": f"dp_{payment}", "payment_intent": payment, "amount": 1000, "status": "lost", "balance_transactions": moves})


def test_stripe_ledger_follows_an_appeal_in_any_order(shop):
    shop.open("stripe")
    orders = [order for count in (3, 4) for order in itertools.permutations(range(1, count + 1))] + [(5, 4, 3, 2, 1)]
    shop.send_together([intent(f"pi_{n}") for n in range(len(orders))])
    for n, order in enumerate(orders):
        for count in order:
            shop.send(_appealed(f"pi_{n}", count))
        same(shop.net(f"payment_id = 'pi_{n}'"), 4 if len(order) == 4 else 0, f"in the order {order}")
    same(shop.count("outbox", "topic = 'payment.disputed'"), len(orders), "disputes")
    same(shop.sql("SELECT count(*) - count(DISTINCT (payment_id, occurred_at)) FROM paidonce.ledger WHERE kind LIKE 'charge%'"), "0", "a date for each move")
    shop.cli("audit")


def test_dispute_tells_its_reason_and_deadline_and_an_inquiry_ends(shop):
    shop.open("stripe", handler=recorder(shop, "orders", "order.paid")).order("o1")
    shop.send(intent("pi_1", "o1"))
    opened = {"id": "dp_pi_1", "payment_intent": "pi_1", "amount": 1000, "status": "warning_needs_response", "reason": "product_not_received",
              "evidence_details": {"due_by": 1791000000}}
    shop.send(stripe("charge.dispute.created", opened))
    same(reasons(shop), ["dispute"], "while it is open")
    assert "reason: product_not_received; answer by 2026-10-03T04:00:00Z" in shop.cli("show", "o1")
    shop.send(dispute("pi_1", "closed", "warning_closed"))
    same(reasons(shop), [], "once it has closed")
    shop.config.write_text(shop.config.read_text() + recorder(shop, "disputes", "payment.disputed"))
    shop.poll()
    shop.send(stripe("charge.dispute.created", opened | {"id": "dp_2"}))
    shop.send(intent("pi_2", "o2", kind="requires_action", next_action={"type": "verify_with_microdeposits"}))
    shop.poll()
    same(seen(shop, "disputes", "dispute_id", "reason", "deadline")[-1], ("dp_2", "product_not_received", "2026-10-03T04:00:00Z"), "the job")
    assert "reason: verify_with_microdeposits" in shop.cli("show", "pi_2")
    shop.cli("audit")


def test_dispute_that_is_won_after_it_was_lost_is_shown(shop):
    def razorpay(payment, kind, at):
        return request("razorpay", {"event": f"payment.{kind}", "created_at": at, "payload": {
            "payment": {"entity": {"id": payment, "amount": 1000, "currency": "EUR", "notes": {"order_id": payment}}},
            "dispute": {"entity": {"id": f"disp_{payment}", "amount": 1000}}}})

    def square(payment, state, at):
        return request("square", {"event_id": f"{payment}{state}", "type": "dispute.state.updated", "created_at": at, "data": {"object": {"dispute": {
            "id": f"d_{payment}", "state": state, "amount_money": {"amount": 1000, "currency": "EUR"}, "disputed_payment": {"payment_id": payment}}}}})

    shop.open(extra=source("razorpay") + source("square"))
    for payment, story in {"won": {"won": 1}, "lost-then-won": {"lost": 1, "won": 2}, "won-then-lost": {"lost": 2, "won": 1}}.items():
        shop.send(razorpay(payment, "captured", 1790000000))
        for outcome, at in story.items():
            shop.send_together([razorpay(payment, f"dispute.{outcome}", 1790000000 + at), square(payment, outcome.upper(), 1790000000 + at)])
    same(shop.sql("SELECT source, payment_id FROM paidonce.attention WHERE reason = 'review' ORDER BY 1").split(),
         ["razorpay|lost-then-won", "square|lost-then-won"], "items")
    assert "Would change: 0;" in shop.cli("reprocess", "--recheck")


def test_paystack_refund_without_an_id_that_comes_again_is_shown_if_it_may_be_a_second(shop):
    shop.open(extra=source("paystack"))
    for order, amount, name in (("twice", 300, None), ("whole", 1000, None), ("named", 300, "r1")):
        shop.order(order)
        shop.send(request("paystack", {"event": "charge.success", "data": {"reference": order, "amount": 1000, "currency": "EUR"}}))
        refunded = request("paystack", {"event": "refund.processed", "data": {
            "transaction_reference": order, "refund_reference": name, "amount": amount, "currency": "EUR"}})
        same((shop.send(refunded), shop.count("attention", f"payment_id = '{order}'"), shop.send(refunded)), ("applied", 0, "duplicate"), order)
    same((shop.net(), shop.sql("SELECT reason, payment_id FROM paidonce.attention")), (14, "same_money_unclear|twice"), "money and items")
    shop.cli("audit")


def test_shopify_deposit_is_booked_and_the_tax_is_no_sale(shop):
    shop.open(extra=source("shopify")).order("o1", "12")
    for n, (status, owed, net, items) in enumerate((("partially_paid", "7.00", 5, ["amount_mismatch"]), ("paid", "0.00", 12, []))):
        shop.send(request("shopify", {"id": 1, "name": "o1", "financial_status": status, "total_price": "12.00", "total_outstanding": owed,
                                      "total_tax": "2.00", "currency": "EUR", "updated_at": f"2026-03-0{n + 1}T10:00:00Z", "refunds": []}))
        same((shop.net(), reasons(shop), shop.fulfilments("o1")), (net, items, n), status)
    same(_accounts(shop), {"assets:providers:shopify": "12.00", "liabilities:tax": "-2.00", "income:sales": "-10.00"}, "the journal")


def test_renewals_at_providers_that_are_not_followed_as_subscriptions_alarm_nobody(shop):
    def paypal(name):
        return {"id": name, "event_type": "PAYMENT.SALE.COMPLETED", "resource": {
            "id": name, "custom": "o1", "billing_agreement_id": "I-1", "amount": {"total": "10.00", "currency": "EUR"}}}

    def cloudpayments(name):
        return {"TransactionId": name, "InvoiceId": "o2", "Amount": 10, "Currency": "EUR", "Status": "Completed", "GatewayName": "x", "SubscriptionId": "sc_1"}

    def mercado_pago(name):
        return {"id": name, "type": "payment", "payment": {"id": name, "status": "approved", "external_reference": "o3", "transaction_amount": 10,
                                                           "currency_id": "EUR", "metadata": {"preapproval_id": "a1"}}}

    makers = {"paypal": paypal, "cloudpayments": cloudpayments, "mercado-pago": mercado_pago}
    for name in makers:  # each file with a plain signature, and without its notices
        text = re.sub(r"(?m)^\[(signature|notice ).*\n(.+\n)*", "", shop.cli("providers", name))
        (shop.dir / f"{name}.ini").write_text(text + "\n[signature]\nscheme = hmac\nheader = X-Signature\n")
    shop.open(extra="".join(source(name).replace(f"= {name}", f"= {name}.ini") for name in makers))
    for n, (name, make) in enumerate(makers.items(), 1):
        shop.order(f"o{n}")
        for payment in ("1", "2"):
            sent = request("lemon-squeezy", make(payment))
            same(shop.request(name, sent.body, sent.headers())[0], 200, name)
        same((shop.state(f"o{n}"), shop.net(), reasons(shop)), ("paid", 20 * n, []), name)
    assert "Would change: 0;" in shop.cli("reprocess", "--recheck")


def test_adyen_cancel_or_refund_takes_what_it_states(shop):
    shop.open(extra=source("adyen")).order("o1")
    shop.send(adyen(adyen_item("AUTHORISATION", "p", 1000, "o1")))
    for code, own, value, net, state in (("CANCEL_OR_REFUND", "a", 300, 7, "paid"), ("CANCEL_OR_REFUND", "b", 700, 0, "refunded"),
                                         ("REFUND_FAILED", "b", 700, 7, "paid")):
        shop.send(adyen_about("p", code, own, value))
        same((shop.net(), shop.state("o1"), reasons(shop)), (net, state, []), code)


def test_renewal_is_booked_and_alarms_nobody(shop):
    def payfast(name, order, **more):
        sent = signers.payfast(pf_payment_id=name, m_payment_id=order, payment_status="COMPLETE", amount_gross="10.00", **more)
        same(shop.request("payfast", sent.body, notices.FORM)[0], 200, name)

    def paystack(name):
        return request("paystack", {"event": "charge.success", "data": {
            "domain": "live", "reference": name, "currency": "EUR", "amount": 1000, "plan": {"plan_code": "PLN_1"}, "customer": {"customer_code": "CUS_1"}}})

    shop.open(extra=source("paystack") + source("lemon-squeezy") + f"[source payfast]\nprovider = payfast\nsecret = {signers.SECRET}\n")
    shop.sql("INSERT INTO orders VALUES ('z1', 'pending', 10, 'ZAR'), ('o1', 'pending', 10, 'EUR'), ('o2', 'pending', 10, 'EUR')")
    for name, token in (("1", "first-token"), ("2", "first-token"), ("3", "other-token")):
        payfast(name, "z1", token=token)
    for event in (*map(paystack, ("o1", "made-by-paystack", "o2")),
                  lemon("subscription_payment_success", "7", "o1", billing_reason="initial", total=1000),
                  lemon("subscription_payment_success", "8", "o1", billing_reason="renewal", total=1000),
                  lemon("subscription_payment_refunded", "8", "o1", billing_reason="renewal", total=1000, refunded_amount=400)):
        shop.send(event)
    same((shop.net("currency = 'ZAR'"), shop.net("currency = 'EUR'"), set(shop.sql("SELECT state FROM orders").split())), (30, 36, {"paid"}), "the outcome")
    same(shop.sql("SELECT reason, payment_id FROM paidonce.attention"), "already_paid|3", "a second subscription for one order")
    shop.cli("audit")


def test_tip_is_no_overpayment_and_a_coupon_no_shortfall_where_the_total_has_tax(shop):
    def taxed(payment, order, paid):
        return session(payment, order, paid, amount_subtotal=1000, total_details={"amount_discount": 200, "amount_shipping": 0, "amount_tax": 152})

    shop.open("stripe", extra=source("paddle"))
    for order, total in (("tip", "10"), ("gross", "11.90"), ("dearer", "11.95"), ("inclusive", "10.50"), ("paddle", "11.90")):
        shop.order(order, total)
    for event in (charge("pi_1", "tip", 1150), intent("pi_1", "tip", 1150, amount_details={"tip": {"amount": 150}}), taxed("pi_2", "gross", 952),
                  taxed("pi_3", "dearer", 952), taxed("pi_4", "inclusive", 800), paddle("txn_1", "paddle", discount=200, tax=152)):
        shop.send(event)
    same(shop.sql("SELECT id FROM orders WHERE state = 'paid' ORDER BY 1").split(), ["gross", "paddle", "tip"], "paid orders")
    same(shop.sql("SELECT order_id FROM paidonce.attention ORDER BY 1").split(), ["dearer", "inclusive"], "orders that need a person")


def _accounts(shop):
    sums = {}
    for account, amount in re.findall(r"^    (\S+:\S+) +(-?[\d.]+) EUR", shop.cli("export", "journal"), re.M):
        sums[account] = sums.get(account, 0) + Decimal(amount)
    return {account: str(amount) for account, amount in sums.items() if amount}


def test_tax_is_neither_credit_nor_sales(shop):
    (shop.dir / "top-ups.ini").write_text("[provider]\nformat = 1\nextends = stripe\n[fields]\naccount = /data/object/metadata/account\n")
    shop.open(extra=STRIPE + "top-ups.ini\n" + source("paddle")).order("o1", "10")
    shop.order("o2", "10")
    tax = {"amount_discount": 0, "amount_shipping": 0}
    for event, credit in ((intent("pi_1", None, 2400, metadata={"account": "acme"}), 24),
                          (session("pi_1", None, 2400, total_details=tax | {"amount_tax": 400}), 20), (refund("pi_1", "a", 600), 15)):
        shop.send(event)
        same(balance(shop, "acme"), credit, json.loads(event.body)["type"])
    for event in (session("pi_2", "o1", 1200, total_details=tax | {"amount_tax": 200}), refund("pi_2", "a", 600), paddle("txn_1", "o2", tax=190)):
        shop.send(event)
    same(_accounts(shop), {"assets:providers:stripe": "24.00", "assets:providers:paddle": "10.00", "liabilities:prepaid": "-15.00",
                           "liabilities:tax": "-4.00", "income:sales": "-20.00", "income:refunds": "5.00"}, "the journal")
    shop.cli("audit")
