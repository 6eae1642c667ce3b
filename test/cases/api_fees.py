"""Fees and payouts from the providers' lists. Each is counted once, however often and by whichever way it is stated."""
import apis
from api_steps import account, reconciled
from apis import ago, cents, iso
from peers import peer
from rig import same
from senders import SECRETS, charge, refund, session, stripe


def books(shop, provider, dry_status=1):
    """The fees and the payouts, after a dry run has added none and two runs have."""
    before = shop.count("balance_lines")
    reconciled(shop, provider, expect=dry_status)
    same(shop.count("balance_lines"), before, "lines after a dry run")
    reconciled(shop, provider, "--apply")
    assert "Differences: 0." in reconciled(shop, provider, "--apply")
    return (shop.sql("SELECT concat_ws(':', payment_id, amount::numeric(9, 2), payout_id) FROM paidonce.fees ORDER BY amount").split(),
            shop.sql("SELECT concat_ws(':', payout_id, amount::numeric(9, 2), state) FROM paidonce.payouts ORDER BY 1").split())


def test_stripes_balance_transactions_explain_its_payout(shop):
    def row(name, category, amount, fee, source):
        return {"id": name, "reporting_category": category, "amount": amount, "fee": fee, "currency": "eur", "created": ago(1), "source": source}

    paid = {"id": "ch_1", "payment_intent": "pi_1", "balance_transaction": "txn_1", "livemode": True}
    payout = {"id": "po_1", "status": "paid", "amount": 555, "currency": "eur", "arrival_date": ago(0), "reconciliation_status": "completed"}
    paid_out = [row("txn_1", "charge", 600, 30, paid), row("txn_2", "charge", 400, 10, paid), row("txn_3", "fee", -105, 0, None),
                row("txn_4", "refund", -300, 0, {"id": "re_pi_1_a", "payment_intent": "pi_1"}), row("txn_5", "payout", -555, 0, payout)]
    rows = paid_out + [row(f"txn_{n}", "risk_reserved_funds", -1, 0, None) for n in range(6, 110)] + [
        row("txn_110", "charge", 1000, 55, {"id": "ch_2", "payment_intent": None, "balance_transaction": "txn_110"})]
    payouts = [payout, {**payout, "id": "po_2", "reconciliation_status": "not_applicable"}, {**payout, "id": "po_3", "status": "pending"}]

    def answer(call):
        if call.query.get("payout", "po_1") != "po_1":
            return 400
        found = {"/v1/events": [], "/v1/payouts": payouts}.get(call.path, paid_out if "payout" in call.query else rows)
        page, more = apis.after(found, call.query.get("starting_after"), int(call.query["limit"]))
        is_bare = call.query.get("expand[]") != "data.source"
        return 200, {"data": [{**item, "source": "an_id"} if is_bare else item for item in page], "has_more": more}

    with peer(answer) as server:
        shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\napi_key = k\napi_url = {server.url}\n").order("o1")
        for sent in (session("pi_1", "o1"), charge("pi_1"), refund("pi_1", "a", 300), stripe("payout.paid", payout)):
            shop.send(sent)
        same(books(shop, "stripe", 0), (["-1.05:po_1", "ch_2:-0.55", "pi_1:-0.30:po_1", "pi_1:-0.10:po_1"],
                                        ["po_1:5.55:explained", "po_2:5.55:not_itemised"]), "the books")
    same(shop.count("events"), 4, "events")

    fees = shop.sql("SELECT count(*), sum(amount)::numeric(9, 2) FROM paidonce.fees")
    day = iso(ago(1))[:10]
    (shop.dir / "report.csv").write_text(
        "balance_transaction_id,reporting_category,created_utc,gross,fee,currency,source_id,payment_intent_id,automatic_payout_id\n"
        f"txn_1,charge,{day} 10:00:00,6.00,0.30,eur,ch_1,pi_1,po_1\ntxn_2,charge,{day} 11:00:00,4.00,0.10,eur,ch_1,pi_1,po_1\n"
        f"txn_3,fee,{day} 12:00:00,-1.05,0.00,eur,,,po_1\n")
    assert "Compared: " in shop.cli("reconcile", "stripe", "--csv", shop.dir / "report.csv", "--apply")
    same(shop.sql("SELECT count(*), sum(amount)::numeric(9, 2) FROM paidonce.fees"), fees, "fees after the export of the same")


def test_razorpays_settlement(shop):
    api = apis.Razorpay()
    with account(shop, "razorpay", api):
        api.pay("p1", "o1", ago(1))
        api.payments[0]["fee"] = 24
        shop.send(api.hook("payment.captured", payment=api.payments[0]))
        api.refund("p1", "r1", 300, ago(1))
        api.payouts.append({"id": "setl_1", "status": "processed", "amount": 676, "currency": "EUR", "created_at": ago(0.5)})
        shared = {"currency": "EUR", "settlement_id": "setl_1", "created_at": ago(1), "settled_at": ago(0.5)}
        api.lines += [{"entity_id": "p1", "type": "payment", "amount": 1000, "credit": 976, "debit": 0, "fee": 24, **shared},
                      {"entity_id": "r1", "payment_id": "p1", "type": "refund", "amount": 300, "credit": 0, "debit": 300, "fee": 0, **shared}]
        same(books(shop, "razorpay"), (["p1:-0.24:setl_1"], ["setl_1:6.76:explained"]), "the books")


def test_paystacks_settlement(shop):
    api = apis.Paystack()
    with account(shop, "paystack", api):
        api.pay("p1", "o1", ago(1))
        api.payments[0]["fees"], api.lines = 15, api.payments
        api.payouts += [{"id": n, "status": status, "currency": "EUR", "effective_amount": 985, "settlement_date": iso(ago(0.5)), "createdAt": iso(ago(0.5))}
                        for n, status in ((7, "success"), (8, "pending"))]
        same(books(shop, "paystack"), (["p1:-0.15:7"], ["7:9.85:explained"]), "the books")


def test_squares_payout_at_a_second_location(shop):
    def entry(kind, gross, net, **details):
        return {"id": f"poe_{kind}", "payout_id": "po_1", "type": kind, "effective_at": iso(ago(1)), f"type_{kind.lower()}_details": details,
                "gross_amount_money": {"amount": gross, "currency_code": "EUR"}, "net_amount_money": {"amount": net, "currency_code": "EUR"}}

    api = apis.Square()
    with account(shop, "square", api):
        api.pay("p1", "o1", ago(1))
        api.refund("p1", "r1", 300, ago(1))
        api.payments[0]["processing_fee"], api.refunds[0]["processing_fee"] = [{"amount_money": cents(30)}], [{"amount_money": cents(-9)}]
        shop.send(api.hook("refund.updated", api.refunds[0]))
        api.payouts.append({"id": "po_1", "status": "SENT", "location_id": "LA", "amount_money": cents(669),
                            "created_at": iso(ago(1)), "updated_at": iso(ago(1))})
        api.lines += [entry("CHARGE", 1000, 970, payment_id="p1"), entry("REFUND", -300, -291, payment_id="p1", refund_id="r1"), entry("DEPOSIT_FEE", -10, -10)]
        same(books(shop, "square"), (["p1:-0.30:po_1", "-0.10:po_1", "p1:0.09:po_1"], ["po_1:6.69:explained"]), "the books")


def test_gocardless_payout(shop):
    api = apis.GoCardless()
    with account(shop, "gocardless", api):
        api.pay("PM1", "o1", ago(1))
        api.payouts.append({"id": "PO1", "status": "paid", "amount": 970, "deducted_fees": 30, "currency": "EUR", "created_at": iso(ago(0.5))})
        api.lines += [{"type": "payment_paid_out", "amount": "1000.0", "links": {"payment": "PM1"}},
                      {"type": "gocardless_fee", "amount": "-29.5", "links": {"payment": "PM1"}}]
        same(books(shop, "gocardless"), (["-0.30:PO1"], ["PO1:9.70:explained"]), "the books")


def test_paypals_fees_and_withdrawal(shop):
    api = apis.PayPal()
    with account(shop, "paypal", api):
        api.pay("p1", "o1", ago(1))
        api.row("T1107", "r1", -300, ago(1), paypal_reference_id="p1", fee_amount={"currency_code": "EUR", "value": "0.09"})
        api.row("T1106", "c1", -700, ago(1), paypal_reference_id="p1", fee_amount={"currency_code": "EUR", "value": "0.20"})
        api.row("T0106", "f1", -1600, ago(1), paypal_reference_id="p1")
        api.row("T0400", "w1", -5000, ago(1))
        shop.send(api.hook("PAYMENT.SALE.COMPLETED", id="p1", amount={"total": "10.00", "currency": "EUR"},
                           transaction_fee={"value": "0.64", "currency": "EUR"}))
        same(books(shop, "paypal"), (["p1:-16.00", "p1:-0.64", "p1:0.09", "p1:0.20"], ["w1:50.00:not_itemised"]), "the books")
