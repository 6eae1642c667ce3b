"""New payments a second, beside hand-written handlers"""
import re
from pathlib import Path
from statistics import median

from bench import load, pool, processor, rivals
from bench.stage import ROUNDS, ratio, rounds, say

SIZE = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relnamespace = 'paidonce'::regnamespace AND relkind = 'r'"


def pss_mb(shop):
    return max(int(re.search(r"Pss: +(\d+)", Path(f"/proc/{worker.pid}/smaps_rollup").read_text()).group(1)) for worker in shop.workers) / 1024


def compare(stage, shape, target):
    ours, fastapi, php, direct = shops = [stage.shop() for _ in range(4)]
    for shop in shops:
        load.add_orders(shop, (ROUNDS + 1) * (40001 if shop is direct else 20000))
    pool.serve(ours)
    rivals.fastapi(fastapi)
    rivals.php(php)
    stage.settle()
    memory = []
    results = rounds(ours=lambda: (load.payments(ours, shape), memory.append(pss_mb(ours)))[0],
                     fastapi=lambda: load.payments(fastapi, shape, "ledger"), php=lambda: load.payments(php, shape, "ledger"),
                     **({"pgbench": lambda: rivals.pgbench(direct)} if shape == "qvard" else {}))
    rates = {name: [getattr(result, "rate", result) for result in each] for name, each in results.items()}

    print(f" {shape}, a body of {len(load.SHAPES[shape]('o1000000').body)} bytes")
    say("per second: " + ", ".join(rates), ", ".join(f"{median(each):.0f}" for each in rates.values()))
    say("over FastAPI + asyncpg", ratio(rates["ours"], rates["fastapi"]), target)
    say("over PHP-FPM + PDO", ratio(rates["ours"], rates["php"]))
    if "pgbench" in rates:
        say("over pgbench calling paidonce.receive", ratio(rates["ours"], rates["pgbench"]), "0.55")
    for name in ("ours", "fastapi", "php"):
        say(f"processor microseconds a payment: {name}", processor.per_payment(results[name]))
    say(f"p50, p99 in ms with {load.CONNECTIONS} connections",
        f"{median(r.p50_ms for r in results['ours']):.1f}, {median(r.p99_ms for r in results['ours']):.1f}")
    say("PSS of a worker in MB, after the first round and the last", f"{memory[0]:.2f}, {memory[-1]:.2f}", "under 3, flat")
    say("bytes stored per event, with indexes", int(ours.sql(SIZE)) // ours.count("event_log"))
    return ours


def measure(stage):
    compare(stage, "stripe", None)
    stage.clear()
    ours = compare(stage, "qvard", "1.3")
    old = [load.SHAPES["qvard"](f"o{n}") for n in range(1000001, 1001000)]
    results = rounds(duplicates=lambda: load.shoot(ours, old), rejections=lambda: load.shoot(ours, old, secret="other"))
    assert not any(result.refused for result in results["duplicates"]) and all(result.refused == result.requests for result in results["rejections"])
    for name, each in results.items():
        say(f"{name} a second", round(median(result.rate for result in each)))
    ours.cli("audit")
