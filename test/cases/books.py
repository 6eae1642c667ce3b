"""Closing the month: the report, the exports, the journal and the console's ledger page."""
import contextlib
import csv
import io
import json
import random
import re
import subprocess
from collections import Counter
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import web
from browser import Browser
from console_steps import ask, read
from ledgerpay import open_shop, state, tell
from rig import ENV, same, tool, wait_until
from scenes import edit_config, new_role
from senders import SECRETS, prepaid, refund, session


def report(shop, *flags):
    return {line.pop("currency"): line for line in map(json.loads, shop.cli("report", "--json", *flags).splitlines())}


def exported(shop, *flags):
    return list(csv.DictReader(io.StringIO(shop.cli("export", *flags))))


def hledger(journal, *command):
    done = subprocess.run([tool("hledger"), "-f", "-", *command], input=journal, capture_output=True, text=True, env={**ENV, "LC_ALL": "C"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def balances(journal):
    rows = csv.DictReader(io.StringIO(hledger(journal, "balance", "--no-total", "--layout=bare", "-O", "csv")))
    return {(row["account"], row["commodity"]): Decimal(row["balance"]) for row in rows if Decimal(row["balance"])}


def _busy_march(shop):
    """With one of everything. The payout leaves nothing at the provider."""
    open_shop(shop, "prepaid")
    shop.order("o1", "100.00")
    shop.sql("INSERT INTO orders VALUES ('priceless', 'pending', NULL, NULL)")
    for sent in (tell("paid", "home", "100.00", order="o1", at="2026-03-02T12:00:00Z", line={"kind": "payment", "fee": "2.00", "payout": "po"}),
                 tell("refund", "home", "20.00", id="r1", at="2026-03-03T12:00:00Z", line={"kind": "refund", "fee": "-0.40", "payout": "po"}),
                 tell("refund", "home", "7.00", id="r2", at="2026-03-04T12:00:00Z"), tell("refund_failed", "home", "7.00", id="r2"),
                 tell("chargeback", "home", "30.00", id="d", line={"kind": "chargeback", "fee": "15.00", "payout": "po"}),
                 tell("chargeback_reversed", "home", "10.00", id="d", at="2026-03-20T12:00:00Z", line={"kind": "chargeback_reversed", "payout": "po"}),
                 tell("paid", "bounced", "9.00"), tell("payment_reversed", "bounced", at="2026-03-12T12:00:00Z"),
                 tell("paid", "abroad", "80.00", currency="USD", line={"kind": "payment", "amount": "73.60", "fee": "2.64", "currency": "EUR", "payout": "po"}),
                 tell("refund", "abroad", "8.00", id="r", currency="USD", line={"kind": "refund", "amount": "7.50", "currency": "EUR", "payout": "po"}),
                 tell("paid", "top-up", "50.00", account="acme", at="2026-03-15T12:00:00Z", line={"kind": "payment", "payout": "po"}),
                 tell("refund", "top-up", "5.00", id="r", at="2026-03-16T12:00:00Z", line={"kind": "refund", "payout": "po"}),
                 tell("paid_somehow", "vague", order="priceless"),
                 state("fee", id="monthly", fee="1.00", payout="po"), state("other", id="reserve", amount="-3.00", payout="po"),
                 state("payout", id="po", amount="147.86", at="2026-03-25T12:00:00Z"),
                 state("payout", id="lost", amount="11.00", at="2026-03-31T12:00:00Z"), state("payout_failed", id="lost", at="2026-04-02T12:00:00Z"),
                 prepaid("balance.topped_up", "acme", topup_id="t", amount="20.00"), prepaid("message.charged", "acme", message_id="m1", amount="0.0075"),
                 prepaid("message.charged", "acme", message_id="m2", amount="1"), prepaid("message.refunded", "acme", message_id="m2")):
        shop.send(sent)


def test_report_and_journal_tell_the_same_story(shop):
    _busy_march(shop)
    march = report(shop, "--month", "2026-03")
    same(march["EUR"], {"payments": "150.00", "refunds": "-25.00", "chargebacks": "-20.00", "fees": "-20.24", "net": "84.76", "payouts": "158.86",
                        "top_ups": "45.00", "credits": "0.00", "debits": "0.00", "unknown_amounts": 0, "unexplained_payouts": 1,
                        "other_shops": "0.00"}, "euros")
    same((march["USD"]["net"], march["USD"]["fees"], march[None]["unknown_amounts"]), ("72.00", "0.00", 1), "dollars, and the unknown")
    same({name: value for name, value in report(shop, "--month", "2026-04")["EUR"].items() if Decimal(value)}, {"payouts": "-11.00"}, "April")
    same([report(shop, "--month", "2026-09")["USD"][name] for name in ("credits", "debits", "net")], ["20.00", "-0.0075", "0.0000"], "prepaid")
    assert re.search(r"2026-03 in UTC.*\n\ncurrency +payments .* top_ups +unknown_amounts", shop.cli("report", "--month", "2026-03"))
    assert "No money moved" in shop.cli("report", "--month", "2026-05")

    journal = shop.cli("export", "journal")
    hledger(shop.cli("export", "journal", "--declare"), "check", "--strict", "ordereddates")
    same(balances(journal), {key: Decimal(value) for key, value in {
        ("assets:bank", "EUR"): "147.86", ("assets:unsorted", "EUR"): "3", ("assets:credits:prepaid", "USD"): "20",
        ("income:sales", "EUR"): "-100", ("income:sales", "USD"): "-80", ("income:refunds", "EUR"): "20", ("income:refunds", "USD"): "8",
        ("income:usage", "USD"): "-0.0075", ("expenses:chargebacks", "EUR"): "20", ("expenses:fees", "EUR"): "20.24",
        ("liabilities:prepaid", "EUR"): "-45", ("liabilities:prepaid", "USD"): "-19.9925"}.items()}, "the accounts")
    assert "payment priceless of an unknown amount" in hledger(journal, "print", "--pending")
    months = "".join(shop.cli("export", "journal", "--month", f"2026-0{month}") for month in (3, 4, 9))
    same(hledger(months, "print"), hledger(journal, "print"), "the months, joined")

    same([(row["payout_id"], row["unexplained"], row["state"]) for row in exported(shop, "payouts", "--month", "2026-03")],
         [("po", "-3.00", "unexplained"), ("lost", "11.00", "failed")], "payouts")
    same(sum(Decimal(row["amount"]) for row in exported(shop, "fees")), Decimal("-20.24"), "fees")
    same(sorted(exported(shop, "ledger", "--by", "occurred"), key=lambda row: int(row["id"])), exported(shop, "ledger"), "the ledger, either way")
    assert "fee charged -2.00 EUR: for payment home" in shop.cli("show", "o1")
    shown = shop.cli("show", "po")
    assert "movement reserve is no payment, refund or fee" in shown and "sum payment 223.60 EUR: 3 in the ledger" in shown, shown
    shop.cli("audit")


def test_months_follow_the_clocks_of_the_zone(shop):
    """Havana's clocks show 00:30 twice on 1 November 2026, and CET is a zone as well as an offset."""
    open_shop(shop)
    dice = random.Random(18)
    times = [datetime(2026, month, 1, tzinfo=timezone.utc) + timedelta(minutes=15 * dice.randint(-56, 56)) for month in (4, 11) for _ in range(30)]
    times += [datetime.fromisoformat(text) for text in ("2026-11-01T04:00Z", "2026-11-01T03:59:59Z", "2026-03-31T22:00Z", "2026-03-31T21:59:59Z")]
    shop.send_together([tell("paid", f"p{n}", "1", at=at.isoformat()) for n, at in enumerate(times)])
    for zone in ("America/Havana", "CET", "Asia/Kathmandu", "Australia/Lord_Howe", "Etc/GMT+5"):
        wanted = Counter(f"{at.astimezone(ZoneInfo(zone)):%Y-%m}" for at in times)
        same({month: int(report(shop, "--month", month, "--zone", zone)["EUR"]["net"]) for month in wanted}, wanted, zone)
    local = sorted(at.astimezone(ZoneInfo("CET")).isoformat() for at in times)
    edit_config(shop, "[source own]", "[books]\nzone = cet\n[source own]")
    same([row["occurred_at"] for row in exported(shop, "ledger", "--by", "occurred", "--from", "2026-04-01", "--to", "2026-05-01")],
         [at for at in local if at.startswith("2026-04")], "April, in the configured zone")
    same(exported(shop, "ledger", "--by", "occurred", "--from", "2026-03-31T21:59:59Z", "--to", "2026-04-01 00:00")[0]["occurred_at"],
         "2026-03-31T23:59:59+02:00", "a time with a zone of its own")
    same(re.findall(r"^\d{4}-\d\d-\d\d", shop.cli("export", "journal"), re.M), [at[:10] for at in local], "the journal's days")
    same(exported(shop, "ledger", "--by", "booked", "--month", "2026-04"), [], "by when it was booked")


def test_a_mistaken_period_is_refused(shop):
    open_shop(shop, serve=False)
    for flags, complaint in (("report --month 2026-13", "2026-13 is not a month"), ("report --month 2026-1", "such as 2026-01"),
                             ("report --month 1767225", "not a month"), ("report --zone UTC+2", "UTC+2 is not the name"),
                             ("report --zone Mars/Olympus", "Mars/Olympus"), ("report --zone EEST", "EEST"), ("report --zone ../UTC", "time zone"),
                             ("report --month 2026-01 --to 2026-02-01", "not both"), ("export ledger --from 2026-02-30", "--from takes a time"),
                             ("export ledger --from 2026-02-01 --to 2026-01-01", "ends before it begins"), ("export ledger --by paid", "occurred or booked"),
                             ("export journal --by booked", "does not go with journal"), ("export journal --json", "does not go with journal"),
                             ("export fees --declare", "does not go with fees"),
                             ("export fees --account a", "does not go with fees"), ("export fees --json --excel", "neither")):
        said = shop.cli(*flags.split(), expect=2)
        assert complaint in said and said.count("\n") == 1, (flags, said)
    for query, complaint in (("from=2026-02-01&to=2026-01-31", "ends before it begins"), ("from=31.1.2026", "is not a day such as"),
                             ("month=January", "January is not a month"), ("month=2026-01&zone=%3Cb%3E", "<b> is not the name of a time zone")):
        for page in ("ledger", "ledger.csv", "ledger.journal"):
            status, body = ask(shop, f"page={page}&{query}")
            assert status == 400 and complaint in read(shop, f"page={page}&{query}") and "<b>" not in body and "No entries" not in body, (page, query)
    same([ask(shop, f"page=ledger&{query}")[0] for query in ("month=9999-12", "month=1970-01", "from=1970-01-01&to=9999-12-31", "list=x")],
         [200, 200, 200, 400], "the ends of time")


def test_others_text_stays_text(shop):
    open_shop(shop)
    orders = ["a\n2026-01-01 forged\n    assets:bank  9 EUR\n    income", "x ; date:2020-01-01, [2020-01-01] | y", "заказ 50%", "007", "1234567890123456",
              "=1+1", "3-4", "1001"]
    for n, order in enumerate(orders):
        shop.order(order, "1.500", "KWD")
        shop.send(tell("paid", f"p{n}", "1.500", order=order, currency="KWD"))
    shop.send(tell("paid", "coin", "0.00000001", currency="T2X"))
    journal = shop.cli("export", "journal")
    same(balances(journal), {("assets:providers:ledgerpay", "KWD"): 12, ("income:sales", "KWD"): -12,
                             ("assets:providers:ledgerpay", "T2X"): Decimal("1e-8"), ("income:sales", "T2X"): Decimal("-1e-8")}, "the accounts")
    hledger(shop.cli("export", "journal", "--declare"), "check", "--strict")
    assert "12,000 KWD" in hledger("commodity 1.000,000 KWD\n" + journal, "balance", "assets"), "within books that write a decimal comma"
    same((hledger(journal, "tags").split(), sorted(map(unquote, hledger(journal, "tags", "order", "--values").split()))),
         (["order", "payment"], sorted(orders)), "tags")

    for flag, separator, amount in (("--excel", ",", "1.500"), ("--decimal-comma", ";", "1,500")):
        text = shop.cli("export", "ledger", flag, "--zone", "Asia/Tokyo")
        rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff")), delimiter=separator))
        same((text[:3], rows[0]["amount"], rows[0]["occurred_at"]), ("\ufeffid", amount, "2026-03-10 21:00:00"), flag)
        same([row["order_id"] for row in rows[:-1]], [*orders[:3], *("'" + order for order in orders[3:7]), "1001"], "ids")


def test_a_month_is_found_without_reading_the_rest(shop):
    """Each entry is booked an hour after the last. Every 100th is a month late, and every 101st is dated a week ahead."""
    def month():
        return shop.sql("SELECT count(*), sum(id) FROM paidonce.ledger_moved('2020-03-01Z', '2020-04-01Z')")

    open_shop(shop, serve=False)
    shop.sql("""INSERT INTO paidonce.ledger_entries (booked_at, occurred_at, source, scope, event_id, kind, subject, operation, amount, currency, amount_basis)
                SELECT at, at - interval '24 hours' * CASE 0 WHEN n % 100 THEN 30 WHEN n % 101 THEN -7 ELSE n % 3 - 1 END, 's', 's', n, 'payment', n, 'paid',
                       1, 'EUR', 'reported'
                FROM generate_series(1, 60000) n, LATERAL (SELECT timestamptz '2026-01-01Z' - (60000 - n) * interval '1 hour') _ (at); ANALYZE""")
    wanted = shop.sql("SELECT count(*), sum(id) FROM paidonce.ledger_entries WHERE occurred_at >= '2020-03-01Z' AND occurred_at < '2020-04-01Z'")
    same(month(), wanted, "before the poller has run")
    shop.sql("SELECT paidonce.ledger_collect('2020-03-15Z')")
    same(month(), wanted, "while it is half way through")
    shop.poll()
    same((month(), report(shop, "--month", "2020-03")["EUR"]["net"]), (wanted, wanted.split("|")[0]), "afterwards")
    touched = shop.sql("""ANALYZE; BEGIN; SELECT FROM paidonce.ledger_moved('2020-03-01Z', '2020-04-01Z') OFFSET 9999;
                          SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'ledger_entries'""")
    assert int(touched) < 2000, touched
    same(shop.sql("SELECT count(*) FROM paidonce.audit_books()"), "0", "violations")
    same(shop.sql("DELETE FROM paidonce.stray_entries WHERE entry_id = 100; SELECT violation FROM paidonce.audit_books()"), "entry_not_in_its_month", "a loss")


def test_money_that_came_back_is_not_money_in(shop):
    open_shop(shop)
    for fact, amount, name in (("paid", "10.00", "p"), ("refund", "4.00", "r"), ("refund_failed", "4.00", "r"), ("chargeback", "3.00", "d"),
                               ("chargeback_reversed", "2.00", "d")):
        shop.send(tell(fact, "p", amount, id=name, at=datetime.now(timezone.utc).isoformat()))
    assert "EUR 10.00 -1.00 9.00" in read(shop, "")


def test_owner_closes_the_month_in_a_browser(shop):
    _busy_march(shop)
    role = new_role(shop, "owner")
    shop.cli("grant", "console", role)
    (shop.dir / "console.ini").write_text(f"[database]\nurl = {shop.postgres.url(shop.database, role)}\n[books]\nzone = Europe/Helsinki\n")
    subprocess.run([tool("htpasswd"), "-ci", shop.dir / "console.htpasswd", "owner"], input=b"example", check=True, capture_output=True)
    web.install(shop, "paidonce-console.fcgi")
    with web.lighttpd(shop, web.shipped(shop, "servers/console-lighttpd.conf")), contextlib.closing(Browser(shop)) as browser:
        browser.open(f"http://owner:example@127.0.0.1:{shop.port}/console?page=ledger&month=2026-04")
        browser.click("//a[@rel='prev']")
        browser.await_text("Ledger for March 2026")
        same(browser.value("[...document.querySelectorAll('.totals .sum')].map(row => row.innerText)"), ["Net\t84.76", "Net\t72.00"], "totals")
        bars = browser.value("[...document.querySelectorAll('.totals:first-of-type rect')]"
                             ".map(bar => [bar.textContent, bar.getBBox().y, bar.getBBox().height])")
        bars = {title: (y, height) for title, y, height in bars}
        (top, paid), (axis, refunded) = bars["2026-03-02: payments 100.00 EUR"], bars["2026-03-03: refunds -20.00 EUR"]
        assert top + paid == axis and abs(paid / refunded - 5) < 0.1, bars
        browser.click("//button[.='Download CSV']")
        browser.click("//button[.='Download journal']")
        browser.click("//a[.='Fees']")
        browser.await_text("monthly")
        browser.click("//option[@value='comma']")
        browser.click("//button[.='Download CSV']")
        browser.click("//a[.='Payouts that do not add up']")
        browser.await_text("150.86")
        browser.click("//a[.='po']")
        browser.await_text("movement reserve is no payment")
        browser.emulate(360, 700)
        for name in ("ledger", "fees", "payouts"):
            browser.open(f"http://127.0.0.1:{shop.port}/console?page=ledger&month=2026-03&list={name}")
            assert browser.value("document.documentElement.scrollWidth <= innerWidth"), f"{name} on a phone"
        for name, flags in (("ledger-2026-03.csv", "ledger --by occurred --excel"), ("journal-2026-03.journal", "journal"),
                            ("fees-2026-03.csv", "fees --decimal-comma")):
            wait_until((shop.dir / name).exists, name)
            same((shop.dir / name).read_bytes().decode(), shop.cli("export", *flags.split(), "--month", "2026-03", "--zone", "Europe/Helsinki"), name)


def test_long_lists_of_fees_page(shop):
    open_shop(shop).send_together([state("fee", id=f"f{n}", fee="1", at=f"2026-0{1 + n % 5}-10T12:00:00Z") for n in range(120)])
    query, seen = "page=ledger&from=2026-01-01&list=fees", []
    while query:
        body = ask(shop, query)[1]
        seen += re.findall(r"<code>f(\d+)", body)
        query = "".join(re.findall(r'class="button more" href="\?([^"]*)', body)).replace("&amp;", "&")
    same(sorted(map(int, seen)), list(range(120)), "fees over all pages")
    assert "2026-05: fees -24 EUR" in body, "a bar for each month"


def test_books_agree_on_the_month_the_zone_and_whose_money_it_is(shop):
    shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\norder_prefix = shop-\n[books]\nzone = America/Lima").order("1")
    shop.order("2")
    shop.send_together([session("pi_1", "shop-1"), session("pi_2", "other-1", 90000), refund("pi_2", "a", 10000)])
    shop.cli("record", "manual", "paid", "--payment", "B1", "--order", "2", "--amount", "10", "--currency", "EUR", "--at", "2026-09-01", "--reason", "x")
    report = json.loads(shop.cli("report", "--month", "2026-09", "--json"))
    rows = [json.loads(line) for line in shop.cli("export", "ledger", "--month", "2026-09", "--json").splitlines()]
    same([report[name] for name in ("payments", "refunds", "net", "other_shops")], ["20.00", "0.00", "20.00", "800.00"], "the report")
    same([sum(float(row["amount"]) for row in rows if row["is_other_shops"] == other) for other in (False, True)], [20, 800], "the export")
    same([shop.cli("export", "journal").count(account) for account in ("income:", "liabilities:other-shops")], [2, 2], "the journal")
