"""Reconciling a file, against a million stored payments"""
from statistics import median

from bench.figures.outbox import timed
from bench.stage import ratio, rounds, say
from rig import BUILD


def dry_run(shop, rows):
    """The last days' payments, of which one in a hundred differs."""
    path = shop.dir / f"{rows}.csv"
    if not path.exists():
        path.write_text("id,status,amount,currency,date\n" + shop.sql(f"""
            SELECT concat_ws(',', payment_id, 'completed', CASE WHEN payment_id LIKE '%00' THEN '11.00' ELSE '10.00' END, 'EUR', paidonce.utc(matched_at))
            FROM paidonce.payments ORDER BY matched_at DESC LIMIT {rows}"""))
    result = timed(shop, BUILD / "paidonce", "reconcile", "qvard", "--csv", path)
    assert int(shop.sql("SELECT differences FROM paidonce.reconciliations")) == rows // 100
    return result


def measure(stage):
    shop = stage.shop(million=True)
    results = rounds(small=lambda: dry_run(shop, 100000), large=lambda: dry_run(shop, 1000000))
    (small, memory), (large, _) = zip(*results["small"]), zip(*results["large"])
    say("100,000 rows: seconds, MB", f"{median(small):.1f}, {max(memory):.0f}", "under 5, 100")
    say("time for ten times the rows, over that", ratio(large, small), "at most 12")
