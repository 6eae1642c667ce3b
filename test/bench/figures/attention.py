"""Listing what needs a person"""
from statistics import median

from bench import load, pool
from bench.figures.outbox import timed
from bench.stage import rounds, say
from rig import BUILD
from senders import intent

ITEMS = 5000


def measure(stage):
    """Half of the payments are too small, and the others name an order that does not exist."""
    shop = pool.serve(stage.shop())
    load.add_orders(shop, ITEMS // 2)
    shop.send_together([intent(f"pi_{n}", f"o{1000000 + n}", 400) for n in range(ITEMS)])
    assert shop.count("attention") == ITEMS
    seconds = rounds(listed=lambda: timed(shop, BUILD / "paidonce", "attention")[0])["listed"]
    say("items a second, of `paidonce attention`", f"{ITEMS / median(seconds):.0f}")
