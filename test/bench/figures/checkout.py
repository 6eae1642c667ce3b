"""Stripe checkouts a second (charge, intent and session each), beside hand-written handlers"""
from statistics import median

from bench import load, pool, processor, rivals
from bench.checkout import checkout, checkouts
from bench.mappings import SET_PAID
from bench.stage import ROUNDS, ratio, rounds, say

MOST = 3500


def measure(stage):
    ours, set_paid, fastapi, php = shops = [stage.shop(), stage.shop(mapping=SET_PAID), stage.shop(), stage.shop()]
    for shop in shops:
        load.add_orders(shop, (ROUNDS + 1) * MOST)
    pool.serve(ours)
    pool.serve(set_paid)
    rivals.fastapi(fastapi)
    rivals.php(php)
    stage.settle()
    results = rounds(**{name: lambda shop=shop: checkouts(shop, MOST) for name, shop in zip(("ours", "set_paid", "fastapi", "php"), shops)})
    rates = {name: [result.rate / 3 for result in each] for name, each in results.items()}
    say("bytes of the three bodies", ", ".join(str(len(event.body)) for event in checkout("o1000000")))
    say("per second: " + ", ".join(rates), ", ".join(f"{median(each):.0f}" for each in rates.values()))
    say("over FastAPI + asyncpg", ratio(rates["ours"], rates["fastapi"]), "1.5")
    say("over PHP-FPM + PDO", ratio(rates["ours"], rates["php"]))
    say("with set_paid, over FastAPI + asyncpg", ratio(rates["set_paid"], rates["fastapi"]), "1.3")
    say("with set_paid, over PHP-FPM + PDO", ratio(rates["set_paid"], rates["php"]))
    for name, each in results.items():
        say(f"processor microseconds a checkout: {name}", processor.per_payment(each, 3))
    assert set_paid.sql("SELECT count(*) FROM orders WHERE (state = 'paid') <> (paid_at IS NOT NULL)") == "0", "set_paid did not run"
    ours.cli("audit")
    set_paid.cli("audit")
