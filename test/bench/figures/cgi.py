"""Stripe checkouts as plain CGI, beside the hand-written handler under php-cgi"""
from statistics import median

from bench import load, rivals
from bench.checkout import checkouts
from bench.stage import ROUNDS, ratio, rounds, say
from rig import BUILD
from senders import refund

MOST = 300
PROGRAMS = {"linked": BUILD / "paidonce.fcgi", "static": BUILD / "dropin/paidonce.fcgi"}


def refunds(shop):
    payments = shop.sql(f"SELECT payment_id FROM paidonce.payments WHERE refunded = 0 LIMIT {MOST}").split()
    return load.booked(shop, [refund(payment, "a", 300) for payment in payments], "paidonce.ledger_entries", connections=1)


def measure(stage):
    shops = {name: stage.shop() for name in (*PROGRAMS, "php")}
    for name, shop in shops.items():
        load.add_orders(shop, 2 * (ROUNDS + 1) * MOST)
        rivals.as_cgi(shop, PROGRAMS[name]) if name in PROGRAMS else rivals.php_cgi(shop)
    stage.settle()
    for connections in (1, 4):
        results = rounds(**{name: lambda shop=shop: checkouts(shop, MOST, connections) for name, shop in shops.items()})
        rates = {name: [result.rate for result in each] for name, each in results.items()}
        say(f"{connections} at a time, ms per request: " + ", ".join(results),
            ", ".join(f"{median(result.p50_ms for result in each):.1f}" for each in results.values()))
        say("over php-cgi + PDO, with shared libraries", ratio(rates["linked"], rates["php"]), "1.3")
        say("over php-cgi + PDO, the drop-in's static program", ratio(rates["static"], rates["php"]))
    say("ms per refund: linked, static", ", ".join(f"{refunds(shops[name]).p50_ms:.1f}" for name in PROGRAMS))
    say("the drop-in archive in MB", f"{next(BUILD.glob('paidonce-*-dropin-*.tar.gz')).stat().st_size / 1e6:.1f}")
