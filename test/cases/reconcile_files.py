"""Reconciliation from a provider's export."""
from decimal import Decimal

from rig import same
from scenes import reconcile
from senders import charge, intent, qvard, refund, session

HEAD = "id,status,amount,currency,date\n"
STRIPE = "id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Status,PaymentIntent ID,order_id (metadata)\n"


def differences(report):
    return sorted(line.split(":")[0] for line in report.splitlines()[:-1])


def test_missed_payment_is_found_and_booked_once(shop):
    shop.open("qvard")
    for order in ("o1", "o2", "o3"):
        shop.order(order)
    shop.send(qvard("o1"))
    export = "id,status,amount,currency\no1,completed,10.00,EUR\no2,completed,10.00,EUR\no3,wait,10.00,EUR\n"
    same((differences(reconcile(shop, export)), shop.state("o2")), (["missing_here o2"], "pending"), "a dry run")
    reconcile(shop, export, "--apply", expect=0)
    shop.send(qvard("o2"))
    same((shop.state("o2"), shop.state("o3"), shop.count("ledger"), shop.fulfilments("o2")), ("paid", "pending", 2, 1), "rows")
    reconcile(shop, export, expect=0)


def test_each_kind_of_difference_is_named(shop):
    shop.open("stripe")
    for n in range(1, 7):
        shop.order(f"o{n}", "1000.00" if n == 2 else "10.00", state="paid" if n == 6 else "pending")
    shop.send_together([intent(f"pi_{n}", f"o{n}") for n in (1, 3, 4, 5)])
    export = STRIPE + """ch_1,2026-09-21 14:13:20,10.00,0.00,eur,true,Paid,pi_1,o1
ch_2a,2026-09-20 10:00:00,"1,000.00",0.00,eur,false,Failed,pi_2,o2
ch_2b,2026-09-20 10:01:00,"1,000.00",0.00,eur,true,Paid,pi_2,o2
ch_3,2026-09-22 09:00:00,12.00,0.00,eur,true,Paid,pi_3,o3
ch_4,2026-09-22 09:00:00,10.00,10.00,eur,true,Paid,pi_4,o4
,2026-09-22 09:00:00,5.00,0.00,eur,,requires_payment_method,pi_9,
"""
    stubborn = ["amount_differs pi_3", "missing_there pi_5", "order_without_payment o6"]
    same(differences(reconcile(shop, export, source="stripe")), sorted(stubborn + ["missing_here pi_2", "refund_missing_here pi_4"]), "dry run")
    same(shop.count("events"), 4, "events after the dry run")
    reconcile(shop, export, "--apply", source="stripe")
    same(differences(reconcile(shop, export, "--apply", source="stripe")), stubborn, "what is left")
    same(differences(reconcile(shop, export, "--skip-orders", "--from", "2026-09-22", source="stripe")), stubborn[:1], "narrowed")
    same([shop.send(session("pi_2", "o2", 100000)), shop.send(charge("pi_4", kind="refunded", refunded=1000))], ["no_change"] * 2, "late webhooks")
    same((shop.state("o2"), shop.state("o4"), shop.net()), ("paid", "refunded", 1030), "orders and money")
    shop.cli("audit")


def test_payment_that_was_refunded_meanwhile_fulfils_nothing(shop):
    shop.open("stripe").order("o1")
    reconcile(shop, STRIPE + "ch_1,2026-09-21 14:13,10.00,10.00,eur,true,Refunded,pi_1,o1\n", "--apply", source="stripe", expect=0)
    shop.poll()
    same((shop.state("o1"), shop.net(), [job["topic"] for job in shop.jobs()]), ("refunded", 0, ["payment.refunded"]), "the end")


def test_file_from_before_a_refund_failed_does_not_book_it_again(shop):
    shop.open("stripe").order("o1")
    for hook in (intent("pi_1", "o1"), charge("pi_1", "o1", kind="refunded", refunded=300), refund("pi_1", "a", 300, "failed", "failed")):
        shop.send(hook)
    for _ in range(2):
        report = reconcile(shop, STRIPE + "ch_1,2026-09-21 14:13,10.00,3.00,eur,true,Paid,pi_1,o1\n", "--apply", source="stripe")
        same((differences(report), shop.net()), (["refund_missing_here pi_1"], 10), "what is left, and the ledger")


def test_stripe_export_without_the_intent_is_refused(shop):
    shop.open("stripe").order("o1")
    assert "PaymentIntent ID" in reconcile(shop, "id,Status,Amount,Currency\nch_1,Paid,10.00,eur\n", "--apply", source="stripe", expect=2)
    same(shop.count("events"), 0, "events")


def test_saved_any_way_it_reads_the_same(shop):
    shop.open("qvard")
    rows = "é1,completed,1234.50,EUR,2026-01-05 14:30\no2,completed,2000,EUR,2026-01-20 09:00\n"
    for saved, *flags in (
            [HEAD + rows], ["\ufeff" + (HEAD + rows).replace("\n", "\r\n")], [(HEAD + rows).replace("\n", "\r").rstrip()],
            [(HEAD + rows).replace(",", "\t").upper().replace("É", "é").replace("O2", "o2")],
            ['The 5" report, January\nsep=,\n\n' + HEAD + ",,,,\n" + rows + "\n" + HEAD + rows + "Total,,3234.50,,\n"],
            ['\ufeffÖdemeler\r\n\r\nID;Status ;Amount;Currency;Date\r\né1;Completed;"1.234,50";eur;2026-01-05 14:30\r\n'
             'o2;Completed;2000;eur;2026-01-20 09:00\r\n;;;;\r\n'],
            ['"Date";" ID ";Status;Amount;Currency;Note\n05.01.2026 14:30;é1 ;Paid;1.234,50 €;eur;"a\nb"\n20.01.26 9:00;o2;paid;2.000;eur\n'],
            [HEAD + 'é1,paid,"$1,234.50",EUR,1/5/2026 2:30 PM\no2,paid,"2,000",EUR,1/20/2026 9:00 AM\n'],
            [HEAD + 'é1,paid,"1\u202f234,50",EUR,05/01/2026 14:30\no2,paid,2\'000,EUR,"Jan 20, 2026 09:00"\n', "--dates", "dmy"],
            [HEAD + "é1,paid,1234.50,EUR,2026-01-05 09:30 GMT-5\no2,paid,2000,EUR,1768899600\n"],
            ["id,amount,currency,date\né1,1234.50,EUR,2026-01-05 16:30 UTC+2\no2,2000,EUR,1768899600000\n", "--status-column", "none"],
            [(HEAD + rows).encode("cp1252"), "--encoding", "windows-1252"], [(HEAD + rows).encode("utf-16"), "--encoding", "UTF-16"],
            ["Ref,State,Cents,When\né1,ok,123450,2026-01-05T15:30:00+01:00\no2,ok,200000,20 Jan 2026 09:00 UTC\no3,nope,1,\n",
             *"--id-column ref --status-column state --amount-column cents --date-column when".split(),
             *"--amount-unit minor --currency eur --paid ok --unpaid nope".split()]):
        reconcile(shop, saved, "--apply", *flags, expect=0)
        booked = [row.split("|") for row in shop.sql("SELECT payment_id, amount, currency, paidonce.utc(occurred_at) FROM paidonce.ledger ORDER BY 2").split()]
        same([(a, Decimal(b), c, d) for a, b, c, d in booked],
             [("é1", Decimal("1234.5"), "EUR", "2026-01-05T14:30:00Z"), ("o2", 2000, "EUR", "2026-01-20T09:00:00Z")], repr(saved[:70]))
        shop.sql("DROP SCHEMA paidonce CASCADE")
        shop.cli("migrate")


def test_doubtful_file_is_refused_whole_with_line_and_cause(shop):
    shop.open("qvard").order("o1")
    good = HEAD + "o1,completed,10,EUR,2026-01-05\n\n"
    for row, said in (("o2,completed,1.234,EUR,", "--decimal"), ("o2,completed,5,EUR,01/02/2026", "--dates"), ("o2,completed,5,EUR,31.04.2026", "not a date"),
                      ("o2,completed,10,50,EUR,2026-01-05", "more cells"), ("o2,odd,5,EUR,", "--paid"), ("o2,completed,-5,EUR,", "without a sign"),
                      ("o2,completed,#DIV/0!,EUR,", "not an amount"), ("o2,completed,5k,EUR,", "not an amount"), ("o2,completed,1.2E+03,EUR,", "rounded"),
                      ("o2,completed,JPY 5,EUR,", "not in EUR"), ("'o2,completed,5,EUR,", "mark for text"),
                      ("o2,Partially refunded,5,EUR,", "--refunded-column"),
                      ("o2,,5,EUR,", "has no status"), (f"o2,completed,{'0' * 300}5,EUR,", "not an amount"),
                      ("o2,completed,1.2.3,EUR,", "not an amount"), ("o2,completed,1e3,EUR,", "not an amount"), ("o2,completed", "no amount"),
                      ("o2,completed,5,€,", "currency"), (",completed,5,EUR,", "no id"), ("1.23457E+15,completed,5,EUR,", "rounded"),
                      ('"o2,completed,5,EUR,\no3,completed,5,EUR,', "quote"), ("o1,completed,11,EUR,", "line 2"), ("o2,comp", "unknown"),
                      ("o\udce9,completed,5,EUR,", "--encoding"), ("\udcf6\udc8f\udc96\udca1,completed,5,EUR,", "--encoding"),
                      ("x" * 300 + ",completed,5,EUR,", "255 bytes")):
        message = reconcile(shop, (good + row).encode(errors="surrogateescape"), "--apply", expect=2)
        assert "line 4" in message and said in message, message
    for text, said in (("", "header"), ("a,b\n1,2\n", "--id-column"), ("id,status,Status\n", "two columns"), ("id,amount\n", "--status-column"),
                       ("id,status,mode\no1,paid,Test\n", "other mode"),
                       (HEAD + 'o1,paid,1.50,EUR,\no2,paid,"1,50",EUR,', "decimal mark"), (good.encode("utf-16-le"), "--encoding")):
        assert said in reconcile(shop, text, "--apply", expect=2), text
    same(shop.count("events"), 0, "events")


def test_file_without_amounts_books_at_the_orders_total(shop):
    shop.open("qvard").order("o1", "19.99")
    reconcile(shop, "id,status\no1,completed\n", "--apply", expect=0)
    same((shop.send(qvard("o1")), shop.net()), ("no_change", Decimal("19.99")), "the late webhook, and the ledger")
