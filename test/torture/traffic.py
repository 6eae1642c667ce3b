"""What is sent, how, and the senders' own record of it."""
import collections
import contextlib
import http.client
import threading
import time
from dataclasses import dataclass
from decimal import Decimal

import senders

TEN = Decimal(10)


@dataclass
class Errand:
    event: senders.Event
    key: str        # the event's id as it is stored; None for a notice, a spend, and what the watched shop gets
    operation: str  # the movement of money that it reports, as "kind subject"; may be None
    amount: Decimal
    order: str = None
    is_enough: bool = True  # to pay that order
    dispute: str = None     # "won" or "lost", if that order is charged back


def _stripe_story(dice, n):
    """A checkout, of whose events only the session need name the order, and perhaps a refund."""
    payment, order, named = f"pi_{n}", f"o{n}", dice.choice([None, f"o{n}"])
    reports = [(senders.session(payment, order), order), (senders.intent(payment, named), named), (senders.charge(payment, named), named)]
    refunds = [senders.refund(payment, "a", 300), senders.charge(payment, kind="refunded", refunded=300)] if dice.random() < 0.2 else []
    return [*(Errand(sent, sent.id, f"payment {payment}", TEN, its_order) for sent, its_order in reports[:dice.choice((2, 3))]),
            *(Errand(sent, sent.id, f"refund {payment}", Decimal(-3)) for sent in refunds)]


def _parts_story(dice, n):
    """Two payments that are enough only together."""
    first = dice.randint(1, 999)
    parts = [(f"pi_{n}_{k}", cents) for k, cents in enumerate((first, 1000 - first))]
    return [Errand(sent, sent.id, f"payment {payment}", Decimal(cents) / 100, f"o{n}", is_enough=False)
            for payment, cents in parts for sent in [senders.intent(payment, f"o{n}", amount=cents)]]


def _chargeback_story(dice, n):
    payment, end = f"pi_{n}", dice.choice(("won", "lost"))
    reports = [(senders.intent(payment, f"o{n}"), "payment", TEN), (senders.dispute(payment, "funds_withdrawn", "needs_response"), "chargeback", -TEN)]
    if end == "won":
        reports.append((senders.dispute(payment, "funds_reinstated", "won"), "chargeback_reversed", TEN))
    return [Errand(sent, sent.id, f"{kind} {payment}", amount, f"o{n}", dispute=end) for sent, kind, amount in reports]


def _prepaid_story(dice, n):
    twins = [senders.prepaid("message.charged", f"account{n % 3}", message_id=f"m{n}", amount="0.0075") for _ in range(dice.randint(1, 2))]
    return [Errand(sent, sent.id, f"debit m{n}", Decimal("-0.0075")) for sent in twins]


def _qvard_story(dice, n):
    return [Errand(senders.qvard(f"o{n}"), f"o{n}:completed", f"payment o{n}", TEN, f"o{n}")]


def stories(dice, events, mollie, subscribers, spenders, watched):
    """Errands, each one to three times, shuffled among their neighbours."""
    def errands_of(teller):
        return lambda dice, n: [Errand(*parts) for parts in teller.story(dice, n)]
    weights = {_qvard_story: 20, _stripe_story: 36, _prepaid_story: 14, _parts_story: 6, _chargeback_story: 4,
               errands_of(mollie): 4, errands_of(subscribers): 2, errands_of(spenders): 10, errands_of(watched): 4}
    errands = []
    while len(errands) < events:
        errands += dice.choices(list(weights), weights.values())[0](dice, len(errands))
    places = [(n + dice.uniform(0, dice.choice((4, 200))), errand) for n, errand in enumerate(errands) for _ in range(dice.choice((1, 1, 2, 3)))]
    return errands, [errand for _, errand in sorted(places, key=lambda place: place[0])]


class Senders:
    def __init__(self, port_of):
        self.port_of, self.lock = port_of, threading.Lock()
        self.counts = collections.Counter()
        self.acknowledged = collections.Counter()  # 200s, by key
        self.verified = set()                      # keys that the responder itself answered, with 200 or 503
        self.granted = set()                       # the bodies of spends that were answered 200

    def attempt(self, errand, abandon):
        outcome = "requests without an answer from the responder"
        with contextlib.suppress(OSError, http.client.HTTPException), \
                contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port_of(errand), timeout=20)) as link:
            link.request("POST", f"/hooks/{errand.event.source}", errand.event.body, errand.event.headers())
            answer = None if abandon else link.getresponse()
            if abandon or answer.status == 200 or answer.getheader("Content-Type") == "application/problem+json":
                outcome = "requests abandoned" if abandon else f"requests answered {answer.status}"
        with self.lock:
            self.counts[outcome] += 1
            self.counts["notices answered 200"] += errand.event.source == "mollie" and outcome.endswith("200")
            if errand.event.provider == "application" and outcome.endswith("200"):
                self.granted.add(errand.event.body)
            if errand.key and outcome.endswith(("200", "503")):
                self.acknowledged[errand.key] += outcome.endswith("200")
                self.verified.add(errand.key)
        assert not outcome.endswith(("400", "404")), f"{outcome}: {errand.event.body[:80]}"
        return outcome.endswith(("200", "402"))

    def deliver(self, errand, abandon_first):
        """Qvard tries five times and falls silent. The others go on."""
        for attempt in range(5 if errand.event.provider == "qvard" else 1000):
            if self.attempt(errand, abandon_first and attempt == 0):
                return
            time.sleep(min(0.01 * 2 ** attempt, 0.3))
        with self.lock:
            self.counts[f"deliveries that {errand.event.provider} gave up"] += 1
