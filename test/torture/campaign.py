"""A seeded campaign of faults under live traffic, judged against the senders' own record."""
import collections
import contextlib
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from notices import api
from rig import BUILD, ORDERS_TABLE, Shop
from scenes import API
from senders import SECRETS
from torture import subscribed
from torture.faults import Faults
from torture.fetched import Mollie
from torture.spending import Spenders
from torture.traffic import Senders, stories
from torture.trouble import REFUSING_TRIGGER, Trouble
from torture.watched import Watched


def rows(shop, query):
    return [line.split("|") for line in shop.sql(query).splitlines()]


def _judge_orders(shop, arrived):
    """An order whose chargeback stands was either shipped before that, or is held and before a person."""
    orders = sorted({errand.order for errand in arrived} - {None})
    held = shop.sql("SELECT order_id FROM paidonce.attention WHERE reason = 'fulfilment_held'").split()
    yield from (f"held with no chargeback that stands: {order}" for order in set(held) - {errand.order for errand in arrived if errand.dispute == "lost"})
    if sorted(shop.sql("SELECT id FROM orders WHERE state = 'paid'").split()) != orders:
        yield "the paid orders are not one for each order that was paid for"
    if sorted(shop.sql("TABLE parcels").split() + held) != orders:
        yield "the fulfilments are not one for each order that was paid for"


def judge(shop, errands, sent):
    deliveries = rows(shop, "SELECT event_id, count(*) FROM paidonce.deliveries "
                            "WHERE source <> 'mollie' AND event_type <> 'balance.topped_up' AND event_id NOT LIKE 'spend:%' GROUP BY 1")
    logged = collections.Counter({key: int(count) for key, count in deliveries})
    yield from (f"answered 200 but not stored: {key}" for key, count in sent.acknowledged.items() if logged[key] < count)
    yield from (f"verified but lost: {key}" for key in sent.verified if not logged[key])
    yield from (f"stored but never sent: {key}" for key in logged.keys() - {errand.key for errand in errands})

    arrived = [errand for errand in errands if errand.operation and (errand.key is None or logged[errand.key])]
    booked = collections.defaultdict(list)
    for operation, amount in rows(shop, "SELECT kind || ' ' || coalesce(payment_id, item_id), amount FROM paidonce.ledger "
                                        "WHERE account IS NULL OR account NOT LIKE 'spender%'"):
        booked[operation].append(Decimal(amount))
    owed = {errand.operation: [errand.amount] for errand in arrived}
    yield from (f"not booked once: {operation}: {booked[operation]}" for operation in owed.keys() | booked.keys() if booked[operation] != owed.get(operation))

    yield from _judge_orders(shop, arrived)
    if len({job["id"] for job in shop.jobs()}) != sum(operation.startswith("refund") for operation in owed):
        yield "the refunds' jobs are not one for each refund"
    audit = subprocess.run([shop.build / "paidonce", "audit"], env=shop.env, capture_output=True, encoding="utf-8")
    if audit.returncode != 0:
        yield "audit: " + audit.stdout[:300] + audit.stderr


def campaign(shop, events, kills, seed, build=BUILD, progress=lambda faults_done: None):
    """Returns what happened, as counts, and each broken promise."""
    dice, subscribers, spenders = random.Random(seed), subscribed.Subscribers(), Spenders()
    with api("mollie") as server, contextlib.closing(Shop(shop.postgres)) as other:
        for each in (shop, other):
            each.build, each.query_timeout_s = build, 900
        watched = Watched(other)
        errands, deliveries = stories(dice, events, Mollie(server), subscribers, spenders, watched)
        _open(shop, len(errands), server)
        faults, other_faults, trouble = Faults(shop, dice), Faults(other, dice), Trouble(shop, dice)
        sent = Senders(lambda errand: (other if errand.event.provider == "watched" else shop).port)
        spenders.top_up(shop)
        held_up = _strike(faults.plan(kills, other_faults), deliveries, faults, sent, trouble, progress)
        faults.settle()
        other_faults.settle()
        unnoticed = list(watched.judge())
    return ({"events": len(errands), "subscriptions": len(subscribers.lives), **sent.counts, **(faults.counts + other_faults.counts), **trouble.counts,
             "orders paid in parts": len({errand.order for errand in errands if not errand.is_enough}),
             "orders charged back": len({errand.order for errand in errands if errand.dispute}),
             "orders held for a chargeback": shop.count("attention", "reason = 'fulfilment_held'"),
             "spends": sum(spenders.asked.values()), "spends granted": len(sent.granted),
             "orders watched": len(watched.woo.orders), "orders watched that disagree": len(watched.disagreeing)},
            [*held_up, *judge(shop, errands, sent), *subscribers.judge(shop), *spenders.judge(shop, sent.granted), *unnoticed])


def _open(shop, orders, mollie):
    hang = shop.script("hang.sh", f"while [ -e {shop.dir}/hang ]; do sleep 0.1; done")
    shop.open("qvard", "prepaid", serve=False,
              extra=f"[http]\nlog = /dev/null\n{API}[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\nsubscriptions = yes\n"
                    f"{mollie.section}fetches_per_second = 1000\n{subscribed.HANDLER}[handler hang]\ntopics = payment.*\nexec = {hang}\n",
              handler=f"[handler ship]\ntopics = order.paid\nsql = public.ship\n[handler tell]\ntopics = payment.refunded\nexec = {shop.dir}/handler\n",
              table=f"""{ORDERS_TABLE}; CREATE TABLE parcels (order_id text); CREATE INDEX ON parcels (order_id);
                        CREATE FUNCTION ship(jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO parcels VALUES ($1->>'order_id') $$;
                        {REFUSING_TRIGGER}; {subscribed.TABLE};
                        INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(0, {orders}) n""")


def _strike(plan, deliveries, faults, sent, trouble, progress):
    """Each fault strikes within its own share of the deliveries. Returns the violations that are seen meanwhile."""
    held_up, sending = [], collections.deque()
    troubled = range(2, len(plan), max(10, len(plan) // 50))  # at most about 50 shares, since each stalls the senders for seconds
    with ThreadPoolExecutor(12) as pool:
        for n, fault in enumerate(plan):
            errands = deliveries[n * len(deliveries) // len(plan):(n + 1) * len(deliveries) // len(plan)]
            with trouble.for_some(errands, held_up) if n in troubled else contextlib.nullcontext():
                share = [pool.submit(sent.deliver, errand, faults.dice.random() < 0.02) for errand in errands]
                share[len(share) // 3].result()
            fault()
            progress(n + 1)
            faults.hurry_notices()
            sending += share
            while sending and (sending[0].done() or n == len(plan) - 1):
                sending.popleft().result()
    return held_up
