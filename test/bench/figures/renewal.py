"""Renewals of Stripe subscriptions a second (six events each), beside checkouts"""
from dataclasses import replace
from statistics import median

from bench import load, pool
from bench.checkout import checkouts
from bench.figures.checkout import MOST
from bench.stage import ROUNDS, ratio, rounds, say
from senders import SECRETS
from subscribers import MONTH, START, Bill, Life, State, Stripe

SUBSCRIBERS = 1500


def period(subscriber, month):
    """The events of one paid month, with only the members that paidonce reads."""
    begins = START + month * MONTH
    life = Life(f"sub_{subscriber}", f"user_{subscriber}", [State(START, "active", "basic", (START, START + MONTH))])
    bill = Bill(f"{subscriber}_{month}", begins, "renewal" if month else "first", "basic", (begins, begins + MONTH), 2900, paid_at=begins + 20)
    teller = Stripe(basil=True)
    events = [*teller.state(life, State(begins, "active", "basic", bill.period)), *teller.bill(life, bill)]
    return [replace(event, source="saas") for event in events]


def renewals(shop, month):
    before = shop.count("ledger_entries")
    events = [event for subscriber in range(SUBSCRIBERS) for event in period(subscriber, month)]
    result, each = load.shoot(shop, events), len(events) / SUBSCRIBERS
    booked = int(shop.sql("SELECT pg_sleep(0.2); SELECT count(*) FROM paidonce.ledger_entries")) - before
    assert result.refused == 0 and result.requests < len(events) and abs(booked - result.requests / each) <= load.CONNECTIONS, (result, booked)
    return result.rate / each


def measure(stage):
    plain = stage.shop()
    saas = stage.shop(extra=f"[source saas]\nprovider = stripe\nsecret = {SECRETS['stripe']}\nscope = saas\nsubscriptions = yes\n"
                            "[handler grant]\ntopics = subscription.paid\nsql = public.no_op")
    load.add_orders(pool.serve(plain), (ROUNDS + 1) * MOST)
    pool.serve(saas).send_together([event for subscriber in range(SUBSCRIBERS) for event in period(subscriber, 0)])
    stage.settle()
    months = iter(range(1, ROUNDS + 2))
    rates = rounds(renewals=lambda: renewals(saas, next(months)), checkouts=lambda: checkouts(plain, MOST).rate / 3)
    say("renewals a second", round(median(rates["renewals"])))
    say("over checkouts a second", ratio(rates["renewals"], rates["checkouts"]))
    saas.cli("audit")
