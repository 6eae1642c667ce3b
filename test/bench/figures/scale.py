"""New payments a second, with a million stored events"""
from bench import load, pool
from bench.stage import ROUNDS, ratio, rounds, say


def measure(stage):
    full, empty = pool.serve(stage.shop(million=True)), pool.serve(stage.shop())
    for shop in (full, empty):
        load.add_orders(shop, (ROUNDS + 1) * 20000)
    stage.settle()
    rates = rounds(full=lambda: load.payments(full, "qvard").rate, empty=lambda: load.payments(empty, "qvard").rate)
    say("over a database that starts empty", ratio(rates["full"], rates["empty"]), "0.85")
