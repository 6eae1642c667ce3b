"""The short ways for plain payments leave the same rows as the general way.

STORIES=20000 SEED=7 pytest-3 test/cases/shortcuts.py   runs it long, or differently.
"""
import json
import random
import re
from dataclasses import replace

import pytest

from rig import ORDERS_SECTION, ORDERS_TABLE, same
from senders import SECRETS, charge, enveloped, intent, qvard, refund, session
from story_makers import Stripe, some
from story_model import PRICE
from story_telling import SEED, STORIES

TABLES = {"orders": "", "shops_payments": "", "paidonce.attention_items": "id",  # with the column to leave out: an insert in vain uses up a number
          **{f"paidonce.{name}": "" for name in "event_log redeliveries payments payment_facts ledger_entries settlements outbox_jobs outbox_runs".split()}}
PRESENT = re.compile(r'"(?!2026-09-21)\d{4}-\d\d-\d\dT[^"]*"')  # any time but the events' own
COUNT_SHORTCUTS = """
    ALTER FUNCTION paidonce.receive_ordinary RENAME TO receive_really;
    CREATE FUNCTION paidonce.receive_ordinary(jsonb, bytea) RETURNS text LANGUAGE sql AS $$
        INSERT INTO paidonce.taken VALUES (coalesce(paidonce.receive_really($1, $2), 'declined')) RETURNING nullif(what, 'declined') $$;
    ALTER FUNCTION paidonce.order_pay_first RENAME TO order_pay_really;
    CREATE FUNCTION paidonce.order_pay_first(text, text, numeric, text, timestamptz, p_may_wait boolean) RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
        DECLARE o paidonce.shop_order := paidonce.order_pay_really($1, $2, $3, $4, $5, $6);
        BEGIN INSERT INTO paidonce.taken SELECT 'guarded' WHERE o.id IS NOT NULL AND p_may_wait; RETURN o; END $$"""
CLOSE_SHORTCUTS = """
    DROP FUNCTION paidonce.receive_ordinary, paidonce.order_pay_first;
    CREATE FUNCTION paidonce.receive_ordinary(jsonb, bytea) RETURNS text LANGUAGE sql AS 'SELECT NULL::text';
    CREATE FUNCTION paidonce.order_pay_first(text, text, numeric, text, timestamptz, p_may_wait boolean) RETURNS paidonce.shop_order
        LANGUAGE sql AS 'SELECT NULL::paidonce.shop_order'"""

SHOP = ORDERS_TABLE + """;
    ALTER TABLE orders ADD paid_with text;
    CREATE TABLE shops_payments (job jsonb, orders_state text, booked numeric);
    CREATE FUNCTION record_payment(job jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN INSERT INTO public.shops_payments
        SELECT job, state, (SELECT sum(amount) FROM paidonce.ledger WHERE order_id = o.id) FROM public.orders o WHERE id = job->>'order_id'; END $$"""
MAPPINGS = {"columns": "", "sql": "set_paid = paid_with = concat_ws(' ', payment.id, payment.amount, payment.currency)\non_paid = public.record_payment\n"}
CLEAR_WHAT_IS_DUE = """
    CREATE FUNCTION paidonce.clear() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.total := 0; RETURN NEW; END';
    CREATE TRIGGER clear BEFORE UPDATE ON orders FOR EACH ROW WHEN (NEW.state = 'paid' AND NEW.total::text = '10.00') EXECUTE FUNCTION paidonce.clear()"""


def _rarities(dice, payment, order, event_id):
    """SQL for what Stripe's webhooks do not bring: sparse reports, other ways in, and what a person does."""
    def report(**members):
        event = {"source": "stripe", "scope": "stripe", "via": "webhook", "event_id": f"rare_{dice.getrandbits(48)}", "facts": ["paid"],
                 "payment_id": payment, "reference": dice.choice([None, order]), "amount": "10.00", "currency": "EUR", **members}
        return f"SELECT paidonce.receive(paidonce.schema_revision(), jsonb_strip_nulls('{json.dumps(event)}'), NULL)"

    return [report(currency=None), report(amount=None), report(amount=None, currency=None), report(amount="0.00"), report(via="manual"),
            report(is_foreign=True, reference=None), report(via="file", is_history=True, one_of_many=True, occurred_at="2026-09-21T00:00:00Z"),
            report(event_id=event_id, verdict="ignored", facts=[]),
            f"SELECT paidonce.attention_resolve(id) FROM paidonce.attention_items WHERE subject = '{payment}' ORDER BY reason",
            f"""SELECT paidonce.payment_attach(scope, payment_id, id) FROM paidonce.payments p, orders
                WHERE payment_id = '{payment}' AND p.state = 'paid' AND id = '{order}'""",
            f"""INSERT INTO paidonce.outbox_jobs (id, topic, scope, subject)
                VALUES (paidonce.fulfilment_id('{order}'), 'order.paid', '', '{order}') ON CONFLICT DO NOTHING"""]


def _steps(dice, order):
    """The SQL that places an order early, if any; and its events and later SQL, shuffled. Most are a checkout and little else."""
    payment, paid = f"pi_{order}", dice.choice([PRICE, PRICE, PRICE, 950])
    extras = [session(payment, order, amount_subtotal=1500), session(payment, "other"), charge(payment, order, amount=900), refund(payment, "a", 300),
              intent(payment, order, kind="processing"), intent(payment + "_2", order), charge(payment, currency="usd")]
    events = some(dice, [session(payment, order, paid, amount_subtotal=dice.choice([PRICE, 900, 1200])), intent(payment, dice.choice([None, order]), paid),
                         charge(payment, amount=paid), session(payment, None, paid, amount_subtotal=dice.choice([800, 1100]))])
    events += dice.sample(extras, dice.choice([0, 0, 1, 2]))
    events += [event for _, event in Stripe(dice, dice.choice([payment, payment + "_3"]), order).payment.reports] if dice.random() < 0.2 else []
    events = [enveloped(event, created=dice.choice([None, 1790000000, 1790000001, 1790000002])) for event in events]
    events = [replace(event, source=dice.choice(["stripe", "stripe", "second"])) for event in events]
    events = dice.choice([events] * 6 + [[qvard(order)], [qvard(order), *events]])  # which states no amount
    total, currency = dice.choice([10, "10.00"] * 4 + [10.004, 0, "NULL"]), dice.choice(["'EUR'"] * 5 + ["NULL"])
    changes = [f"INSERT INTO orders VALUES ('{order}', '{state}', {total}, {currency}) ON CONFLICT (id) DO UPDATE SET state = '{state}'"
               for state in ["pending", *dice.sample(["pending", "cancelled", "paid"], dice.choice([0, 0, 0, 1, 2]))]]
    first = changes.pop(0) if dice.random() < 0.7 else ""
    story = events + dice.sample(events, min(len(events), dice.choice([0, 1]))) + changes
    story += dice.sample(_rarities(dice, payment, order, events[0].id or "none"), dice.choice([0, 0, 1, 2]))
    return first, dice.sample(story, len(story))


@pytest.mark.parametrize("mapping", MAPPINGS)
def test_shortcuts_leave_the_rows_that_the_long_way_does(shop, mapping):
    """The same deliveries, one by one: with ordinary.sql and the guarded UPDATE first, and with neither."""
    dice = random.Random(SEED)
    placed, stories = zip(*(_steps(dice, f"o{n}") for n in range(STORIES // 2)))
    steps = [";".join(placed), *(step for story in stories for step in story)]
    steps.insert(len(steps) * 2 // 3, CLEAR_WHAT_IS_DUE)  # while the workers keep their plans
    shop.open("stripe", "qvard", table=SHOP, orders=ORDERS_SECTION + MAPPINGS[mapping], handler="[handler all]\ntopics = *\nexec = /bin/true",
              extra=f"[source second]\nprovider = stripe\nsecret = {SECRETS['stripe']}")
    outcomes = []
    for rewire in (COUNT_SHORTCUTS, CLOSE_SHORTCUTS):
        shop.sql("DROP SCHEMA paidonce CASCADE; TRUNCATE orders, shops_payments")
        shop.cli("migrate")
        shop.sql(f"UPDATE paidonce.installation SET id = 'the same'; CREATE TABLE paidonce.taken (what text); {rewire}")
        decisions = [shop.sql(step) if isinstance(step, str) else shop.send(step) for step in steps]
        tables = [PRESENT.sub("now", shop.sql(f"SET TIME ZONE 0; SELECT to_jsonb(t) - '{left_out}' FROM {table} t")).splitlines()
                  for table, left_out in TABLES.items()]
        outcomes.append((shop.sql("SELECT what FROM paidonce.taken GROUP BY 1 HAVING count(*) > 2 ORDER BY 1").split(), decisions, tables))
    (taken, *with_them), (never, *without) = outcomes
    assert {"applied", "no_change", "unknown_order", "declined", "applied" if MAPPINGS[mapping] else "guarded"} <= set(taken) and not never, (taken, never)
    same([found for found in zip(with_them[0], without[0], steps) if found[0] != found[1]][:2], [], "decisions that differ")
    for table, one, other in zip(TABLES, with_them[1], without[1]):
        same(sorted(set(one) ^ set(other))[:4], [], f"rows of {table} that differ")


@pytest.mark.parametrize("set_paid", ["total = 0", '"total" = payment.amount - payment.amount', "(TOTAL, currency) = (0, 'USD')"])
def test_payment_without_an_amount_books_the_total_from_before_set_paid(shop, set_paid):
    shop.open("qvard", orders=f"{ORDERS_SECTION}set_paid = {set_paid}\n")
    shop.order("o1")
    same(shop.send(qvard("o1")), "applied", "the decision")
    same(shop.sql("SELECT amount, currency, (SELECT total = 0 FROM orders) FROM paidonce.ledger"), "10.00|EUR|t", "the entry, and the order")
