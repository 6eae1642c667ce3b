"""A seeded campaign of faults under live traffic, judged against the senders' own record."""
import collections
import contextlib
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from notices import api
from rig import BUILD, ORDERS_TABLE
from senders import SECRETS
from torture import subscribed
from torture.faults import Faults
from torture.fetched import Mollie
from torture.traffic import Senders, stories
from torture.trouble import REFUSING_TRIGGER, Trouble


def rows(shop, query):
    return [line.split("|") for line in shop.sql(query).splitlines()]


def judge(shop, errands, sent):
    deliveries = rows(shop, "SELECT event_id, count(*) FROM paidonce.deliveries WHERE source <> 'mollie' GROUP BY 1")
    logged = collections.Counter({key: int(count) for key, count in deliveries})
    yield from (f"answered 200 but not stored: {key}" for key, count in sent.acknowledged.items() if logged[key] < count)
    yield from (f"verified but lost: {key}" for key in sent.verified if not logged[key])
    yield from (f"stored but never sent: {key}" for key in logged.keys() - {errand.key for errand in errands})

    arrived = [errand for errand in errands if errand.operation and (errand.key is None or logged[errand.key])]
    booked = collections.defaultdict(list)
    for operation, amount in rows(shop, "SELECT kind || ' ' || coalesce(payment_id, item_id), amount FROM paidonce.ledger"):
        booked[operation].append(Decimal(amount))
    owed = {errand.operation: [errand.amount] for errand in arrived}
    yield from (f"not booked once: {operation}: {booked[operation]}" for operation in owed.keys() | booked.keys() if booked[operation] != owed.get(operation))

    orders = sorted({errand.order for errand in arrived} - {None})
    for what, query in (("paid orders", "SELECT id FROM orders WHERE state = 'paid'"), ("fulfilments", "TABLE parcels")):
        if sorted(shop.sql(query).split()) != orders:
            yield f"the {what} are not one for each order that was paid for"
    if len({job["id"] for job in shop.jobs()}) != sum(operation.startswith("refund") for operation in owed):
        yield "the refunds' jobs are not one for each refund"
    audit = subprocess.run([shop.build / "paidonce", "audit"], env=shop.env, capture_output=True, encoding="utf-8")
    if audit.returncode != 0:
        yield "audit: " + audit.stdout[:300] + audit.stderr


def campaign(shop, events, kills, seed, build=BUILD, progress=lambda faults_done: None):
    """Returns what happened, as counts, and each broken promise."""
    dice, subscribers = random.Random(seed), subscribed.Subscribers()
    with api("mollie") as server:
        errands, deliveries = stories(dice, events, Mollie(server), subscribers)
        shop.build, shop.query_timeout_s = build, 900
        _open(shop, len(errands), server)
        faults, sent, trouble = Faults(shop, dice), Senders(shop), Trouble(shop, dice)
        held_up = _strike(faults.plan(kills), deliveries, faults, sent, trouble, progress)
        faults.settle()
    return ({"events": len(errands), "subscriptions": len(subscribers.lives), **sent.counts, **faults.counts, **trouble.counts,
             "orders paid in parts": len({errand.order for errand in errands if not errand.is_enough})},
            [*held_up, *judge(shop, errands, sent), *subscribers.judge(shop)])


def _open(shop, orders, mollie):
    hang = shop.script("hang.sh", f"while [ -e {shop.dir}/hang ]; do sleep 0.1; done")
    shop.open("qvard", "prepaid", serve=False,
              extra=f"[http]\nlog = /dev/null\n[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\nsubscriptions = yes\n"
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
