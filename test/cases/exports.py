"""Reconciliation from the providers' own exports, read without flags."""
import csv
import io
import json
import random
import unicodedata
from decimal import Decimal
from pathlib import Path

import gateways
from export_steps import ADYEN, ITEMIZED, PAYPAL, SQUARE, book, books, net_by_payment, open_with
from gateways import adyen, adyen_about, adyen_item, razorpay, shopify
from paypal import euros, paypal_shop
from rig import same
from scenes import reconcile
from senders import charge, dispute, intent, refund, stripe

DATA = Path(__file__).resolve().parents[1] / "data" / "exports"

# What each sample holds: its source; the ledger per payment; the fees; the payouts and what is unexplained; the first payment's time.
SAMPLES = {
    "stripe-payout-itemized": ("stripe", {"pi_example1": "100 EUR", "pi_example2": "0 EUR", "pi_example3": "80 USD"}, "-7.02 EUR",
                               ["po_example1 166.58 0"], "2026-09-21T14:13:20Z"),
    "stripe-payments": ("stripe", {"pi_example1": "100 EUR", "pi_example3": "80 USD"}, "-4.69 EUR", [], "2026-09-21T14:13:20Z"),
    "shopify-orders": ("shopify", {"7000000001001": "58 EUR", "7000000001002": "27 EUR", "7000000001003": "59 EUR", "7000000001004": "0 EUR"},
                       "", [], "2026-09-14T08:15:00Z"),
    "razorpay-payments": ("razorpay", {"pay_Example0000001": "1500 INR", "pay_Example0000002": "2000 INR", "pay_Example0000003": "0 INR",
                                       "pay_Example0000005": "300 INR"}, "-114.46 INR", [], "2026-09-14T04:45:00Z"),
    "adyen-settlement-details": ("adyen", {"EXAMPLEPAYMENT01": "150 EUR", "EXAMPLEPAYMENT02": "60 EUR", "EXAMPLEPAYMENT03": "35 EUR"},
                                 "-3.16 EUR", ["31 241.84 0"], "2026-09-14T08:15:00Z"),
    "square-transactions": ("square", {"ExamplePayment1": "1100 USD", "ExamplePayment2": "30 USD"}, "-33.36 USD",
                            ["3ZEXAMPLE1 1096.64 0"], "2026-09-15T01:50:48Z"),
    **{name: ("paypal", {"EXAMPLECAPTURE001": "1000 USD", "EXAMPLECAPTURE002": "40 USD"}, "-44.26 USD",
              ["EXAMPLEWITHDRAW01 965.74 965.74"], "2026-09-14T15:12:45Z") for name in ("paypal-activity", "paypal-activity-de")},
}


def sample(name):
    return (DATA / f"{name}.csv").read_text(encoding="utf-8-sig")


def kinds(shop, source, text, *flags):
    return sorted(line.split(":")[0] for line in reconcile(shop, text, "--skip-orders", *flags, source=source).splitlines()[:-1])


def adds_nothing(shop, step):
    before = shop.count("ledger"), shop.count("outbox")
    step()
    same((shop.count("ledger"), shop.count("outbox")), before, "ledger rows and jobs")


def only_dates(shop, step):
    """The step moves refunds that stated no time to September 2026, where its rows have them."""
    before = shop.net(), shop.count("outbox")
    step()
    same((shop.net(), shop.count("outbox")), before, "the net amount and the jobs")
    same(shop.net("kind LIKE 'refund%' AND date_trunc('month', occurred_at) <> '2026-09-01'"), 0, "refunded in other months")


def resaved(text, seed):
    """With the columns and rows shuffled, semicolons, a title, no needless quotes, and accents apart from their letters."""
    header, *rows = csv.reader(io.StringIO(text))
    shuffle = random.Random(seed)
    places = shuffle.sample(range(len(header)), len(header))
    out = io.StringIO()
    csv.writer(out, delimiter=";").writerows([["September"]] + [[row[i] for i in places] for row in [header] + shuffle.sample(rows, len(rows))])
    return "\ufeff" + unicodedata.normalize("NFD", out.getvalue())


def test_each_layout_gives_its_money_fees_and_payouts_once(shop):
    open_with(shop, "shopify", "razorpay", "adyen", "square", "paypal", serve=False).order("o2", "40.00", "USD")
    for seed, (name, (source, *want)) in enumerate(SAMPLES.items()):
        shop.sql("DROP SCHEMA paidonce CASCADE; UPDATE orders SET state = 'pending'")
        shop.cli("migrate")
        reconcile(shop, sample(name), source=source)
        same(shop.count("events") + shop.count("balance_lines"), 0, "rows after a dry run")
        book(shop, source, resaved(sample(name), seed))
        same(books(shop), tuple(want), name)
        assert "News" not in book(shop, source, sample(name)), name
        same(books(shop), tuple(want), name + ", read again")
        shop.cli("audit")


def test_stripe_rows_and_webhooks_count_once_in_either_order(shop):
    open_with(shop)
    for n in "ab":
        shop.order(n)

    def story(n):
        hooks = [intent(f"pi_{n}", n), refund(f"pi_{n}", "1", 200), refund(f"pi_{n}", "2", 200), refund(f"pi_{n}", "2", 200, "failed", "failed"),
                 dispute(f"pi_{n}", "funds_withdrawn", "needs_response", 800), dispute(f"pi_{n}", "funds_reinstated", "won", 800)]
        first, second, _, case, _ = (json.loads(hook.body)["data"]["object"]["id"] for hook in hooks[1:])
        return hooks, ITEMIZED + "".join(f"txn_{n}{k},2026-09-2{k} 10:00:00,eur,{row},pi_{n},{n}\n" for k, row in enumerate([
            f"10.00,0.40,charge,ch_{n}", f"-2.00,0,refund,{first}", f"-2.00,0,refund,{second}", f"2.00,0,refund_failure,{second}",
            f"-8.00,15.00,dispute,{case}", f"8.00,-15.00,dispute_reversal,{case}"]))

    hooks, export = story("a")
    same(kinds(shop, "stripe", export), [f"{kind}missing_here pi_a" for kind in (
        "chargeback_", "chargeback_reversed_", "", "refund_failed_", "refund_", "refund_")], "differences")
    book(shop, "stripe", export)
    adds_nothing(shop, lambda: [shop.send(hook) for hook in hooks])
    hooks, export = story("b")
    for hook in hooks:
        shop.send(hook)
    reconcile(shop, export, source="stripe", expect=0)
    adds_nothing(shop, lambda: book(shop, "stripe", export))
    same((net_by_payment(shop), shop.sql("SELECT sum(amount) FROM paidonce.fees")), ({"pi_a": "8 EUR", "pi_b": "8 EUR"}, "-0.80"), "the books")
    shop.cli("audit")


def test_refunds_add_up_over_files_that_overlap_and_under_a_running_total(shop):
    open_with(shop).order("o1")
    paid, first, second = (f"txn_{n},2026-0{7 + n}-01 10:00:00,eur,{row},pi_1,o1\n" for n, row in enumerate(
        ["10.00,0,charge,ch_1", "-3.00,0,refund,re_1", "-3.00,0,refund,re_2"]))
    shop.send(charge("pi_1", "o1", kind="refunded", refunded=300))
    same(kinds(shop, "stripe", ITEMIZED + paid + first), ["missing_here pi_1"], "the total includes the refund")
    for rows, net in ((paid + first, 7), (second, 4), (first + second + second, 4)):
        book(shop, "stripe", ITEMIZED + rows)
        same(shop.net(), net, rows)
    same(kinds(shop, "stripe", ITEMIZED + second.replace("-3.00", "-4.00") + first.replace("eur", "usd").replace("re_1", "re_3")),
         ["amount_differs pi_1"] * 2, "another amount, and another currency")


def test_stripe_report_in_its_default_columns_counts_equal_rows(shop):
    open_with(shop).order("o1")
    shop.send(intent("pi_1", "o1"))
    shop.send(refund("pi_1", "a", 200))
    export = "created,currency,gross,reporting_category,payment_intent_id\n" + "2026-09-21 16:00:00,eur,-2.00,refund,pi_1\n" * 3
    assert "--zone" in reconcile(shop, export, source="stripe")
    book(shop, "stripe", export, "--zone", "Europe/Berlin")
    same((shop.net(), shop.sql("SELECT DISTINCT paidonce.utc(occurred_at) FROM paidonce.ledger WHERE event_id LIKE 'file:%'")),
         (4, "2026-09-21T14:00:00Z"), "three refunds, of which one was known")
    adds_nothing(shop, lambda: book(shop, "stripe", export, "--zone", "Asia/Tokyo"))
    adds_nothing(shop, lambda: [shop.send(refund("pi_1", name, 200)) for name in "abc"])
    shop.send(refund("pi_1", "d", 200))
    shop.send(refund("pi_1", "b", 200, "failed", "failed"))
    same(shop.net(), 4, "after a fourth refund, and the failure of one that the file had")
    assert "pi_1" not in shop.cli("reprocess", "--recheck", "--apply")
    shop.cli("audit")


def test_dispute_and_its_fee_count_once_with_or_without_its_id(shop):
    open_with(shop)
    for n, steps in enumerate(("hook bare", "bare hook named", "hook named bare named bare"), 1):
        hook = stripe("charge.dispute.funds_withdrawn", {
            "id": f"du_{n}", "payment_intent": f"pi_{n}", "amount": 1000, "status": "needs_response",
            "balance_transactions": [{"id": f"txn_{n}", "amount": -1000, "fee": 1500, "currency": "eur"}]})
        named = ITEMIZED + f"txn_{n},2026-09-21 15:00:00,eur,-10.00,15.00,dispute,du_{n},pi_{n},\n"
        shop.send(intent(f"pi_{n}"))
        for step in steps.split():
            if step == "hook":
                shop.send(hook)
            else:
                book(shop, "stripe", named if step == "named" else named.replace("source_id", "note"))
        same((net_by_payment(shop)[f"pi_{n}"], books(shop)[1]), ("0 EUR", f"{-15 * n} EUR"), steps)


def test_stripe_captures_come_to_what_was_collected(shop):
    open_with(shop)
    for order, total in (("o1", "7.00"), ("o2", "10.00"), ("o3", "10.00")):
        shop.order(order, total)
    book(shop, "stripe", ITEMIZED + "".join(f"txn_{n},2026-09-21 10:00:00,eur,{row}\n" for n, row in enumerate([
        "10.00,0.3,charge,ch_1,pi_1,o1", "-3.00,0,partial_capture_reversal,re_1,pi_1,o1", "5.00,0.2,charge,ch_2,pi_2,o2",
        "5.00,0.2,charge,ch_2,pi_2,o2", "10.00,0,charge,py_3,pi_3,o3", "-10.00,0,charge_failure,pyr_3,pi_3,o3"])))
    same((net_by_payment(shop), [shop.state(f"o{n}") for n in (1, 2, 3)], shop.sql("SELECT sum(amount) FROM paidonce.fees")),
         ({"pi_1": "7 EUR", "pi_2": "10 EUR"}, ["paid", "paid", "pending"], "-0.7"), "the books")


def test_named_amount_keeps_its_own_currency(shop):
    open_with(shop, serve=False)
    for n, column in enumerate(("gross", "customer_facing_amount")):
        book(shop, "stripe", ITEMIZED.strip() + ",customer_facing_amount,customer_facing_currency\n"
             f"txn_{n},2026-09-21 10:00:00,eur,92.00,0,charge,ch_{n},pi_{n},,100.00,usd\n", "--amount-column", column)
    same(net_by_payment(shop), {"pi_0": "92 EUR", "pi_1": "100 USD"}, "the ledger")


def test_conversion_of_a_capture_is_journalled_after_its_webhook(shop):
    open_with(shop, "adyen").send(adyen(adyen_item("AUTHORISATION", "P", 10000, "o1", currency="USD")))
    book(shop, "adyen", ADYEN.strip() + ",Net Currency,Net Credit (NC),Commission (NC)\n"
         "P,o1,2026-09-21 10:00:00,CEST,Settled,C,USD,,100.00,EUR,90.00,2.00\n")
    assert "92.00 EUR @@ 100.00 USD" in shop.cli("export", "journal")


def test_adyen_captures_and_disputes_span_batches(shop):
    open_with(shop, "adyen")
    for n in (1, 2):
        shop.order(f"o{n}", "100.00")
        shop.send(adyen(adyen_item("AUTHORISATION", f"P{n}", 10000, f"o{n}")))

    def batch(*rows):
        return ADYEN + "".join(f"P{n},o{n},2026-10-25 {hour},Europe/Amsterdam,{kind},P{n}{own},EUR,{debit},{credit}\n"
                               for n, hour, kind, own, debit, credit in rows)

    reconcile(shop, batch((2, "01:00", "Settled", "A", "", 60), (2, "01:00", "Settled", "B", "", 40)), source="adyen", expect=0)
    same(kinds(shop, "adyen", batch((1, "01:00", "Settled", "A", "", 60))), ["capture_missing_here P1"], "a part")
    for rows, net in (([("Settled", "A", "", 60)], 60), ([("Settled", "B", "", 40)], 100),
                      ([("Chargeback", "X", 100, ""), ("ChargebackReversed", "X", "", 100)], 100)):
        book(shop, "adyen", batch(*((1, "01:30", *row) for row in rows)))
        same(shop.net("payment_id = 'P1'"), net, repr(rows))
    late = [("CAPTURE", "A", 6000), ("CAPTURE", "B", 4000), ("CHARGEBACK", "other", 10000), ("CHARGEBACK_REVERSED", "other", 10000)]
    adds_nothing(shop, lambda: [shop.send(adyen_about("P1", *hook)) for hook in late])
    shop.send(adyen_about("P1", "SECOND_CHARGEBACK", "other", 10000))
    jobs = shop.count("outbox")
    book(shop, "adyen", batch((1, "04:00", "SecondChargeback", "X", 100, "")))  # which dates what the webhook did not
    same((shop.count("outbox"), shop.net("payment_id = 'P1' AND occurred_at >= '2026-11-01'")), (jobs, 0), "jobs, and money in later months")
    book(shop, "adyen", batch((2, "04:00", "Refunded", "R", 5, ""), (2, "04:00", "RefundedReversed", "R", "", 5)))
    same((net_by_payment(shop), shop.sql("SELECT DISTINCT paidonce.utc(occurred_at) FROM paidonce.ledger WHERE event_id LIKE 'file:%' ORDER BY 1").split()),
         ({"P1": "0 EUR", "P2": "100 EUR"}, ["2026-10-24T23:30:00Z", "2026-10-25T03:00:00Z"]), "the books, on the night that clocks go back")
    shop.cli("audit")


def test_adyen_captures_without_their_ids_count_once(shop):
    open_with(shop, "adyen")
    text = ADYEN.replace("Modification Reference,", "") + "".join(
        f"{payment},,2026-09-2{n} 10:00:00,CEST,Settled,EUR,,5.00\n" for payment in "PQ" for n in (1, 2))
    shop.send(adyen(adyen_item("AUTHORISATION", "P", 1000), *(adyen_item("CAPTURE", f"PC{n}", 500, original="P") for n in (1, 2))))
    book(shop, "adyen", text)
    shop.send(adyen(*(adyen_item("CAPTURE", f"QC{n}", 500, original="Q") for n in (1, 2))))
    same(net_by_payment(shop), {"P": "10 EUR", "Q": "10 EUR"}, "the ledger")


def test_square_refunds_have_no_id_and_count_once(shop):
    open_with(shop, "square").order("o1")

    def row(day, amount, transaction, kind="Refund", payment="P1"):
        return f'2026-09-{day},10:00:00,Madrid,{amount},{amount},€0.00,{transaction},"{payment}",{kind},\n'

    def hook(name, amount):
        return gateways.request("square", {"event_id": name, "type": "refund.updated", "data": {"object": {"refund": {
            "id": name, "payment_id": "P1", "status": "COMPLETED", "amount_money": {"amount": amount, "currency": "EUR"}}}}})

    shop.send(gateways.square("P1", reference_id="o1"))
    shop.send(hook("R1", 200))
    period = ("--from", "2026-09-01", "--to", "2026-09-30")
    only_dates(shop, lambda: book(shop, "square", SQUARE + row(14, "-€2.00", "T1")))
    book(shop, "square", SQUARE + row(15, "-€2.00", "T2"))
    shop.send(hook("R3", 100))
    same(shop.net(), 5, "an equal refund in the next file, and a new one by webhook")
    adds_nothing(shop, lambda: shop.send(hook("R2", 200)))
    only_dates(shop, lambda: book(shop, "square", SQUARE + row(14, "-€2.00", "T1") + row(15, "(€2.00)", "T2") + row(16, "-€1.00", "T3")))
    same(kinds(shop, "square", SQUARE + row(14, "€30.00", "T0", "Payment", "P1, P2"), *period), ["unmatched P2"], "a split payment")
    assert "--currency" in reconcile(shop, SQUARE + row(14, "$3.00", "T9", "Payment", "P9"), source="square", expect=2)
    shop.cli("audit")


def test_refund_that_was_recorded_by_hand_is_not_booked_again(shop):
    open_with(shop).order("o1")
    shop.send(intent("pi_1", "o1"))
    shop.cli("record", "stripe", "refund", "--payment", "pi_1", "--id", "by-phone", "--amount", "3", "--currency", "EUR", "--reason", "x")
    only_dates(shop, lambda: book(shop, "stripe", ITEMIZED + "txn_1,2026-09-21 10:00:00,eur,-3.00,0,refund,re_1,pi_1,o1\n"))
    same(shop.net(), 7, "the ledger")


def test_paypal_rows_and_webhooks_count_once_in_either_order(shop):
    def export(order):
        return PAYPAL + "".join(f"09/21/2026,07:13:18,PDT,{row},{order}\n" for row in (
            f"Express Checkout Payment,Completed,EUR,10.00,0,,C{order},", f"Payment Refund,Completed,EUR,-2.00,0,,R{order},C{order}",
            f"Payment Reversal,Completed,EUR,-8.00,0,,X{order},C{order}"))

    def hooks(order):
        shop.send(paypal.capture(order))
        shop.send(paypal.event("PAYMENT.CAPTURE.REFUNDED", {"id": f"R{order}", "capture_id": f"C{order}", "amount": euros("2.00")}))
        shop.send(paypal.event("PAYMENT.SALE.REVERSED", {"id": f"C{order}", "amount": {"total": "-8.00", "currency": "EUR"}}))

    with paypal_shop(shop) as paypal:
        shop.status(paypal.event("CHECKOUT.ORDER.APPROVED", {}))
        shop.poll()  # which fetches the certificate
        for order in "ab":
            shop.order(order)
        book(shop, "paypal", export("a"))
        adds_nothing(shop, lambda: hooks("a"))
        hooks("b")
        adds_nothing(shop, lambda: book(shop, "paypal", export("b"), "--from", "2026-10-01"))
    same(net_by_payment(shop), {"Ca": "0 EUR", "Cb": "0 EUR"}, "the ledger")


def test_paypal_books_only_the_shops_sales_in_any_language(shop):
    open_with(shop, "paypal", serve=False)
    book(shop, "paypal", PAYPAL + "".join(f"09/2{n}/2026,10:00:00,GMT+02:00,{row}\n" for n, row in enumerate([
        "Website Payment,Partially Refunded,EUR,50.00,-2.00,,A,,", "Shopping Cart Item,Completed,EUR,50.00,,,A,,",
        "Payment Refund,Completed,EUR,9.00,0.00,,B,MINE,", "Hold on Balance for Dispute Investigation,Completed,EUR,-50.00,0.00,,C,A,",
        "Chargeback,Completed,EUR,-50.00,0.00,,D,A,", "Dispute Fee,Completed,EUR,-14.00,0.00,,E,A,",
        "Chargeback Reversal,Completed,EUR,20.00,0.00,,F,A,", "General Currency Conversion,Completed,EUR,7.00,0.00,,G,,",
        "Website Payment,Pending,EUR,5.00,0.00,,H,,"])))
    same(books(shop), ({"A": "20 EUR"}, "-16 EUR", [], "2026-09-20T08:00:00Z"), "the books")
    for n, (header, paid, back) in enumerate((
            ("Date;Heure;Fuseau horaire;Type;État;Devise;Avant commission;Numéro de transaction;Numéro de la transaction de référence",
             "Paiement Express Checkout;Terminé", "Remboursement de paiement;Terminé"),
            ("Fecha;Hora;Zona horaria;Descripción;Divisa;Bruto ;Id. de transacción;Id. de referencia de trans.",
             "Pago con Pago exprés", "Reembolso de pago"),
            ("Data;Orario;Fuso orario;Tipo;Stato;Valuta;Lordo;Codice transazione;Codice transazione di riferimento",
             "Pagamento Express Checkout;Completata", "Rimborso pagamento;Completata"),
            ("Datum;Tijd;Tijdzone;Type;Status;Valuta;Bruto;Transactiereferentie;Reference Txn ID",
             "Express Checkout betaling;Voltooid", "Terugbetaling;Voltooid"))):
        when = f"0{n + 1}/10/2026;12:00:00;CEST"
        book(shop, "paypal", f"{header}\n{when};{paid};EUR;1.200,00;P{n};\n{when};{back};EUR;-200,00;R{n};P{n}\n")
        same(shop.sql(f"SELECT trim_scale(sum(amount)), paidonce.utc(min(occurred_at)) FROM paidonce.ledger WHERE payment_id = 'P{n}'"),
             f"1000|2026-10-0{n + 1}T10:00:00Z", header)


def test_paypals_other_movements_keep_its_balance_right_in_the_journal(shop):
    open_with(shop, "paypal", serve=False)
    text = PAYPAL.strip() + ",Balance Impact\n" + "".join(f"09/2{n}/2026,10:00:00,PDT,{row}\n" for n, row in enumerate([
        "Website Payment,Completed,USD,100.00,-3.00,,A,,,Credit", "General Payment,Completed,USD,-120.00,0.00,,B,,,Debit",
        "Bank Deposit to PP Account,Pending,USD,23.00,0.00,,C,B,,Credit", "Payment Refund,Completed,USD,40.00,0.00,,D,B,,Credit",
        "General Currency Conversion,Completed,USD,-30.00,0.00,,E,,,Debit", "General Currency Conversion,Completed,EUR,27.00,0.00,,F,E,,Credit",
        "Mass Pay Payment,Completed,USD,-5.00,-0.25,,G,,,Debit", "Payment Hold,Completed,USD,-1.00,0.00,,H,A,,Debit"]))
    for _ in range(2):
        book(shop, "paypal", text)
    postings = [line.split() for line in shop.cli("export", "journal").splitlines() if "assets:providers:paypal" in line]
    same({code: sum(Decimal(amount) for _, amount, currency in postings if currency == code) for code in ("USD", "EUR")},
         {"USD": Decimal("4.75"), "EUR": 27}, "the balance at PayPal")
    same(books(shop, 2), ({"A": "100 USD"}, "-3.25 USD"), "the books")


def test_times_are_in_the_providers_zone(shop):
    open_with(shop, "razorpay", "adyen", serve=False)
    book(shop, "razorpay", "Payment ID,Amount,Currency,Status,Order ID,Amount Refunded,Created At\n"
         "pay_1,10.00,INR,captured,order_Example0000001,0,01/10/2026 02:00:00\n")
    book(shop, "adyen", ADYEN + "P,,2026-10-01 00:30:00,WEST,Settled,C,EUR,,5.00\n")
    same(shop.sql("SELECT paidonce.utc(occurred_at) FROM paidonce.ledger ORDER BY id").split(),
         ["2026-09-30T20:30:00Z", "2026-09-30T23:30:00Z"], "India's time in a custom report, and Lisbon's summer")
    same(shop.count("payments", "reference IS NOT NULL"), 0, "references")


def test_common_names_and_flags_respect_what_the_provider_knows(shop):
    open_with(shop, "shopify", "razorpay", "adyen")
    shop.send(shopify(7000000001001, "#1001", "paid", "58.00"))
    assert "7000000001001" not in reconcile(shop, sample("shopify-orders"), "--amount-column", "Total", source="shopify")
    book(shop, "razorpay", "id,status,amount,currency,order_id\npay_1,captured,10,EUR,order_Example0000001\npay_2,captured,10,EUR,order_7\n")
    same(shop.sql("SELECT reference FROM paidonce.payments WHERE scope = 'razorpay'").split(), ["order_7"], "references")
    adds_nothing(shop, lambda: shop.send(razorpay("payment.captured", "pay_1", "o1")))
    book(shop, "adyen", sample("adyen-settlement-details"), "--id-column", "Psp Reference", "--status-column", "Type", "--paid", "Settled",
         "--unpaid", "Refunded", "--amount-column", "Gross Credit (GC)", "--currency-column", "Gross Currency")
    same(shop.net("source = 'adyen'"), 295, "what the flags ask for")


def test_export_that_cannot_be_matched_is_refused_with_the_remedy(shop):
    open_with(shop, "shopify", "razorpay", "adyen", "square", "paypal", serve=False)
    orders, settled = sample("shopify-orders"), "{},o1,2026-09-14 10:15:00,{},Settled,C1,EUR,,5\n"
    for source, text, said in (
            ("stripe", sample("stripe-payout-itemized").replace("payment_intent_id", "other"), '"payment_intent_id"'),
            ("stripe", "id,Type,Source,Amount,Fee,Net,Currency\ntxn_1,charge,ch_1,5,0,5,eur\n", "payout reconciliation"),
            ("stripe", ITEMIZED + "txn_1,,eur,-5,0,novelty,x_1,pi_1,\n", '"novelty" is unknown'),
            ("stripe", ITEMIZED + "txn_1,,eur,5,0,refund_failure,,pi_1,\n", "needs its id"),
            ("stripe", ITEMIZED + "txn_1,,eur,5,0,charge,ch_1,pi_1,\ntxn_2,,usd,5,0,charge,ch_1,pi_1,\n", "cannot be added"),
            ("stripe", ITEMIZED + "txn_1,,eur,-5,0,refund,re_1,pi_1,\ntxn_1,,eur,-6,0,refund,re_1,pi_1,\n", "line 2"),
            ("shopify", "Transaction Date,Type,Order,Payout Status,Amount,Currency\n2026-09-14,refund,#1,paid,-9,EUR\n", "orders export"),
            ("shopify", orders.replace(",Id,", ",Other,"), '"Id"'),
            *(("shopify", orders.replace("7000000001003", mangled), "spreadsheet")
              for mangled in ("7E+12", '"7,00E+12"', "7.000000001e+12", "7000000001003.00", '"7,000,000,001,003"')),
            ("shopify", "Name,Financial Status,Currency,Total,Id\n#1,paid,EUR,5,7000010000000\n", "spreadsheet"),
            ("adyen", ADYEN + "".join(settled.format(f"88151234567890{n}0", "CET") for n in range(3)), "spreadsheet"),
            ("adyen", ADYEN + settled.format("P1", "Mars"), '"Mars" is unknown'), ("adyen", ADYEN + settled.format("P1", "IST"), "--zone"),
            ("adyen", ADYEN + f"P1,o1,,,Settled,C1,EUR,-{'9' * 18},1\n", "too large to add up"),
            ("adyen", ADYEN + settled.format("", "CET"), '"Psp Reference"'),
            ("square", sample("square-transactions"), "--currency"),
            ("square", sample("square-transactions").replace("Payment ID", "Other"), '"Payment ID"'),
            ("square", "Date,Item,Qty,Gross Sales,Transaction ID,Payment ID\n", "transactions export"),
            ("paypal", PAYPAL + "09/20/2026,10:00:00,PDT,Novelty,Completed,EUR,5.00,0,5,A,,\n", '"Novelty" with the status "Completed"'),
            ("paypal", PAYPAL + "09/10/2026,10:00:00,PDT,Website Payment,Completed,EUR,5.00,0,5,A,,\n", "--dates"),
            ("paypal", PAYPAL + "09/20/2026,10:00:00,PDT,Payment Refund,Completed,EUR,-5.00,0,5,A,,\n", '"Reference Txn ID"')):
        message = reconcile(shop, text, "--apply", source=source, expect=2)
        assert said in message, (said, message)
    same(shop.count("events") + shop.count("balance_lines"), 0, "rows")


def test_own_provider_file_adds_to_a_layout_or_brings_its_own(shop):
    own = shop.dir / "own.ini"
    text = """[provider]\nformat = 1\nextends = stripe
        [export itemized]\norder = {payment_metadata[cart]}
        [row itemized.gift]\ntype = charge\nwhen = {description} is gift*\nfact = none
        [export till]\nheader = Ref, Cents\npayment = {Ref}\namount = {Cents} + {Tip}\ncurrency = "EUR"
        [row till.any]\nfact = paid\n"""
    own.write_text(text)
    shop.open(extra=f"[source own]\nprovider = {own}\nsecret = whsec_example\n", serve=False).order("c1")
    book(shop, "own", "created_utc,currency,gross,reporting_category,payment_intent_id,payment_metadata[cart],description\n"
                      ",eur,10,charge,pi_1,c1,\n,eur,10,charge,pi_2,,Gift card\n")
    book(shop, "own", "Ref,Cents,Tip\npi_3,500,50\n", "--amount-unit", "minor")
    same((shop.state("c1"), shop.net()), ("paid", Decimal("15.5")), "the order and the ledger")
    for fault, said in (("[export x]\n", "header"), ("[row y.z]\nfact = paid\n", "[export]"), ("[export x]\nheader = a\nextends = x\n", "above"),
                        ("[export x]\nheader = a\namount = Gross\n", "{column}"), ("[row till.z]\nwhen = {a} > 5\nfact = fee\n", "> 0")):
        own.write_text(text + fault)
        assert said in reconcile(shop, "", source="own", expect=2), fault
