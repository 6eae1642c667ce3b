"""What happened to an order and its payments, and what must come of it. Amounts are in cents.

The model reads only this, and never the events that story_makers.py writes about it.
"""
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations
from typing import Optional

PRICE = 1000  # of every order, in EUR
ON_ARRIVAL = "on arrival"  # the date of a movement that no report dates


@dataclass
class Movement:
    id: str
    cents: int
    at: datetime
    undone_by: Optional["Movement"] = None  # its failure, or the return of all or part of a chargeback
    dated: Optional[datetime] = field(init=False)  # by its best witness, which may be later than `at`, or state no time

    def __post_init__(self):
        self.dated = self.at

    def __repr__(self):
        dated = "" if self.dated == self.at else f" dated {self.dated or ON_ARRIVAL}"
        return f"{self.cents} at {self.at:%F %R}{dated}" + (f" undone by {self.undone_by}" if self.undone_by else "")

    def left(self):
        return self.cents - (self.undone_by.cents if self.undone_by else 0)


@dataclass
class Payment:
    provider: str
    id: str
    order: Optional[str]  # that it names
    price: int  # what it counts toward the order: before a coupon, or what Adyen authorised
    currency: str = "EUR"
    captures: list = field(default_factory=list)
    refunds: list = field(default_factory=list)
    chargebacks: list = field(default_factory=list)
    disputes: int = 0
    release_id: Optional[str] = None  # of a released hold that the provider reports as a refund
    refunds_have_ids: bool = True  # in every report of them
    reports: list = field(default_factory=list, repr=False)  # of (when it is sent, the webhook or the export's row)

    def collected(self):
        return sum(capture.left() for capture in self.captures)

    def refunded(self):
        return sum(refund.left() for refund in self.refunds)

    def net(self):
        return self.collected() - self.refunded() - sum(chargeback.left() for chargeback in self.chargebacks)

    def net_per(self, period):
        """`period` is a format of strftime. Money that comes back does so on its own date."""
        sums = Counter()
        for sign, movements in ((1, self.captures), (-1, self.refunds), (-1, self.chargebacks)):
            for movement in movements:
                for direction, step in ((sign, movement), (-sign, movement.undone_by)):
                    if step:
                        sums[step.dated.strftime(period) if step.dated else ON_ARRIVAL] += direction * step.cents
        return {when: cents for when, cents in sums.items() if cents}

    def months(self):
        return self.net_per("%Y-%m")

    def dispute_jobs(self):
        return {"payment.disputed": self.disputes, "payment.charged_back": len(self.chargebacks),
                "payment.dispute_won": sum(bool(chargeback.undone_by) for chargeback in self.chargebacks)}

    def counts(self):
        return bool(self.captures and self.order) and self.currency == "EUR"

    def stands(self):
        return self.refunded() < self.collected()

    def worth(self):
        return self.price - self.refunded() if self.stands() else 0


@dataclass
class Story:
    order: str
    payments: list
    is_late: bool = False  # whether the shop stored the order after some report of it

    def is_charged_back(self):
        return any(chargeback.left() for payment in self.payments for chargeback in payment.chargebacks)

    def states(self):
        """In which the order may end. Arrival decides only whether parts were ever enough together, before some went back."""
        ours = [payment for payment in self.payments if payment.counts()]
        whole = [payment for payment in ours if payment.price >= PRICE]
        parts = [payment for payment in ours if payment.price < PRICE]
        if any(payment.stands() for payment in whole) or sum(payment.worth() for payment in parts if not payment.chargebacks) >= PRICE:
            return {"paid"}
        # Parts that settled the order carry it for as long as any of their money is left.
        sets = [some for size in (2, 3) for some in combinations(parts, size) if sum(payment.price for payment in some) >= PRICE]
        return {"refunded" if whole else "pending"} | {"paid" if any(payment.stands() for payment in some) else "refunded" for some in sets}

    def second_payments(self):
        """How many may be shown as `already_paid`. Parts may have been first: two short ones, or one whose coupon was not known yet."""
        standing = [payment for payment in self.payments if payment.counts() and payment.stands()]
        whole = sum(payment.price >= PRICE for payment in standing)
        parts = sum(payment.collected() < PRICE for payment in standing)
        return {max(0, whole - 1)} | ({whole, max(0, whole - 2)} if parts > 1 else set())
