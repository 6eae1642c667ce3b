"""The watchdog, with 1,000 and with 100,000 watched orders"""
import time
from statistics import median

from bench.stage import ratio, rounds, say

CHANGED = 500


def watching(stage, orders):
    """Each order is paid, and has its payment. Returns the shop and the seconds for comparing them all."""
    shop = stage.shop()
    shop.config.write_text(shop.config.read_text().replace("[orders]", "[orders]\nwatch_only = yes"))
    shop.cli("migrate")
    shop.sql(f"""INSERT INTO orders SELECT 'o' || n, 'paid', 10, 'EUR' FROM generate_series(1, {orders}) n;
                 INSERT INTO paidonce.payments (payment_id, scope, source, state, reference, order_id, amount, currency, fit, is_observed)
                 SELECT 'pi_' || id, 'stripe', 'stripe', 'paid', id, id, total, currency, 'exact', true FROM orders""")
    seconds = poll(shop)
    shop.sql("VACUUM ANALYZE")
    assert (shop.count("watched_orders", "stance = 'paid' AND difference IS NULL"), shop.count("watch_queue")) == (orders, 0)
    return shop, seconds


def poll(shop):
    began = time.monotonic()
    shop.spawn(shop.build / "paidonce-outbox").wait()
    return time.monotonic() - began


def changes(shop):
    shop.sql(f"INSERT INTO paidonce.watch_queue (order_id) SELECT 'o' || n FROM generate_series(1, {CHANGED}) n")
    return poll(shop)


def sweep(shop):
    shop.sql("UPDATE paidonce.marks SET at = '-infinity' WHERE name = 'watch'")
    began = time.monotonic()
    shop.sql("SELECT paidonce.watch_sweep()")
    return time.monotonic() - began


def measure(stage):
    (few, _), (many, first_s) = watching(stage, 1000), watching(stage, 100000)
    stage.settle()
    times = rounds(few=lambda: changes(few), many=lambda: changes(many), sweep=lambda: sweep(many))
    say("orders compared a second, when all 100,000 are new", f"{100000 / first_s:.0f}")
    say(f"time of a pass with {CHANGED} changed orders: of 100,000 over of 1,000", ratio(times["many"], times["few"]), "1")
    say("ms to sweep a table of 100,000, four times per agree_within", f"{1000 * median(times['sweep']):.0f}")
