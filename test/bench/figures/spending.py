"""An application's spends"""
import re
import subprocess
from statistics import median

from bench.stage import ratio, rounds, say
from rig import tool

CLIENTS, SECONDS = 16, 2


def spends(shop, account, then=""):
    """Requires a debit for each call. Each client has the number :client_id."""
    (shop.dir / "spend.sql").write_text(f"BEGIN; SELECT paidonce.spend({account}, md5(random()::text), 0.0075, 'USD'); {then} COMMIT;\n")
    before = shop.count("spends")
    report = subprocess.run([tool("pgbench"), "-n", f"-c{CLIENTS}", f"-T{SECONDS}", "-f", shop.dir / "spend.sql", shop.postgres.url(shop.database)],
                            capture_output=True, text=True, check=True).stdout
    assert shop.count("spends") - before == int(re.search(r"actually processed: (\d+)", report).group(1)), report
    return float(re.search(r"tps = ([\d.]+)", report).group(1))


def measure(stage):
    shop = stage.shop()
    for n in range(CLIENTS):
        shop.cli("send", "prepaid", "--direct", "--live", "--account", f"a{n}", "--amount", "100000", "--currency", "USD")
    own, slow = "'a' || :client_id", "SELECT pg_sleep(0.02);"
    rates = rounds(spread=lambda: spends(shop, own), one=lambda: spends(shop, "'a0'"),
                   slow_spread=lambda: spends(shop, own, slow), slow_one=lambda: spends(shop, "'a0'", slow))
    say(f"spends a second, by {CLIENTS} callers with an account each", round(median(rates["spread"])))
    say("on one account", round(median(rates["one"])))
    say("with an account each over one account, if each commits 20 ms later", ratio(rates["slow_spread"], rates["slow_one"]), "10")
    shop.cli("audit")
