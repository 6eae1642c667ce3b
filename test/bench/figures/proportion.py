"""Cost at one and at ten times the size"""
import time
from statistics import median

from bench import pool
from bench.figures.outbox import drain
from bench.stage import ratio, rounds, say
from gateways import gocardless, gocardless_item, source
from rig import BUILD, children

IDLE_S = 20


def one_order(stage):
    shop = stage.shop()
    rates = rounds(few=lambda: drain(shop, 500, order="'o1'")[0], many=lambda: drain(shop, 5000, order="'o1'")[0])
    say("one order's jobs a second: of 500, of 5,000", f"{median(rates['few']):.0f}, {median(rates['many']):.0f}")
    say("time for ten times the jobs, over that", ratio([10 * rate for rate in rates["few"]], rates["many"]), "at most 12")


def cpu_s(pid):
    """Of a process, its children that have ended, and those that have not."""
    try:
        fields = open(f"/proc/{pid}/stat").read().rpartition(") ")[2].split()
        return sum(map(int, fields[11:15])) / 100 + sum(map(cpu_s, children(pid)))
    except OSError:
        return 0


def idle_share(stage, waiting):
    """The share of a core that the poller and PostgreSQL take, beside a million orders."""
    shop = stage.shop(million=True)
    shop.sql(f"""INSERT INTO paidonce.payments (payment_id, scope, source, state, reference, waiting_since)
                 SELECT 'w' || n, 'qvard', 'qvard', 'paid', 'w' || n, now() FROM generate_series(1, {waiting}) n; VACUUM ANALYZE paidonce.payments""")
    stage.settle()
    processes = [shop.spawn(BUILD / "paidonce-outbox", "--follow").pid, int((stage.postgres.dir / "data/postmaster.pid").read_text().split()[0])]
    time.sleep(3)
    before = sum(map(cpu_s, processes))
    time.sleep(IDLE_S)
    share = (sum(map(cpu_s, processes)) - before) / IDLE_S
    stage.clear()
    return f"{100 * share:.0f}%"


def repeated_batch(stage):
    shop = stage.shop()
    shop.config.write_text(shop.config.read_text() + source("gocardless"))
    pool.serve(shop)

    def seconds(batch):
        began = time.monotonic()
        shop.send(batch)
        return time.monotonic() - began

    small, large = (gocardless(*({**gocardless_item("submitted", f"p{size}-{n}"), "details": "x" * 600} for n in range(size))) for size in (100, 1000))
    times = rounds(small=lambda: seconds(small), large=lambda: seconds(large))
    say("ms for a repeated batch: of 100, of 1,000", f"{1000 * median(times['small']):.0f}, {1000 * median(times['large']):.0f}")
    say("time for ten times the events, over that", ratio(times["large"], times["small"]), "at most 12")


def measure(stage):
    one_order(stage)
    repeated_batch(stage)
    stage.clear()
    say("of a core, idle: with 0, 10,000 and 100,000 waiting payments", ", ".join(idle_share(stage, waiting) for waiting in (0, 10000, 100000)))
