"""The views `fees` and `payouts`, as events and exports fill them."""
import itertools
import json
import re

from export_steps import ADYEN, ITEMIZED, SQUARE, book, books, open_with
from gateways import gocardless, gocardless_item, paystack, polar, request, source, stamp
from ledgerpay import FILE, open_shop, state, tell
from rig import same
from scenes import new_role, reconcile
from senders import serial, stripe


def rows(shop, query, **options):
    return shop.sql(query, **options).splitlines()


def in_bulk(shop, *lines):
    """As an export or a list API states them. Returns how many were news."""
    return int(shop.sql(f"SELECT paidonce.balance_note('own', 'ledgerpay', $j${json.dumps(lines)}$j$, now())"))


def test_a_fee_is_there_once_in_any_order(shop):
    open_shop(shop)
    for n, order in enumerate(itertools.permutations(range(4))):
        payment = f"p{n}"
        shop.order(payment)
        steps = (lambda: shop.send(tell("paid", payment, "10.00", order=payment)),
                 lambda: shop.send(tell("paid", payment, "10.00", at="2026-03-10T12:00:01Z", line={"kind": "payment", "fee": "0.50", "currency": "USD"})),
                 lambda: shop.send(state("payment", payment, at="2026-03-12T00:00:00Z", payout="po")),
                 lambda: in_bulk(shop, {"kind": "payment", "payment": payment, "fee": "0.45", "currency": "EUR", "occurred_at": "2026-03-10T12:00:00Z"}))
        for step in order:
            steps[step]()
    same(rows(shop, "SELECT paidonce.utc(occurred_at), amount, currency, payout_id, order_id = payment_id, count(*) FROM paidonce.fees GROUP BY 1, 2, 3, 4, 5"),
         ["2026-03-10T12:00:00Z|-0.45|EUR|po|t|24"], "fees")
    same((shop.count("ledger"), shop.net()), (24, 240), "the ledger, which stays gross")
    shop.cli("audit")


def test_each_movement_has_its_own_fee(shop):
    open_shop(shop).order("o1")
    events = [tell("paid", "p", "10.00", order="o1", line={"kind": "payment", "fee": "0.60"}),
              tell("refund", "p", "5.00", id="r", line={"kind": "refund", "fee": "-0.30"}),
              tell("chargeback", "p", "5.00", id="d", line={"kind": "chargeback", "fee": "15.00"}),
              tell("chargeback_reversed", "p", "5.00", id="d", line={"kind": "chargeback_reversed", "fee": "-15.00"}),
              tell("refund", "p", "1.00", id="free", line={"kind": "refund", "fee": "0.00"}),
              state("fee", id="monthly", fee="9.00")]
    shop.send_together(events * 3)
    same(rows(shop, "SELECT kind, item_id, payment_id, order_id, amount FROM paidonce.fees ORDER BY 1"),
         ["chargeback|d|p|o1|-15.00", "chargeback_reversed|d|p|o1|15.00", "fee|monthly|||-9.00", "payment||p|o1|-0.60", "refund|r|p|o1|0.30"], "fees")
    shop.cli("audit")


def test_the_later_statement_of_a_fee_stands(shop):
    open_shop(shop)
    for n, order in enumerate(itertools.permutations([("10", "0.70"), ("11", "0.20"), ("11", "0.25")])):
        for day, fee in order:
            shop.send(state("payment", f"p{n}", at=f"2026-03-{day}T00:00:00Z", fee=fee))
    same(rows(shop, "SELECT DISTINCT amount, paidonce.utc(occurred_at) FROM paidonce.fees"), ["-0.25|2026-03-10T00:00:00Z"], "the fee")
    line = {"kind": "payment", "payment": "p0", "currency": "EUR"}
    same([in_bulk(shop, {**line, "fee": fee}) for fee in ("0.25", "0", "0")], [0, 1, 0], "news")
    same(shop.count("fees"), 5, "fees, once one is waived")


def test_an_unreadable_fee_never_holds_up_its_payment(shop):
    open_shop(shop)
    for n, line in enumerate([{"fee": "free"}, {"fee": {"a": 1}}, {"fee": "1e99"}, {"fee": "--1"}, {"fee": "1", "currency": "?"},
                              {"fee": "1", "payout": "\0"}]):
        shop.order(f"o{n}")
        same(shop.send(tell("paid", f"p{n}", "10.00", order=f"o{n}", line={"kind": "payment", **line})), "applied", line)
    same((shop.count("fees"), shop.count("events", "note LIKE '[balance payment] was left out: /line/%'")), (0, 6), "fees, and notes")


def test_tests_and_strangers_state_nothing(shop):
    open_shop(shop)
    for members in ({"sandbox": True}, {"owner": "acct_1"}):
        shop.send(tell("paid", "p", "10.00", line={"kind": "payment", "fee": "1"}, **members))
        shop.send(tell("statement", line={"kind": "payout", "id": "po", "amount": "1"}, **members))
    same(shop.count("balance_lines"), 0, "lines")


def test_a_payout_says_what_is_left_over(shop):
    def payout():
        return shop.sql("SELECT amount, explained, unexplained, state FROM paidonce.payouts WHERE payout_id = 'po'", role=role)

    open_shop(shop)
    role = new_role(shop, "bookkeeper")
    shop.sql(f"GRANT USAGE ON SCHEMA paidonce TO {role}; GRANT SELECT ON paidonce.payouts TO {role}")
    shop.send(state("payout", id="po", amount="144.56"))
    same(payout(), "144.56|0.00|144.56|not_itemised", "with nothing in it")
    shop.send(tell("paid", "home", "100.00", line={"kind": "payment", "fee": "2.00", "payout": "po"}))
    shop.send(tell("refund", "home", "20.00", id="r", line={"kind": "refund", "payout": "po"}))
    shop.send(state("fee", id="usage", fee="1.40", payout="po"))
    shop.send(tell("paid", "abroad", "80.00", currency="USD", line={"kind": "payment", "fee": "2.64", "currency": "EUR", "payout": "po"}))
    same(payout(), "144.56|73.96|70.60|unexplained", "while it is not known what the dollars came to")
    shop.send(state("payment", "abroad", amount="73.60"))
    shop.send(state("refund", "abroad", id="r2", amount="-3.00", payout="po"))
    same(payout(), "144.56|147.56|-3.00|unexplained", "while a refund is not in the ledger")
    shop.send(tell("refund_total", "abroad", "3.26", currency="USD"))
    same(payout(), "144.56|144.56|0.00|explained", "in the end")
    shop.send(state("payout_failed", id="po"))
    same(payout(), "144.56|144.56|0.00|failed", "once it has come back")


def test_a_payout_without_an_amount_is_the_sum_of_its_lines(shop):
    open_shop(shop)
    shop.send(tell("paid", "p", "50.00", line={"kind": "payment", "fee": "1.00", "amount": "50.00", "payout": "po"}))
    shop.send(state("other", id="reserve", amount="-5.00", payout="po"))
    shop.send(state("payout", id="po"))
    same(rows(shop, "SELECT amount, explained, unexplained FROM paidonce.payouts"), ["44.00|49.00|-5.00"], "the payout")
    shop.send(state("payout", id="po", amount="43.00"))
    same(rows(shop, "SELECT amount, explained, unexplained FROM paidonce.payouts"), ["43.00|49.00|-6.00"], "once it is stated")


def test_one_batch_may_pay_out_several_currencies(shop):
    open_shop(shop)
    shop.send(tell("paid", "kept", "50.00", currency="USD", line={"kind": "payment", "fee": "1.00", "amount": "50.00", "payout": "31"}))
    shop.send(tell("paid", "changed", "10.00", currency="USD", line={"kind": "payment", "amount": "9.00", "currency": "EUR", "payout": "31"}))
    in_bulk(shop, *({"kind": "payout", "id": "31", "amount": amount, "currency": currency} for amount, currency in (("49.00", "USD"), ("9.00", "EUR"))))
    same(rows(shop, "SELECT amount, currency, state FROM paidonce.payouts ORDER BY 1"), ["9.00|EUR|explained", "49.00|USD|explained"], "payouts")
    assert "left_over" not in shop.cli("show", "31", "--as", "payout")


def test_stored_events_give_up_their_fees_when_read_again(shop):
    open_shop(shop, serve=False)
    (shop.dir / "own.ini").write_text(re.sub(r"\[balance[^[]*", "", FILE))
    shop.start_pool()
    shop.start_lighttpd()
    shop.send(tell("paid", "p", "10.00", line={"kind": "payment", "fee": "0.60"}))
    shop.send(state("payout", id="po", amount="9.40"))
    (shop.dir / "own.ini").write_text(FILE)
    shop.cli("reprocess", "own", "--recheck")
    same(shop.count("balance_lines"), 0, "lines, after a dry run")
    shop.cli("reprocess", "own", "--reason", "fees")
    shop.cli("reprocess", "own", "--recheck", "--apply", "--reason", "fees")
    same((shop.count("fees"), shop.count("payouts"), shop.net()), (1, 1, 10), "fees, payouts and the ledger")


def test_audit_finds_a_malformed_line(shop):
    open_shop(shop, serve=False)
    in_bulk(shop, {"kind": "fee", "id": "f", "fee": "1"})
    said = shop.cli("audit", expect=1)
    assert "malformed_balance_line" in said, said


def test_a_faulty_section_is_refused(shop):
    open_shop(shop, serve=False)
    assert "kind=payment payment=p fee=-0.5 currency=EUR" in shop.cli("explain", "own", stdin=state("payment", "p", fee="-0.5").body)
    for section, complaint in (("kind = tax", "payout_failed"), ("kind = refund\nfee = /f\ncurrency = /c", "id: is missing"),
                               ("kind = payment\nfee = /f", "currency: is missing"),
                               ("kind = payout\nid = /i\ncurrency = /c\npayment = /p", "does not go with kind = payout")):
        (shop.dir / "own.ini").write_text(f"{FILE}[balance x]\n{section}\n")
        said = shop.cli("explain", "own", expect=2)
        assert "[balance x]" in said and complaint in said, said


def test_built_in_providers_state_what_their_events_carry(shop):
    """The shapes and the sums are those of each provider's own samples."""
    def money(amount):
        return {"amount": amount, "currency": "USD"}

    def square(kind, **entity):
        return request("square", {"event_id": f"e{next(serial)}", "type": kind, "created_at": stamp(), "data": {"object": {kind.split(".")[0]: entity}}})

    def adjustment(name, action, **totals):
        return request("paddle", {"event_id": name, "event_type": "adjustment.updated", "data": {
            "id": name, "transaction_id": "txn", "action": action, "status": "approved", "currency_code": "EUR", "totals": {"total": "100"},
            "payout_totals": {"total": "110", "fee": "5", "currency_code": "USD", **totals}}})

    def moves(*pairs):
        return stripe("charge.dispute.closed", {"id": "dp", "payment_intent": "pi", "amount": 1000, "balance_transactions": [
            {"amount": amount, "fee": fee, "currency": "gbp"} for amount, fee in pairs]})

    initial, adjusted = {"type": "INITIAL", "amount_money": money(59)}, {"type": "ADJUSTMENT", "amount_money": money(-9)}
    first = square("payment.updated", id="sq", status="COMPLETED", amount_money=money(1000), processing_fee=[initial])
    shop.open("stripe", extra="".join(map(source, ("paddle", "razorpay", "square", "paystack", "polar", "gocardless"))))
    for sent in (
            moves(), moves((-870, 2000), (880, -2000)), moves((-870, 2000)),
            stripe("payout.created", {"id": "po_0", "amount": 1}), stripe("payout.paid", {"id": "po_1", "amount": 5000, "currency": "jpy"}),
            stripe("payout.failed", {"id": "po_1", "amount": 5000}),
            request("paddle", {"event_id": "e1", "event_type": "transaction.completed", "data": {"id": "txn", "currency_code": "EUR", "details": {
                "totals": {"grand_total": "1000", "fee": "100"}, "payout_totals": {"grand_total": "1100", "fee": "110", "currency_code": "USD"}}}}),
            adjustment("kept", "refund", retained_fee="5"), adjustment("returned", "refund"),
            adjustment("lost", "chargeback", retained_fee="5", chargeback_fee={"amount": "2000"}),
            request("paddle", {"event_id": "e2", "event_type": "payout.paid", "data": {"id": "pay_1", "amount": "10000", "currency_code": "USD"}}),
            request("razorpay", {"event": "payment.captured", "payload": {"payment": {"entity": {"id": "r1", "amount": 5500, "currency": "INR", "fee": 130}}}}),
            request("razorpay", {"event": "payment.captured", "payload": {"payment": {"entity": {
                "id": "r2", "amount": 100, "currency": "USD", "base_amount": 7129, "base_currency": "INR", "fee": 207}}}}),
            request("razorpay", {"event": "settlement.processed", "payload": {"settlement": {"entity": {"id": "setl", "amount": 1524}}}}),
            square("payment.updated", id="sq", status="COMPLETED", amount_money=money(1000)),
            square("payment.updated", id="sq", status="COMPLETED", amount_money=money(1000), processing_fee=[initial, adjusted]), first,
            square("refund.updated", id="rf", payment_id="sq", order_id="ro", status="COMPLETED", amount_money=money(500), processing_fee=[adjusted]),
            square("payout.paid", id="po_sq", amount_money={"amount": 459, "currency_code": "USD"}),
            paystack("ps", "o", 1000), polar("paid", "pl", "o", platform_fee_amount=0, platform_fee_currency=None),
            polar("updated", "pl", "o", platform_fee_amount=90, platform_fee_currency="usd"),
            gocardless({**gocardless_item("paid_out", "PM1"), "links": {"payment": "PM1", "payout": "PO1"}})):
        shop.send(sent)
    same(rows(shop, "SELECT source, payment_id, kind, item_id, amount, currency FROM paidonce.fees ORDER BY 1, 2, 3"), """
         paddle|txn|fee|lost|-20.00|USD paddle|txn|payment||-1.10|USD paddle|txn|refund|returned|0.05|USD paystack|ps|payment||-0.25|EUR
         polar|pl|payment||-0.90|USD razorpay|r1|payment||-1.30|INR razorpay|r2|payment||-2.07|INR square|sq|payment||-0.50|USD
         square|sq|refund|ro|0.09|USD stripe|pi|chargeback|dp|-20.00|GBP stripe|pi|chargeback_reversed|dp|20.00|GBP""".split(), "fees")
    same(rows(shop, "SELECT payout_id, amount, currency, state FROM paidonce.payouts ORDER BY 1"),
         ["pay_1|100.00|USD|not_itemised", "po_1|5000|JPY|failed", "po_sq|4.59|USD|not_itemised", "setl|15.24|INR|not_itemised"], "payouts")
    same(rows(shop, "SELECT payment_id, payout_id FROM paidonce.balance_lines WHERE scope = 'gocardless'"), ["PM1|PO1"], "GoCardless")
    same(shop.count("events", "note LIKE '%left out%'"), 0, "lines left out")
    shop.cli("audit")


def test_further_providers_state_their_fees(shop):
    def paypal(kind, **resource):
        return "paypal", {"id": "WH-1", "event_type": f"PAYMENT.{kind}", "resource": {
            "id": "X", "amount": {"value": "9.00", "currency_code": "USD"}, "links": [{"rel": "up", "href": "https://example.org/C"}], **resource}}

    fee = {"paypal_fee": {"value": "0.56", "currency_code": "USD"}}
    cloud = {"TransactionId": 1, "Amount": 10, "Currency": "RUB", "GatewayName": "Test", "TotalFee": 0.39}
    cases = [(*paypal("CAPTURE.COMPLETED", seller_receivable_breakdown=fee), "kind=payment payment=X fee=0.56 currency=USD"),
             (*paypal("CAPTURE.REFUNDED", seller_payable_breakdown=fee), "kind=refund payment=C id=X fee=-0.56 currency=USD"),
             (*paypal("CAPTURE.REFUNDED", seller_payable_breakdown=fee, status="FAILED"), None),
             (*paypal("CAPTURE.REVERSED", seller_payable_breakdown=fee), "kind=chargeback payment=C id=X fee=-0.56 currency=USD"),
             (*paypal("SALE.COMPLETED", amount={"total": "9.00", "currency": "USD"}, transaction_fee={"value": "0.61", "currency": "USD"}),
              "kind=payment payment=X fee=0.61 currency=USD"),
             ("payfast", "pf_payment_id=1&payment_status=COMPLETE&amount_gross=200.00&amount_fee=-4.60", "kind=payment payment=1 fee=4.60 currency=ZAR"),
             ("cloudpayments", {**cloud, "Status": "Completed"}, "kind=payment payment=1 fee=0.39 currency=RUB"),
             ("cloudpayments", {**cloud, "Status": "Authorized"}, None),
             ("cryptomus", {"uuid": "u", "status": "paid", "amount": "1", "currency": "USD",
                            "payment_amount": "3", "commission": "0.06", "payer_currency": "TRX"},
              "kind=payment payment=u amount=3 fee=0.06 currency=TRX"),
             ("nowpayments", {"payment_id": 1, "payment_status": "finished", "price_amount": 1, "price_currency": "usd",
                              "fee": {"currency": "btc", "depositFee": 0.0001, "withdrawalFee": 0, "serviceFee": 2e-05}},
              "kind=payment payment=1 fee=0.00012 currency=BTC"),
             ("mercado-pago", {"id": "e", "type": "payment", "payment": {
                 "id": 1, "status": "approved", "transaction_amount": 100, "currency_id": "BRL",
                 "fee_details": [{"amount": 4.99, "fee_payer": "collector"}, {"amount": 7, "fee_payer": "payer"}]}},
              "kind=payment payment=1 fee=4.99 currency=BRL"),
             ("yookassa", {"id": "y", "status": "succeeded", "amount": {"value": "100.00", "currency": "RUB"},
                           "income_amount": {"value": "96.50", "currency": "RUB"}},
              "kind=payment payment=y fee=3.50 currency=RUB"),
             *(("flutterwave", {"id": "e", "type": "charge.completed", "data": {
                 "id": 1, "status": "successful", "amount": 100, "charged_amount": charged, "app_fee": 1.4, "currency": "NGN"}},
                f"kind=payment payment=1 fee={fee} currency=NGN") for charged, fee in ((100, "1.4"), (101.4, "0.0")))]
    shop.configure("".join(f"[source {name}]\nprovider = {name}\n" for name in {case[0] for case in cases}))
    for name, body, line in cases:
        said = shop.cli("explain", name, stdin=(body if isinstance(body, str) else json.dumps(body)).encode())
        same(re.findall("^balance +(.*)", said, re.M), [line] if line else [], said)


def test_partial_capture_explains_its_payout(shop):
    open_with(shop, serve=False)
    book(shop, "stripe", ITEMIZED.strip() + ",automatic_payout_id\n" + "".join(
        f"txn_{n},2026-09-21 10:00:00,eur,{row},pi_1,,po_1\n"
        for n, row in enumerate(("100.00,1.75,charge,ch_1", "-30.00,-0.45,partial_capture_reversal,re_1"))))
    same(books(shop, 3), ({"pi_1": "70 EUR"}, "-1.3 EUR", ["po_1 68.7 0"]), "the books")


def test_each_capture_bears_its_fee_once_however_the_files_are_cut(shop):
    open_with(shop, serve=False)
    first, second = (f"txn_{n},2026-09-2{n} 10:00:00,eur,{money},charge,ch_1,pi_1,\n" for n, money in ((1, "60.00,1.00"), (2, "40.00,0.70")))
    unnamed = ITEMIZED.replace("balance_transaction_id", "note")
    for text, status in ((unnamed + first + second, 0), (ITEMIZED + first + second, 0), (ITEMIZED + second, 1), (ITEMIZED + first, 1)):
        reconcile(shop, text, "--apply", source="stripe", expect=status)
        same(books(shop, 2), ({"pi_1": "100 EUR"}, "-1.7 EUR"), text)


def test_rows_of_one_movement_count_at_the_earliest_and_each_in_its_payout(shop):
    """Stripe's ids do not sort by time."""
    open_with(shop, serve=False)
    header = ITEMIZED.strip() + ",automatic_payout_id\n"
    rows = [f"txn_{key},2026-09-{day} 10:00:00,eur,{row},pi_1,,po_{n}\n" for n, (key, day, row) in enumerate((
        ("d", 11, "60.00,1.00,charge,ch_1"), ("c", 12, "40.00,0.70,charge,ch_1"),
        ("b", 21, "-20.00,15.00,dispute,du_1"), ("a", 22, "-10.00,5.00,dispute,du_1")))]
    for part, status in ((rows, 0), (rows[3:], 1), (rows[2:3], 1)):
        reconcile(shop, header + "".join(part), "--apply", source="stripe", expect=status)
        same(books(shop, 3), ({"pi_1": "70 EUR"}, "-21.7 EUR", ["po_0 59 0", "po_1 39.3 0", "po_2 -35 0", "po_3 -15 0"]), repr(part))
    same(shop.sql("SELECT paidonce.utc(occurred_at) FROM paidonce.ledger ORDER BY 1").split(), ["2026-09-11T10:00:00Z", "2026-09-21T10:00:00Z"], "times")
    for row, status in ((rows[3], 0), (rows[2], 1), (rows[3], 0)):
        reconcile(shop, header + row.replace("_1,", "_2,").replace("txn_", "txn_2"), "--apply", source="stripe", expect=status)
    same(shop.sql("SELECT trim_scale(sum(amount)) FROM paidonce.fees WHERE payment_id = 'pi_2'"), "-20", "fees that come a file each")


def test_adyen_batch_in_two_currencies_is_two_payouts(shop):
    open_with(shop, "adyen", serve=False)
    book(shop, "adyen", ADYEN.strip() + ",Net Currency,Net Debit (NC),Net Credit (NC),Batch Number\n" + "".join(
        f"P{code},,,,Settled,C{code},{code},,10,{code},,10,7.0\n" + f",,,,Fee,Fees,,,,{code},1,,7\n" * 2 + f",,,,MerchantPayout,TX,,,,{code},{paid},,7\n"
        for code, paid in (("EUR", 8), ("GBP", 5))))
    same(books(shop)[2], ["7:EUR 8 0", "7:GBP 5 -3"], "payouts")


def test_square_deposit_and_its_payout_count_once(shop):
    """Each story has a month of its own. The deposit is 97.10 - 9.71, and its first half is the sale."""
    open_with(shop, "square")
    for month, steps in enumerate(("whole event whole", "event whole", "event sale whole", "sale event whole sale"), 1):
        header = SQUARE.strip() + ",Fees,Deposit ID,Deposit Date\n"
        sale, back = (f"2026-0{month}-10,10:00:00,London,{amount},{amount},£0.00,T{month}{kind},P{month},{kind},,{fee},3Z{month},2026-0{month}-12\n"
                      for amount, fee, kind in (("£100.00", "-£2.90", "Payment"), ("-£10.00", "£0.29", "Refund")))
        its = f"SELECT payout_id, amount, state FROM paidonce.payouts WHERE extract(month FROM paid_at) = {month}"
        for step in steps.split():
            if step == "event":
                shop.send(request("square", {"event_id": f"e{month}", "type": "payout.sent", "data": {"object": {"payout": {
                    "id": f"po_{month}", "created_at": f"2026-0{month}-11T01:00:00Z", "amount_money": {"amount": 8739, "currency_code": "GBP"}}}}}))
            else:
                book(shop, "square", header + sale + (back if step == "whole" else ""))
            same(len(shop.sql(its).splitlines()), 1, f"payouts at {step} of {steps}")
        same(shop.sql(its), f"po_{month}|87.39|explained", steps)
    shop.cli("audit")


def test_razorpays_fee_is_in_rupees_whatever_the_buyer_paid_in(shop):
    open_with(shop, "razorpay", serve=False)
    book(shop, "razorpay", "id,amount,currency,status,international,fee,tax\n"
         "pay_1,100.00,USD,captured,1,293.82,44.82\npay_2,10.00,USD,refunded,1,29.38,4.48\n")
    same(books(shop, 2), ({"pay_1": "100 USD", "pay_2": "0 USD"}, "-323.2 INR"), "the books")
