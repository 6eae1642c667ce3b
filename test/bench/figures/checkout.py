"""Stripe checkouts a second (charge, intent and session each), beside hand-written handlers"""
from statistics import median

from bench import load, pool, processor, rivals
from bench.checkout import checkout
from bench.mappings import SET_PAID
from bench.stage import ROUNDS, ratio, rounds, say

MOST = 3500


def checkouts(shop):
    """Each checkout's events are sent together. Requires a 200 for each, and a paid order for each three."""
    before = int(shop.sql("SELECT count(*) FROM orders WHERE state = 'paid'"))
    result = load.shoot(shop, [event for _ in range(MOST) for event in checkout(f"o{next(shop.order_numbers)}")])
    paid = int(shop.sql("SELECT pg_sleep(0.2); SELECT count(*) FROM orders WHERE state = 'paid'")) - before
    assert result.refused == 0 and abs(paid - result.requests / 3) <= load.CONNECTIONS, (result, paid)
    return result


def measure(stage):
    ours, set_paid, fastapi, php = shops = [stage.shop(), stage.shop(mapping=SET_PAID), stage.shop(), stage.shop()]
    for shop in shops:
        load.add_orders(shop, (ROUNDS + 1) * MOST)
    pool.serve(ours)
    pool.serve(set_paid)
    rivals.fastapi(fastapi)
    rivals.php(php)
    stage.settle()
    results = rounds(ours=lambda: checkouts(ours), set_paid=lambda: checkouts(set_paid), fastapi=lambda: checkouts(fastapi), php=lambda: checkouts(php))
    rates = {name: [result.rate / 3 for result in each] for name, each in results.items()}
    say("bytes of the three bodies", ", ".join(str(len(event.body)) for event in checkout("o1000000")))
    say("per second: " + ", ".join(rates), ", ".join(f"{median(each):.0f}" for each in rates.values()))
    say("over FastAPI + asyncpg", ratio(rates["ours"], rates["fastapi"]), "1.5")
    say("over PHP-FPM + PDO", ratio(rates["ours"], rates["php"]))
    say("with set_paid, over FastAPI + asyncpg", ratio(rates["set_paid"], rates["fastapi"]), "1.5")
    say("with set_paid, over PHP-FPM + PDO", ratio(rates["set_paid"], rates["php"]))
    for name, each in results.items():
        say(f"processor microseconds a checkout: {name}", processor.per_payment(each, 3))
    assert set_paid.sql("SELECT count(*) FROM orders WHERE (state = 'paid') <> (paid_at IS NOT NULL)") == "0", "set_paid did not run"
    ours.cli("audit")
    set_paid.cli("audit")
