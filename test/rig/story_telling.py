"""Tells stories to a shop, reads from its public views how they ended, and holds that against the model.

STORIES and SEED in the environment make the seeded tests longer, or different.
"""
import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import gateways
from rig import ORDERS_TABLE
from senders import SECRETS
from story_makers import EXPORT_HEADERS, MAKERS, PAYPAL_BY_HMAC, Row, invent
from story_model import ON_ARRIVAL
from views import rows

SEED = int(os.environ.get("SEED", 1))
STORIES = int(os.environ.get("STORIES", 300))
ALL_TOPICS = "order.*, payment.*"
TABLES = f"""{ORDERS_TABLE}; CREATE TABLE handled (job jsonb);
    CREATE FUNCTION handle(job jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO handled VALUES (job)'"""
LAST_STORY_YEAR = 2025  # A later time is that of the test itself.


@dataclass(frozen=True)
class Order:
    """The step in which the shop stores its order."""
    id: str


def open_shop(shop, makers=MAKERS, topics=ALL_TOPICS, extra="", serve=True):
    """With a source for each maker, and a handler that puts each job into the table `handled`."""
    providers = {maker.provider for maker in makers}
    sources = "".join(gateways.source(provider) for provider in sorted(providers - {"paypal", *SECRETS}))
    if "paypal" in providers:
        (shop.dir / "paypal.ini").write_text(PAYPAL_BY_HMAC)
        sources += f"[source paypal]\nprovider = paypal.ini\nsecret = {SECRETS['qvard']}\n"
    return shop.open(*sorted(providers & set(SECRETS)), table=TABLES, extra=sources + extra, serve=serve,
                     handler=f"[handler all]\ntopics = {topics}\nsql = public.handle\n")


def natural(story, dice=None):
    """The steps of a story as they happened."""
    reports = sorted((report for payment in story.payments for report in payment.reports), key=lambda report: report[0])
    return [Order(story.order), *(report for _, report in reports)]


def shuffled(story, dice):
    """With repeats, and sometimes with the order itself coming late."""
    order, *reports = natural(story)
    steps = [report for report in reports for _ in range(dice.choice([1, 1, 1, 2]))]
    dice.shuffle(steps)
    steps.insert(dice.randint(0, len(steps)) if dice.random() < 0.2 else 0, order)
    story.is_late = steps[0] != order
    return steps


def tellings(count, arrivals, **kinds):
    """Returns `count` stories, and the steps of each. One story comes under several names, once for each function in `arrivals`."""
    dice, stories, step_lists = random.Random(SEED), [], []
    for n in range(count):
        number, arrival = divmod(n, len(arrivals))
        stories.append(invent(random.Random(f"{SEED} {number}"), f"o{number}x{arrival}", **kinds))
        step_lists.append(arrivals[arrival](stories[-1], dice))
    return stories, step_lists


def in_rounds(step_lists, count):
    """Cuts each list at random points, and returns the steps of each round."""
    dice, rounds = random.Random(SEED), [[] for _ in range(count)]
    for steps in step_lists:
        cuts = [0, *sorted(dice.randint(1, len(steps)) for _ in range(count - 1)), len(steps)]
        for n, round_ in enumerate(rounds):
            round_ += steps[cuts[n]:cuts[n + 1]]
    return rounds


def settled_rows(rounds):
    """Captures that only an export has told of, and that come to the whole payment, are not put on record. So where their webhooks come
    later, it takes one more import to date them."""
    return [step for steps in rounds for step in steps if isinstance(step, Row) and ",Settled," in step.line]


def tell(shop, steps, together=False):
    """One round: its orders, then its webhooks, then an export of each source with its rows."""
    orders = ",".join(step.id for step in steps if isinstance(step, Order))
    shop.sql(f"INSERT INTO orders SELECT unnest('{{{orders}}}'::text[]), 'pending', 10, 'EUR'")
    webhooks = [step for step in steps if not isinstance(step, (Order, Row))]
    if together:
        shop.send_together(webhooks)
    else:
        for webhook in webhooks:
            shop.send(webhook)
    for source, header in EXPORT_HEADERS.items():
        if lines := dict.fromkeys(step.line for step in steps if isinstance(step, Row) and step.source == source):
            (shop.dir / "export.csv").write_text("\n".join([header, *lines, ""]), encoding="utf-8")
            report = shop.cli("reconcile", source, "--csv", shop.dir / "export.csv", "--apply", "--skip-orders", expect=(0, 1))
            assert "Compared: " in report, report


def run_jobs(shop):
    """A pass may end before it sees the job of a payment that it has just brought to its late order."""
    shop.poll()
    if shop.count("outbox", "state = 'pending'"):
        shop.poll()
    assert not shop.count("outbox", "state IN ('pending', 'dead')"), "jobs are left over"


@dataclass
class Ending:
    """Of a payment, in cents."""
    months: dict = field(default_factory=dict)
    kinds: set = field(default_factory=set)  # of its entries
    refunded: int = 0  # by those
    jobs: list = field(default_factory=list)  # `payment.*` that are not cancelled, with the `refund_id` that their handler got

    def of_topic(self, topic):
        return [job for job in self.jobs if job["topic"] == topic]

    def job_ids(self):
        return [job["id"] for job in self.jobs]

    def refunds_told(self):
        return sum(job["cents"] for job in self.of_topic("payment.refunded")) - sum(job["cents"] for job in self.of_topic("payment.refund_failed"))

    def net(self):
        return sum(self.months.values())


def endings(shop):
    """By the payment's id."""
    found = defaultdict(Ending)
    for row in rows(shop, f"""
            SELECT payment_id, (sum(amount) * 100)::bigint AS cents,
                   CASE WHEN extract(year FROM occurred_at) > {LAST_STORY_YEAR} THEN '{ON_ARRIVAL}' ELSE to_char(occurred_at, 'YYYY-MM') END AS month
            FROM (SELECT payment_id, amount, occurred_at AT TIME ZONE 'UTC' AS occurred_at FROM paidonce.ledger) l
            GROUP BY 1, 3 HAVING sum(amount) <> 0"""):
        found[row["payment_id"]].months[row["month"]] = row["cents"]
    for row in rows(shop, "SELECT payment_id, kind, (sum(amount) * 100)::bigint AS cents FROM paidonce.ledger GROUP BY 1, 2"):
        found[row["payment_id"]].kinds.add(row["kind"])
        found[row["payment_id"]].refunded -= row["cents"] if row["kind"].startswith("refund") else 0
    for row in rows(shop, """SELECT id, payment_id, topic, (amount * 100)::bigint AS cents, job->>'refund_id' AS refund_id
                             FROM paidonce.outbox LEFT JOIN handled ON job->>'id' = id
                             WHERE state <> 'cancelled' AND topic LIKE 'payment.%' ORDER BY id"""):
        found[row["payment_id"]].jobs.append(row)
    return found


def differing(**comparisons):
    """Each is what was found and what the model says."""
    return [f"{what.replace('_', ' ')}: got {got}, want {want}" for what, (got, want) in comparisons.items() if got != want]


def ledger_faults(payment, ending):
    return differing(net=(ending.net(), payment.net())) or differing(months=(ending.months, payment.months()))


def job_faults(payment, ending, mistold=0):
    return differing(refunds_told=(ending.refunds_told() - mistold, payment.refunded()),
                     dispute_jobs=({topic: len(ending.of_topic(topic)) for topic in payment.dispute_jobs()}, payment.dispute_jobs()))


def refund_id_faults(payment, ending):
    """A job that was made from a running total, or from a row without an id, has none. A refund that was taken for the release of a hold
    is taken back, and told of again."""
    named = Counter((job["refund_id"], job["cents"]) for job in ending.of_topic("payment.refunded") if job["refund_id"])
    standing = Counter((refund.id, refund.cents) for refund in payment.refunds if not refund.undone_by and payment.refunds_have_ids)
    strangers = {name for name, _ in named} - {payment.release_id, *(refund.id for refund in payment.refunds)}
    return differing(refunds_without_their_job=(list(standing - named), []), unknown_refund_ids=(list(strangers), []),
                     refunds_told_twice=([refund for refund, count in named.items() if count > 1 and not payment.release_id], []))


def doubted_orders(shop):
    """An order that came after its money is not paid by too much of it, nor by an export's row: its number may have been given out twice."""
    return set(shop.sql("SELECT order_id FROM paidonce.attention WHERE reason IN ('amount_mismatch', 'review', 'unknown_order')").split())


def order_faults(shop, stories):
    """Yields each story whose order is in a wrong state, or is not fulfilled exactly once, with the fault."""
    orders = {row["id"]: row for row in rows(shop, """
        SELECT o.id, o.state, count(j.id) AS jobs, count(j.id) FILTER (WHERE j.state = 'done') AS done, count(job) AS handled
        FROM orders o LEFT JOIN paidonce.outbox j ON j.order_id = o.id AND j.topic = 'order.paid' LEFT JOIN handled ON job->>'id' = j.id
        GROUP BY o.id""")}
    doubted = doubted_orders(shop)
    allowed = {"pending": [(0, 0, 0)], "paid": [(1, 1, 1)], "refunded": [(1, 0, 0), (1, 1, 1)]}
    for story in stories:
        order = orders[story.order]
        held = [(1, 0, 0)] if story.is_charged_back() else []
        if story.order in doubted and story.is_late and order["state"] != "paid" and not order["done"]:
            continue
        if order["state"] not in story.states() or (order["jobs"], order["done"], order["handled"]) not in allowed[order["state"]] + held:
            yield story, f"the order ended as {order}, want {story.states()}"


def require_none(faults, rounds):
    """Each fault is a story and a text. Shows the shortest stories, with their steps as they were told."""
    def told(story):
        own = natural(story)
        return [f"    round {n}: {step.body.decode() if hasattr(step, 'body') else step}" for n, steps in enumerate(rounds) for step in steps if step in own]

    faults = sorted(faults, key=lambda fault: len(natural(fault[0])))
    shown = ["\n".join([text, f"  {story}", *told(story)]) for story, text in faults[:3]]
    assert not faults, "\n".join([f"{len(faults)} faults with SEED={SEED} STORIES={STORIES}", *shown])
