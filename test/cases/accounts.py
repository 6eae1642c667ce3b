"""Prepaid accounts: thresholds, corrections, statements and exports."""
import csv
import io
import json
import re
import subprocess
from decimal import Decimal

from rig import BUILD, ROOT, same
from scenes import balance, reasons, recorder
from senders import SECRETS, charged, prepaid, qvard, top_up

LOW = "[accounts]\nlow_balance = 5.00 USD\n"


def _credit(account, name, amount):
    return prepaid("balance.topped_up", account, topup_id=name, amount=amount)


def test_low_fires_once_per_crossing(shop):
    shop.open("prepaid", extra=LOW).send(top_up("acme", "6"))
    for n, (amount, fired) in enumerate((("1", 0), ("0.0001", 1), ("9", 1))):
        shop.send(charged("acme", f"m{n}", amount))
        same(shop.count("outbox"), fired, f"jobs after a debit of {amount}")
    shop.send(_credit("acme", "small", "1"))
    shop.send(charged("acme", "m3", "1"))
    shop.send(_credit("acme", "large", "20"))
    shop.send(prepaid("message.refunded", "acme", message_id="m4"))
    shop.send(charged("acme", "m4", "19"))  # reversed before it came, so the balance never dips
    shop.send(charged("acme", "m5", "15"))
    shop.poll()
    same(sorted((job["topic"], job["account"], job["amount"], job["threshold"]) for job in shop.jobs()),
         [("account.low", "acme", "0.9999", "5.00"), ("account.low", "acme", "4.9999", "5.00")], "jobs")


def test_low_is_exact_under_concurrent_debits(shop):
    shop.open("prepaid", extra=LOW, serve=False).start_pool(8)
    shop.start_lighttpd()
    for crossing in range(1, 4):
        shop.send(_credit("acme", f"t{crossing}", "7" if crossing == 1 else "3"))
        shop.send_together([charged("acme", f"m{crossing}-{n}", "0.02") for n in range(150)])
        same((balance(shop, "acme"), shop.count("outbox")), (4, crossing), "balance and jobs")
    same(shop.count("outbox", "amount = 4.98"), 3, "jobs that saw the very debit that crossed")
    shop.cli("audit")


def test_balance_that_starts_below_the_threshold_is_reported_when_it_runs_out(shop):
    shop.open("prepaid", extra=LOW)
    for fill in (1, 2):
        shop.send(_credit("acme", f"t{fill}", "3" if fill == 1 else "5"))
        shop.send_together([charged("acme", f"m{fill}-{n}", "0.10") for n in range(50)])
        same((balance(shop, "acme"), shop.count("outbox"), shop.count("outbox", "amount = 0"), reasons(shop)), (-2, fill, fill, []), "result")


def test_overdrawn_account_is_an_item_where_no_handler_is_told(shop):
    shop.open("prepaid", handler=recorder(shop, "h", "message.received"), extra=LOW)
    for n, (amount, expected) in enumerate((("3", []), ("-3", []), ("-0.0001", ["overdrawn"]), ("1", []), ("-2", ["overdrawn"]))):
        shop.send(charged("acme", f"m{n}", amount[1:]) if amount[0] == "-" else _credit("acme", f"t{n}", amount))
        same(reasons(shop), expected, f"items after {amount}")
    assert "account acme is overdrawn in USD" in shop.cli("attention")
    shop.cli("resolve", shop.sql("SELECT id FROM paidonce.attention"), "--reason", "on credit")
    shop.send(_credit("acme", "too little", "0.50"))
    shop.send(charged("acme", "more", "1"))
    same(reasons(shop), [], "once resolved")


def test_changed_threshold_holds_from_the_next_pass(shop):
    shop.open("prepaid").send(top_up("acme"))
    shop.send(charged("acme", "m1", "1"))
    shop.config.write_text(shop.config.read_text() + LOW)
    shop.poll()
    shop.send(charged("acme", "m2", "15"))
    same(shop.count("outbox", "topic = 'account.low'"), 1, "jobs")


def test_currencies_and_tiny_amounts_stay_apart_and_exact(shop):
    shop.open("prepaid")
    euros = top_up("acme", "0.000000000000000001")
    euros.body = euros.body.replace(b"USD", b"eur")
    tiny = charged("acme", "m1", 4242)
    tiny.body = tiny.body.replace(b"4242", b"1e-7")
    shop.send_together([euros, tiny])
    same([json.loads(line) for line in shop.cli("balance", "acme", "--json").splitlines()],
         [{"account": "acme", "balance": "0.000000000000000001", "currency": "EUR"},
          {"account": "acme", "balance": "-0.0000001", "currency": "USD"}], "balances")
    assert "nothing was ever booked" in shop.cli("balance", "nobody", expect=1)


def test_second_price_for_a_message_asks_a_person(shop):
    shop.open("prepaid").send(charged("acme", "m1", "1"))
    same((shop.send(charged("acme", "m1", "2")), shop.net(), shop.count("attention", "reason = 'conflict'")), ("no_change", -1, 1), "result")


def test_reversal_happens_once_whoever_asks(shop):
    shop.open("prepaid").send(charged("acme", "m1"))
    shop.send(charged("acme", "m2"))
    assert "Entry 3 reverses entry 1" in shop.cli("reverse", 1, "--reason", "a test message")
    assert "already" in shop.cli("reverse", 1, "--reason", "again", expect=1)
    same([shop.send(prepaid("message.refunded", "acme", message_id=m)) for m in ("m1", "m2")], ["no_change", "applied"], "the gateway's")
    assert "already" in shop.cli("reverse", 2, "--reason", "too late", expect=1)
    same((balance(shop, "acme"), shop.count("ledger"), shop.count("actions")), (0, 4, 1), "rows")


def _backdate(shop, days):
    shop.sql("ALTER TABLE paidonce.ledger_entries DISABLE TRIGGER append_only;" + "".join(
        f"UPDATE paidonce.ledger_entries SET booked_at = '{day}Z' WHERE id = {n};" for n, day in enumerate(days, 1)))
    shop.env["PGTZ"] = "NZDT-13"


def test_statement_and_export_cut_at_utc_midnight(shop):
    shop.open("prepaid")
    for event in (top_up("acme"), charged("acme", "m1", "1"), _credit("acme", "t2", "5"), charged("acme", "m2", "2"), top_up("other")):
        shop.send(event)
    _backdate(shop, ["2025-12-31 23:59:59", "2026-01-01 00:00", "2026-01-31 23:59:59", "2026-02-01 00:00", "2026-01-10 00:00"])
    period = ("--from", "2026-01-01", "--to", "2026-02-01")
    said = shop.cli("statement", "acme", *period)
    assert re.search(r"opening +credits +debits +closing\nUSD +20 +5 +1 +24\n", said) and said.count(" USD ") == 2, said
    rows = [json.loads(line) for line in shop.cli("export", "ledger", "--account", "acme", "--json", *period).splitlines()]
    same([(row["id"], row["amount"], row["booked_at"]) for row in rows],
         [(2, "-1", "2026-01-01T00:00:00Z"), (3, "5", "2026-01-31T23:59:59Z")], "export")
    for wrong in ("2026", "01/02/2026", "2026-02-30"):
        assert "--from takes" in shop.cli("export", "ledger", "--from", wrong, expect=2)


def test_exported_text_stays_text(shop):
    shop.open("prepaid", "qvard")
    texts = ["=1+1", "@x", " -2", "\t=1", 'a,"b"\r\n=c', "a;=1", "plain\0é"]
    for n, text in enumerate(texts):
        shop.send(prepaid("message.received", "acme", message_id=f"m{n}", text=text, amount="1", **{"from": "+15550100"}))
    rows = list(csv.DictReader(io.StringIO(shop.cli("export", "messages"), newline="")))
    same([row["text"] for row in rows], ["'=1+1", "'@x", "' -2", "'\t=1", 'a,"b"\r\n=c', "a;=1", "plain\ufffdé"], "CSV")
    same(rows[0]["sender"], "'+15550100", "a phone number")
    same(json.loads(shop.cli("export", "messages", "--json").splitlines()[0])["text"], "=1+1", "JSON")
    same({Decimal(row["amount"]) for row in csv.DictReader(io.StringIO(shop.cli("export", "ledger")))}, {-1}, "amounts")
    shop.order("=1+1")
    shop.send(qvard("=1+1"))
    text = shop.cli("export", "ledger")
    assert "1+1" in text and ",=1+1" not in text and ',"=1+1' not in text, text
    same(shop.cli("export", "deliveries", "--event", "none").count("\n"), 1, "lines of an empty export")
    with open("/dev/full", "wb") as full:
        same(subprocess.run([BUILD / "paidonce", "export", "ledger"], env=shop.env, stdout=full, stderr=subprocess.DEVNULL).returncode, 1,
             "status with a full disk")


def test_documented_walk_ends_in_one_debit_and_one_inbox_row(shop):
    shop.open("prepaid")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/prepaid.md").read_text().split("\n## Spend")[0], re.S))
    script = re.sub(r"^(url|secret)=.*\n", "", script, flags=re.M)
    said = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, timeout=60, env={
        **shop.env, "PATH": f"{BUILD}:{shop.env['PATH']}", "url": f"http://127.0.0.1:{shop.port}/hooks/prepaid", "secret": SECRETS["prepaid"]})
    same(re.findall(r'"decision":"(\w+)"', said.stdout), ["applied", "applied", "duplicate", "no_change"], said.stderr)
    same((said.returncode, balance(shop, "acme"), shop.count("messages")), (0, Decimal("19.9925"), 1), "result")
