"""Exports whose rows do not say plainly what they are, or whose payment they belong to."""
from export_steps import PAYPAL, book, books, net_by_payment, open_with
from api_steps import account, deliver
import apis
from peers import peer
from rig import same
from scenes import reconcile
from senders import SECRETS, charge, intent

DEFAULT = "id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Converted Amount,Converted Currency,Fee,Refunded date (UTC),Status\n"
MOLLIE = {"en": "Date,Payment method,Currency,Amount,Status,ID,Description,Settlement currency,Settlement amount,Settlement reference,Amount refunded",
          "nl": "Datum,Betaalmethode,Valuta,Bedrag,Status,ID,Omschrijving,Uitbetalingsvaluta,Uitbetalingsbedrag,Uitbetalingsreferentie,Teruggestort bedrag"}


def charge_row(name, refunded="0.00", refunded_at=""):
    return f"{name},2026-09-21 14:13:20,10.00,{refunded},eur,true,10.00,eur,0.40,{refunded_at},Paid\n"


def test_stripes_default_columns_book_only_under_the_intent(shop):
    shop.open("stripe")
    for n in (1, 2, 3):
        shop.order(f"o{n}")
    shop.send(intent("pi_1", "o1", latest_charge="ch_1"))
    shop.send(intent("pi_3", "o3"))  # which names no charge
    text = DEFAULT + charge_row("ch_1", "3.00", "2026-10-05 09:00:00") + charge_row("ch_pi_2") + charge_row("ch_pi_3")
    said = reconcile(shop, text, "--apply", source="stripe", expect=1)
    same([line.split(":")[0] for line in said.splitlines()[:-1]], ["unmatched ch_pi_2", "unmatched ch_pi_3", "refund_missing_here pi_1"], "differences")
    assert "PaymentIntent ID" in said
    same(books(shop, 2), ({"pi_1": "7 EUR", "pi_3": "10 EUR"}, "-0.4 EUR"), "the books")
    same(shop.sql("SELECT paidonce.utc(occurred_at) FROM paidonce.ledger WHERE kind = 'refund'"), "2026-10-05T09:00:00Z", "the refund's time")
    shop.sql("UPDATE paidonce.event_log SET received_at = received_at - interval '1 hour';"
             "UPDATE paidonce.marks SET at = '-infinity' WHERE name = 'aliases'; SELECT paidonce.aliases_collect()")
    for n in (2, 3):
        shop.send(charge(f"pi_{n}", f"o{n}"))
    book(shop, "stripe", text)
    same(books(shop, 2), ({"pi_1": "7 EUR", "pi_2": "10 EUR", "pi_3": "10 EUR"}, "-1.2 EUR"), "the books after the webhooks")
    book(shop, "stripe", "id,Type,Source,Amount,Fee,Net,Currency,Created (UTC)\ntxn_1,charge,ch_pi_2,10.00,0.40,9.60,eur,2026-09-21 14:13\n"
                         "txn_2,refund,ch_pi_2,-1.00,0,-1.00,eur,2026-09-22 10:00\ntxn_3,stripe_fee,,-2.00,0,-2.00,eur,2026-09-23 10:00\n")
    same(books(shop, 2), ({"pi_1": "7 EUR", "pi_2": "9 EUR", "pi_3": "10 EUR"}, "-3.2 EUR"), "the books after the balance history")


def test_stripes_disputed_row_fulfils_nothing(shop):
    shop.open("stripe")
    rows = {"known": "Disputed,lost", "lost": "Paid,lost", "open": "Disputed,", "plain": "Paid,", "won": "Disputed,won"}
    for order in rows:
        shop.order(order)
    shop.send(intent("pi_known", "known"))
    text = "PaymentIntent ID,Amount,Currency,order_id (metadata),Status,Dispute Status\n" + "".join(f"pi_{o},10.00,eur,{o},{row}\n" for o, row in rows.items())
    said = reconcile(shop, text, "--apply", source="stripe", expect=1)
    same([line.split(":")[0] for line in said.splitlines() if "is disputed" in line], ["unmatched pi_lost", "unmatched pi_open"], "differences")
    same(shop.sql("SELECT id FROM orders WHERE state = 'paid' ORDER BY 1").split(), ["known", "plain", "won"], "paid orders")


def test_stripes_api_tells_a_charges_intent(shop):
    charges = {"/v1/charges/ch_1": {"id": "ch_1", "payment_intent": "pi_1", "livemode": True, "metadata": {"order_id": "o1"}},
               "/v1/charges/ch_old": {"id": "ch_old", "payment_intent": None, "livemode": True, "metadata": {}}}
    text = DEFAULT + charge_row("ch_1") + charge_row("ch_old") + charge_row("ch_elsewhere")
    with peer(lambda call: (200, charges[call.path]) if call.path in charges else 404) as api:
        shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\napi_key = rk_live_example\napi_url = {api.url}\n").order("o1")
        assert "missing_here pi_1" in reconcile(shop, text, source="stripe", expect=1)
        same(shop.count("events"), 0, "events after the dry run")
        assert "unmatched ch_elsewhere" in reconcile(shop, text, "--apply", source="stripe", expect=1)
    same(shop.state("o1"), "paid", "the order")
    shop.send(intent("pi_1", "o1"))
    same((net_by_payment(shop), shop.count("outbox", "topic = 'order.paid'")), ({"pi_1": "10 EUR", "ch_old": "10 EUR"}, 1), "the ledger and jobs")


def test_mollies_export_in_english_and_dutch(shop):
    api = apis.Mollie()
    rows = ("\n2026-09-14 10:00:00,ideal,EUR,50.00,paidout,tr_a,Order 1,EUR,50.00,1.2609.01,0.00"
            "\n2026-09-15 10:00:00,creditcard,USD,20.00,refunded,tr_b,Order 2,EUR,18.00,1.2609.01,5.00"
            "\n2026-09-15 11:00:00,ideal,EUR,9.00,expired,tr_c,Order 3,,,,"
            "\n2026-09-16 10:00:00,refund,USD,-5.00,refunded,re_b,Order 2,EUR,-4.50,1.2609.01,"
            "\n2026-09-17 10:00:00,refund,EUR,-4.00,,re_known,Order 4,EUR,-4.00,1.2609.01,"
            "\n2026-08-31 23:59:59,,EUR,-2.88,,,Withheld fees MOL-NL-R2026.0001,EUR,-2.88,1.2609.01,"
            "\n2026-08-31 23:59:59,rollingreserve,EUR,-11.00,,,Withheld of Credit card rolling reserve,EUR,-11.00,1.2609.01,\n")
    with account(shop, "mollie", api):
        deliver(shop, "mollie", [api.pay("tr_known", "o1", apis.ago(1)), api.refund("tr_known", "re_known", 400, apis.ago(0.5))])
    for header in MOLLIE.values():
        said = reconcile(shop, header + rows, "--apply", source="mollie", expect=1)
        same([line.split(":")[0] for line in said.splitlines() if line.startswith("unmatched")], ["unmatched re_b"], "what is left")
        same(books(shop), ({"tr_a": "50 EUR", "tr_b": "15 USD", "tr_known": "6 EUR"}, "-2.88 EUR", [], "2026-09-14T08:00:00Z"), "the books")


def test_paypal_sale_that_has_gone_back_is_booked_only_beside_that_row(shop):
    open_with(shop, "paypal", serve=False).order("o1")
    sale = "09/20/2026,10:00:00,PDT,Website Payment,Refunded,EUR,10.00,0,,A,,o1\n"
    assert "unmatched A" in reconcile(shop, PAYPAL + sale, "--apply", source="paypal", expect=1)
    same((shop.state("o1"), shop.count("ledger")), ("pending", 0), "without the refund")
    book(shop, "paypal", PAYPAL + sale + "10/02/2026,10:00:00,PDT,Payment Refund,Completed,EUR,-10.00,0,,R,A,o1\n")
    same((shop.net(), shop.count("ledger"), shop.count("outbox", "topic = 'order.paid' AND state = 'pending'")), (0, 2, 0), "with it")


def test_paypal_sale_is_one_of_a_listed_type(shop):
    open_with(shop, "paypal", serve=False)
    row = "09/20/2026,10:00:00,PDT,{},Completed,USD,10.00,{},,{},,\n".format
    book(shop, "paypal", PAYPAL + row("Donation Payment", "0.00", "A") + row("Non Reference Credit Payment", "0.00", "B"))
    for fee in ("0.00", "-0.50"):
        assert "--paid" in reconcile(shop, PAYPAL + row("Novel Payment", fee, "C"), "--apply", source="paypal", expect=2)
    book(shop, "paypal", PAYPAL + row("Novel Payment", "-0.50", "C"), "--paid", "Novel Payment", "--from", "2026-10-01")
    french = "Date,Heure,Fuseau horaire,Type,État,Devise,Avant commission,Commission,Numéro de transaction,Ville,État\n"
    purchase = ("14/09/2026,09:10:00,CEST,Paiement par PayPal Option+,Terminé,EUR,-18,0,D,,\n"
                "14/09/2026,09:10:00,CEST,Virement par carte bancaire standard,Terminé,EUR,18,0,E,,\n")
    sale = "15/09/2026,09:10:00,CEST,Paiement sur site marchand,Terminé,EUR,45,-1,F,Lyon,Rhône\n"
    book(shop, "paypal", french + purchase + french + sale)
    same(net_by_payment(shop), {"A": "10 USD", "C": "10 USD", "F": "45 EUR"}, "the ledger")
