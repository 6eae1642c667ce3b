"""Prepaid debits, and reading a balance"""
import itertools
import time
from decimal import Decimal
from statistics import median

from bench import load, pool
from bench.stage import ratio, rounds, say
from senders import prepaid

serial = itertools.count()


def debits(shop, accounts, first=0):
    events = [prepaid("message.charged", f"a{first + n % accounts}", message_id=f"m{next(serial):09}", amount="0.0075") for n in range(20000)]
    return load.booked(shop, events, "paidonce.ledger_entries").rate


def reading_time(shop, account):
    began = time.monotonic()
    shop.sql(f"DO $$ BEGIN FOR n IN 1..20000 LOOP PERFORM balance FROM paidonce.accounts WHERE account = '{account}'; END LOOP; END $$")
    return time.monotonic() - began


def measure(stage):
    shop = pool.serve(stage.shop())
    shop.send_together([prepaid("balance.topped_up", f"a{n}", topup_id=f"t{n}", amount="100000") for n in range(1000)])
    rates = rounds(one=lambda: debits(shop, 1), spread=lambda: debits(shop, 1000))
    say("debits a second on one account", round(median(rates["one"])))
    say("over debits spread over a thousand", ratio(rates["one"], rates["spread"]), "0.7")
    debits(shop, 1, first=1)  # so that it is spread over as many rows
    shop.cli("audit")

    # The balance is kept beside the ledger, so the entries can be added in bulk if it is moved to match.
    shop.sql("""INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, account, amount, currency, amount_basis)
                SELECT now(), 'prepaid', 'prepaid', 'b' || n, 'debit', 'b' || n, 'debit', 'a0', -0.0075, 'USD', 'reported'
                FROM generate_series(1, 1000000) n;
                UPDATE paidonce.balances SET amount = amount - 7500 WHERE account = 'a0'
                AND slot = (SELECT min(slot) FROM paidonce.balances WHERE account = 'a0');
                VACUUM ANALYZE paidonce.balances""", timeout=300)
    assert Decimal(shop.sql("SELECT balance FROM paidonce.accounts WHERE account = 'a0'")) == shop.net("account = 'a0'")
    times = rounds(busy=lambda: reading_time(shop, "a0"), quiet=lambda: reading_time(shop, "a1"))
    say("time to read a balance of a million entries, over one of thousands", ratio(times["busy"], times["quiet"]), "1")
