"""Millions of instructions that PostgreSQL spends on one event, under callgrind"""
import os

from bench import callgrind
from bench.checkout import checkout
from bench.mappings import ON_PAID, PLAIN, SET_PAID
from bench.stage import say
from rig import BUILD
from senders import intent, qvard, refund

WARM_UP, COUNTED = 20, 100  # the first events fill the caches of plans
ORDERS = [f"o{n}" for n in range(1000000, 1000000 + WARM_UP + COUNTED)]
QVARD_PAYMENTS = [qvard(order) for order in ORDERS]
STRIPE_PAYMENTS = [intent(f"pi_{order}", order) for order in ORDERS]
# By name: what it is, the shop's mapping, the events, and those that came earlier.
ROWS = {
    "plain": ("a Qvard payment", PLAIN, QVARD_PAYMENTS, []),
    "set_paid": ("the same with set_paid", SET_PAID, QVARD_PAYMENTS, []),
    "on_paid": ("the same with on_paid", ON_PAID, QVARD_PAYMENTS, []),
    "stripe": ("a Stripe payment, which states its amount", PLAIN, STRIPE_PAYMENTS, []),
    "checkout": ("a Stripe checkout, of three events", PLAIN, [event for order in ORDERS for event in checkout(order)], []),
    "refund": ("a partial refund of a Stripe payment", PLAIN, [refund(f"pi_{order}", "a", 300) for order in ORDERS], STRIPE_PAYMENTS),
}
BOOKS = "SELECT count(*), sum(amount), (SELECT count(*) FROM orders WHERE state = 'paid') FROM paidonce.ledger"


def profile_of(stage, mapping, events, earlier):
    """The built responder gets the events. Its calls are then run again, on a copy of the database as it was before them."""
    postgres, shop = stage.postgres, stage.shop(mapping=mapping)
    shop.sql(f"INSERT INTO orders SELECT unnest(ARRAY{ORDERS}), 'pending', 10, 'EUR'")
    shop.start_pool(1)
    shop.start_lighttpd()
    shop.send_together(earlier)
    postgres.stop()
    postgres.start("-c log_statement=all -c autovacuum=off")
    copy = postgres.new_database(shop.database)
    first = len(events) * WARM_UP // len(ORDERS)
    warm_up, counted = callgrind.record(shop, events[:first]), callgrind.record(shop, events[first:])
    postgres.stop()
    profile = callgrind.replay(postgres, copy, warm_up, counted)
    postgres.start()
    assert postgres.sql(copy, BOOKS) == shop.sql(BOOKS), "the replay booked something else"
    return profile


def measure(stage):
    """$ROWS picks some. The profiles are kept, for `callgrind_annotate --inclusive=yes`."""
    for name in os.environ.get("ROWS", "").split() or ROWS:
        what, *story = ROWS[name]
        profile = profile_of(stage, *story)
        (BUILD / f"{name}.callgrind").write_text(profile)
        say(f"{name}: {what}", f"{callgrind.instructions(profile) / COUNTED / 1e6:.2f}")
