"""Random stories, delivered shuffled, repeated and concurrently, against a small independent model.

STORIES=20000 SEED=7 pytest-3 test/cases/stories.py   runs it long, or differently.
"""
import json
import os
import random
import re
from dataclasses import dataclass, field, replace
from itertools import combinations

from rig import same
from senders import BASIL, BEFORE_BASIL, SECRETS, charge, dispute, enveloped, intent, qvard, refund, session

PRICE = 1000
PENDING, PAID, REFUNDED = "pending|", "paid|due", "refunded|cancelled"  # the order, and its fulfilment
TABLES = {"orders": "", "paidonce.attention_items": "id",  # with the column to leave out: an insert in vain uses up a number
          **{f"paidonce.{name}": "" for name in "event_log redeliveries payments payment_facts ledger_entries settlements outbox_jobs outbox_runs".split()}}
PRESENT = re.compile(r'"(?!2026-09-21)\d{4}-\d\d-\d\dT[^"]*"')  # any time but the events' own
COUNT_SHORTCUTS = """
    ALTER FUNCTION paidonce.receive_ordinary RENAME TO receive_really;
    CREATE FUNCTION paidonce.receive_ordinary(jsonb, bytea) RETURNS text LANGUAGE sql AS $$
        INSERT INTO paidonce.taken VALUES (coalesce(paidonce.receive_really($1, $2), 'declined')) RETURNING nullif(what, 'declined') $$;
    ALTER FUNCTION paidonce.order_pay_first RENAME TO order_pay_really;
    CREATE FUNCTION paidonce.order_pay_first(text, numeric, text, p_patient boolean) RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
        DECLARE o paidonce.shop_order := paidonce.order_pay_really($1, $2, $3, $4);
        BEGIN INSERT INTO paidonce.taken SELECT 'guarded' WHERE o.id IS NOT NULL AND p_patient; RETURN o; END $$"""
CLOSE_SHORTCUTS = """
    DROP FUNCTION paidonce.receive_ordinary, paidonce.order_pay_first;
    CREATE FUNCTION paidonce.receive_ordinary(jsonb, bytea) RETURNS text LANGUAGE sql AS 'SELECT NULL::text';
    CREATE FUNCTION paidonce.order_pay_first(text, numeric, text, boolean) RETURNS paidonce.shop_order LANGUAGE sql AS 'SELECT NULL::paidonce.shop_order'"""

CLEAR_WHAT_IS_DUE = """
    CREATE FUNCTION paidonce.clear() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.total := 0; RETURN NEW; END';
    CREATE TRIGGER clear BEFORE UPDATE ON orders FOR EACH ROW WHEN (NEW.state = 'paid' AND NEW.total::text = '10.00') EXECUTE FUNCTION paidonce.clear()"""


@dataclass
class Payment:
    """What happened, in cents. The model reads this and never the events."""
    id: str
    amount: int
    currency: str
    succeeded: bool
    referenced: bool
    hold: int = 0  # that was authorised, if the amount was captured from a larger one, or if it was cancelled
    discount: int = 0
    refunds: list = field(default_factory=list)  # of (amount, failed)
    dispute: str = ""
    regained: int = 0  # of the disputed money

    def refunded(self):
        return sum(amount for amount, failed in self.refunds if not failed)

    def net(self):
        taken = self.amount - self.regained if self.dispute in ("lost", "won") else 0
        return self.amount - self.refunded() - taken if self.succeeded else 0

    def counts(self):
        return self.succeeded and self.referenced and self.currency == "eur"

    def price(self):
        return self.amount + self.discount

    def stands(self):
        return self.refunded() < self.amount

    def worth(self):
        return self.price() - self.refunded() if self.stands() else 0


def _invent(dice, name):
    payment = Payment(name, dice.choice([PRICE] * 5 + [400, 400, 600, 600, 999, 1500]), dice.choice(["eur"] * 9 + ["usd"]),
                      dice.random() < 0.85, dice.random() < 0.93)
    if dice.random() < 0.2:
        payment.hold = payment.amount + dice.choice([1, 300, 2000])
    elif dice.random() < 0.2:
        payment.discount = dice.choice([1, 200, 400])
    left = payment.amount
    while payment.succeeded and left and dice.random() < 0.4:
        amount = dice.choice([left, dice.randint(1, left)])
        payment.refunds.append((amount, dice.random() < 0.25))
        left -= amount
    if payment.succeeded and dice.random() < 0.2:
        payment.dispute = dice.choice(["open", "lost", "lost", "won"])
        payment.regained = payment.amount if payment.dispute == "won" else dice.choice([0, dice.randint(1, payment.amount - 1)])
    return payment


def _some(dice, choices):
    return dice.sample(choices, dice.randint(1, len(choices)))


def _reports(dice, payment):
    """Makers of the events that say how the payment went. Each takes the order to name, or None."""
    p, money = payment.id, {"amount": payment.hold or payment.amount, "currency": payment.currency}
    makers = [lambda o, kind=kind: intent(p, o, kind=kind, **money) for kind in ("processing", "payment_failed") if dice.random() < 0.3]
    if payment.hold:
        makers += [lambda o: charge(p, o, captured=False, **money)] * (dice.random() < 0.5)
        return makers + (_some(dice, [lambda o: intent(p, o, amount_received=payment.amount, **money),
                                      lambda o: charge(p, o, kind="captured", amount_captured=payment.amount, **money)])
                         if payment.succeeded else [lambda o: intent(p, o, kind="canceled", **money)])
    if payment.discount and payment.succeeded:  # which only the session tells of
        return makers + [lambda o: session(p, o, amount_subtotal=payment.price(), **money), lambda o: charge(p, o, **money)]
    return makers + [lambda o, make=make: make(p, o, **money) for make in _some(dice, [session, intent, charge]) if payment.succeeded]


def _events(dice, payment, order):
    p, makers = payment.id, _reports(dice, payment)
    naming = _some(dice, makers) if makers and payment.referenced else []
    events = [make(order if make in naming else None) for make in makers]

    version, captured = dice.choice([BEFORE_BASIL, BASIL]), payment.amount * payment.succeeded
    release = [(payment.hold - captured, False)] if payment.hold and version == BEFORE_BASIL else []
    ways, total, others = _some(dice, ["itemised", "totals"]), 0, []
    for n, (amount, failed) in enumerate(release + payment.refunds):
        total += amount
        others += [refund(p, n, amount)] if "itemised" in ways else []
        others += [charge(p, kind="refunded", amount=payment.hold or payment.amount, refunded=total, captured=payment.succeeded,
                          amount_captured=captured)] if "totals" in ways else []
        others += [refund(p, n, amount, kind="failed", status="failed")] if failed else []
    others += [dispute(p, "created", "needs_response", payment.amount)] if payment.dispute else []
    if payment.dispute in ("lost", "won"):
        others += [dispute(p, "funds_withdrawn", "needs_response", payment.amount)]
        others += [dispute(p, "funds_reinstated", payment.dispute, payment.amount, payment.regained)] if payment.regained else []
    for event in others:
        event.body = event.body.replace(b'"eur"', f'"{payment.currency}"'.encode())
    return [enveloped(event, api_version=version) for event in events + others]


def _allowed_endings(payments):
    """Arrival decides only whether parts were ever enough together, before refunds or chargebacks took some of them back."""
    ours = [payment for payment in payments if payment.counts()]
    whole = [payment for payment in ours if payment.price() >= PRICE]
    parts = [payment for payment in ours if payment.price() < PRICE]
    undisputed = [payment for payment in parts if payment.dispute not in ("lost", "won")]
    if any(payment.stands() for payment in whole) or sum(payment.worth() for payment in undisputed) >= PRICE:
        return {PAID}
    # Parts that settled the order carry it for as long as any of their money is left.
    sets = [some for size in (2, 3) for some in combinations(parts, size) if sum(payment.price() for payment in some) >= PRICE]
    return {REFUNDED if whole else PENDING} | {PAID if any(payment.stands() for payment in some) else REFUNDED for some in sets}


def test_any_arrival_ends_as_the_model_says(shop):
    seed = int(os.environ.get("SEED", 1))
    dice = random.Random(seed)
    stories = {f"o{n}": [_invent(dice, f"pi_{n}_{k}") for k in range(dice.choice([1, 2, 2, 3]))]
               for n in range(int(os.environ.get("STORIES", 300)))}
    late = {order for order in stories if dice.random() < 0.2}
    deliveries = []
    for order, payments in stories.items():  # a story stays together, so that its events really race
        events = [event for payment in payments for event in _events(dice, payment, order) for _ in range(dice.choice([1, 1, 2, 3]))]
        deliveries += dice.sample(events, len(events))

    def place(orders):
        shop.sql(f"INSERT INTO orders SELECT unnest('{{{','.join(orders)}}}'::text[]), 'pending', 10, 'EUR'")

    shop.open("stripe", handler="# no handler, so that no job starts")
    place(stories.keys() - late)
    shop.send_together(deliveries[:len(deliveries) // 2])
    place(late)
    shop.send_together(deliveries[len(deliveries) // 2:])
    shop.poll()

    orders = dict(row.split("|", 1) for row in shop.sql("""
        SELECT o.id, o.state, string_agg(CASE WHEN j.state = 'cancelled' THEN j.state WHEN j.state IS NOT NULL THEN 'due' END, ',')
        FROM orders o LEFT JOIN paidonce.outbox j ON j.order_id = o.id AND j.topic = 'order.paid' GROUP BY o.id""").splitlines())
    nets = dict(row.split("|") for row in shop.sql(
        "SELECT payment_id, (sum(amount) * 100)::bigint FROM paidonce.ledger GROUP BY 1").splitlines())
    doubles = dict(row.split("|") for row in shop.sql(
        "SELECT order_id, count(*) FROM paidonce.attention WHERE reason = 'already_paid' GROUP BY 1").splitlines())
    for order, payments in stories.items():
        what = f"seed {seed}, {order}: {payments}"
        assert orders[order] in _allowed_endings(payments), f"it ended {orders[order]}; {what}"
        same([int(nets.get(payment.id, 0)) for payment in payments], [payment.net() for payment in payments], what)
        whole = sum(payment.counts() and payment.stands() and payment.price() >= PRICE for payment in payments)
        # Parts may have been first: two short ones, or one with a payment whose discount was not known yet.
        parts = sum(payment.counts() and payment.stands() and payment.amount < PRICE for payment in payments)
        allowed = {max(0, whole - 1)} | ({whole, max(0, whole - 2)} if parts > 1 else set())
        assert int(doubles.get(order, 0)) in allowed, f"{doubles.get(order)} second payments shown; {what}"
    same(len(set(orders.values())), 3, "different endings among the stories")
    same(shop.count("deliveries", "via = 'webhook'"), len(deliveries), "deliveries")
    same(shop.sql("SELECT cause FROM paidonce.attention WHERE reason IN ('conflict', 'refund_mismatch', 'unknown_payment', 'review')"),
         "", "false alarms")
    shop.cli("audit")


def _rarities(dice, payment, order, event_id):
    """SQL for what Stripe's webhooks do not bring: sparse reports, other ways in, and what a person does."""
    def report(**members):
        event = {"source": "stripe", "scope": "stripe", "via": "webhook", "event_id": f"rare_{dice.getrandbits(48)}", "facts": ["paid"],
                 "payment_id": payment, "reference": dice.choice([None, order]), "amount": "10.00", "currency": "EUR", **members}
        return f"SELECT paidonce.receive('{json.dumps({name: value for name, value in event.items() if value is not None})}', NULL)"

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
    events = _some(dice, [session(payment, order, paid, amount_subtotal=dice.choice([PRICE, 900, 1200])), intent(payment, dice.choice([None, order]), paid),
                          charge(payment, amount=paid), session(payment, None, paid, amount_subtotal=dice.choice([800, 1100]))])
    events += dice.sample(extras, dice.choice([0, 0, 1, 2]))
    events += _events(dice, _invent(dice, dice.choice([payment, payment + "_3"])), order) if dice.random() < 0.2 else []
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


def test_shortcuts_leave_the_rows_that_the_long_way_does(shop):
    """The same deliveries, one by one: with ordinary.sql and the guarded UPDATE first, and with neither."""
    dice = random.Random(int(os.environ.get("SEED", 1)))
    placed, stories = zip(*(_steps(dice, f"o{n}") for n in range(int(os.environ.get("STORIES", 300)) * 2 // 3)))
    steps = [";".join(placed), *(step for story in stories for step in story)]
    steps.insert(len(steps) * 2 // 3, CLEAR_WHAT_IS_DUE)  # while the workers keep their plans
    shop.open("stripe", "qvard", handler="[handler all]\ntopics = *\nexec = /bin/true",
              extra=f"[source second]\nprovider = stripe\nsecret = {SECRETS['stripe']}")
    outcomes = []
    for rewire in (COUNT_SHORTCUTS, CLOSE_SHORTCUTS):
        shop.sql("DROP SCHEMA paidonce CASCADE; TRUNCATE orders")
        shop.cli("migrate")
        shop.sql(f"UPDATE paidonce.installation SET id = 'the same'; CREATE TABLE paidonce.taken (what text); {rewire}")
        decisions = [shop.sql(step) if isinstance(step, str) else shop.send(step) for step in steps]
        tables = [PRESENT.sub("now", shop.sql(f"SET TIME ZONE 0; SELECT to_jsonb(t) - '{left_out}' FROM {table} t")).splitlines()
                  for table, left_out in TABLES.items()]
        outcomes.append((shop.sql("SELECT what FROM paidonce.taken GROUP BY 1 HAVING count(*) > 2 ORDER BY 1").split(), decisions, tables))
    (taken, *with_them), (never, *without) = outcomes
    assert {"applied", "no_change", "unknown_order", "declined", "guarded"} <= set(taken) and not never, (taken, never)
    same([found for found in zip(with_them[0], without[0], steps) if found[0] != found[1]][:2], [], "decisions that differ")
    for table, one, other in zip(TABLES, with_them[1], without[1]):
        same(sorted(set(one) ^ set(other))[:4], [], f"rows of {table} that differ")
