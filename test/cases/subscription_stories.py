"""Random lives of subscriptions at each provider, delivered shuffled, repeated and concurrently, against an independent model.

STORIES=2000 SEED=7 pytest-3 test/cases/subscription_stories.py   runs it long, or differently.
"""
import collections
import json
import os
import random

from gateways import source
from rig import ORDERS_TABLE, ended, same, wait_until
from senders import SECRETS, intent, refund
from subscribers import TELLERS, invent, iso, stored_rows

LIVES, SEED = int(os.environ.get("STORIES", 14)), int(os.environ.get("SEED", 1))
KEEPER = "CREATE TABLE told (job jsonb); CREATE FUNCTION keep(jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO told VALUES ($1)'"


def _open(shop, **options):
    sources = [f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n", *(source(teller.source) for teller in TELLERS[2:])]
    shop.open(table=f"{ORDERS_TABLE}; {KEEPER}", extra="".join(text + "subscriptions = yes\n" for text in sources),
              handler="[handler access]\ntopics = subscription.*, order.paid\nsql = public.keep\n", **options)


def _lives(dice):
    return [(teller, invent(dice, f"s{kind}x{n}x", f"user_{kind}_{n}", teller.can)) for kind, teller in enumerate(TELLERS) for n in range(LIVES)]


def _check(shop, lives):
    shop.poll()
    rows, told = stored_rows(shop), collections.defaultdict(list)
    for job in map(json.loads, shop.sql("TABLE told").splitlines()):
        told[job["topic"], job.get("subscription_id")].append(job)
    for teller, life in lives:
        what = f"{teller.source}: {life}"
        same(rows[life.id], life.row(), what)
        same(sorted(job["period_end"] for job in told["subscription.paid", life.id]), sorted(iso(bill.period[1], "") for bill in life.paid()), what)
        failed = len(told["subscription.payment_failed", life.id])
        assert len(life.bills) - len(life.paid()) <= failed <= sum(bill.failures > 0 for bill in life.bills), what
        same(len(told["subscription.ended", life.id]), life.states[-1].status == "ended", what)
        same({job["status"] for job in told["subscription.changed", life.id]}, {life.states[-1].status}, what)
    same(100 * shop.net(), sum(life.net() for _, life in lives), "money")
    same(shop.sql("SELECT reason, subject, detail FROM paidonce.attention_items WHERE reason <> 'chargeback'"), "", "items, shown or still to be")
    shop.cli("audit")


def test_any_order_ends_in_the_same_row_money_and_jobs(shop):
    dice = random.Random(SEED)
    _open(shop)
    lives = _lives(dice)
    events = []
    for teller, life in lives:
        told = [event for event in teller.tell(life) for _ in range(dice.choice([1, 1, 1, 2]))]
        events += dice.sample(told, len(told))
    with_orders = [life for _, life in lives if life.bills[0].way == "card" and dice.random() < 0.5]
    shop.sql("".join(f"INSERT INTO orders VALUES ('{life.reference}', 'pending', 29, 'EUR');" for life in with_orders))
    shop.send_together(events)
    _check(shop, lives)
    same(dict(line.split("|") for line in shop.sql("SELECT id, state FROM orders").splitlines()),
         {life.reference: "refunded" if life.bills[0].back == "refund" else "paid" for life in with_orders}, "orders")
    same(100 * shop.net("order_id IS NOT NULL"), sum(life.bills[0].kept() for life in with_orders), "only the first payments are the orders'")


def test_plans_made_for_empty_tables_read_only_their_own_rows(shop):
    """A worker keeps its plans. One that walks a whole index is as cheap as any while the table is empty."""
    dice = random.Random(SEED)
    _open(shop, serve=False)
    shop.sql(";".join(f"ALTER TABLE {table} SET (autovacuum_enabled = off)"
                      for table in shop.sql("SELECT relid::regclass FROM pg_stat_user_tables").split()))
    shop.start_pool(1)
    shop.start_lighttpd()
    events = []
    for n in range(90):
        teller = TELLERS[n % len(TELLERS)]
        story = [*teller.tell(invent(dice, f"s{n}x", f"user_{n}", teller.can)), refund(f"pi_{n}", "a", 100), intent(f"pi_{n}"), intent(f"pi_{n}", f"o{n}")]
        events += dice.sample(story, len(story))
    for event in events:
        shop.send(event)
    shop.workers[0].terminate()
    ended(shop.workers[0])
    wait_until(lambda: shop.sql(f"SELECT n_tup_ins >= {len(events)} FROM pg_stat_user_tables WHERE relname = 'event_log'") == "t", "the statistics")
    read = shop.sql("""SELECT relname, seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)
                       FROM pg_stat_user_tables t WHERE schemaname = 'paidonce' AND idx_scan IS NOT NULL""")
    rows_per_event = {table: round(int(rows) / len(events), 1) for table, rows in (line.split("|") for line in read.splitlines())}
    assert rows_per_event["invoices"] > 0 and max(rows_per_event.values()) < 6, rows_per_event
