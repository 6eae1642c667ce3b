"""Lives of subscriptions: what happened, what should follow from it, and how each provider tells of it.

The model reads a life and never its events.
"""
import json
import time
from dataclasses import dataclass, field

from gateways import request
from senders import BASIL, BEFORE_BASIL, charge, dispute, enveloped, intent, refund, serial, stripe

START, DAY, MONTH = 1750000000, 86400, 30 * 86400
PRICES = {"basic": 2900, "pro": 4900}


@dataclass
class State:
    at: int
    status: str
    plan: str
    period: tuple
    cancel_at: int = None


@dataclass
class Bill:
    id: str
    at: int
    reason: str  # first, renewal or change
    plan: str
    period: tuple
    amount: int
    way: str = "card"   # or trial, credit, outside; or unpaid
    failures: int = 0
    back: str = ""      # part, refund, chargeback, won
    paid_at: int = None

    def cash(self):
        return self.amount if self.way == "card" else 0

    def kept(self):
        return {"part": self.cash() - 100, "refund": 0, "chargeback": 0}.get(self.back, self.cash())


@dataclass
class Life:
    id: str
    reference: str
    states: list = field(default_factory=list)
    bills: list = field(default_factory=list)

    def paid(self):
        return [bill for bill in self.bills if bill.way != "unpaid"]

    def standing(self):
        return [bill for bill in self.paid() if bill.back not in ("refund", "chargeback")]

    def paid_through(self):
        return max((bill.period[1] for bill in self.standing()), default=None)

    def plan(self):
        """Every plan has a bill, so the last bill that stands says which one is paid for."""
        return (self.standing() or self.states)[-1].plan

    def row(self):
        last = self.states[-1]
        return [self.reference, f"c{self.id}", last.status, self.plan(), self.paid_through(), last.cancel_at]

    def net(self):
        return sum(bill.kept() for bill in self.bills)


def invent(dice, name, reference, can):
    """`can` names what the provider has, of: credit, outside, disputes, ending, change."""
    life, plan, begins = Life(name, reference), "basic", START + dice.randrange(MONTH)

    def bill(at, reason, period, amount, way="card", failures=0):
        back = dice.choice([""] * 6 + ["part", "refund"] + ["chargeback", "won"] * ("disputes" in can)) if way == "card" else ""
        life.bills.append(Bill(f"{name}{len(life.bills)}", at, reason, plan, period, amount, way, failures, back, at + 20 + failures * DAY))
        return life.bills[-1].paid_at

    if dice.random() < 0.3:
        period = begins, begins + 14 * DAY
        life.states.append(State(begins, "trialing", plan, period))
        bill(begins, "first", period, 0, "trial")
        begins = period[1]
    for _ in range(dice.randint(not life.bills, 3)):
        period, later = (begins, begins + MONTH), bool(life.bills)
        failures = dice.choice([0, 0, 1, 2]) * later
        way = dice.choice(["card"] * 5 + ["unpaid"] * bool(failures) * 3 + [way for way in ("credit", "outside") if way in can and later and not failures])
        if not later:
            life.states.append(State(begins, "incomplete", plan, period))
        if failures:
            life.states.append(State(begins + 30, "past_due", plan, period))
        paid_at = bill(begins, "renewal" if later else "first", period, PRICES[plan], way, failures)
        if way == "unpaid":
            return life if dice.random() < 0.5 else end(life, begins + 9 * DAY)
        life.states.append(State(paid_at + 1, "active", plan, period))
        if plan == "basic" and "change" in can and dice.random() < 0.25:
            plan = "pro"
            life.states.append(State(begins + 15 * DAY, "active", plan, period))
            bill(begins + 15 * DAY, "change", (begins + 15 * DAY, period[1]), 1000)
        begins = period[1]
    last, fate = life.states[-1], dice.choice(["", "paused", "ended", "ending" if "ending" in can else ""])
    if fate == "paused" and last.status == "active":
        life.states.append(State(begins - DAY, "paused", plan, last.period))
    elif fate == "ending" and last.status == "active":
        life.states.append(State(begins - DAY, "active", plan, last.period, begins))
    return end(life, begins) if fate == "ended" else life


def end(life, at):
    life.states.append(State(at, "ended", life.states[-1].plan, life.states[-1].period))
    return life


def iso(at, fraction=".000000"):
    return at and time.strftime(f"%Y-%m-%dT%H:%M:%S{fraction}Z", time.gmtime(at))


def refunded(bill):
    return {"part": 100, "refund": bill.amount}.get(bill.back)


class Teller:
    def tell(self, life):
        return [*(event for state in life.states for event in self.state(life, state)),
                *(event for bill in life.bills for event in self.bill(life, bill))]


class Stripe(Teller):
    source, can = "stripe", {"credit", "outside", "disputes", "ending", "change"}

    def __init__(self, basil):
        self.basil = basil

    def at(self, at, *events):
        return [enveloped(event, created=at, api_version=BASIL if self.basil else BEFORE_BASIL) for event in events]

    def subscription(self, life, state):
        period = dict(zip(("current_period_start", "current_period_end"), state.period))
        return {"id": life.id, "object": "subscription", "customer": f"c{life.id}", "metadata": {"order_id": life.reference},
                "status": {"ended": "canceled", "paused": "active"}.get(state.status, state.status), "livemode": True,
                "pause_collection": {"behavior": "void"} if state.status == "paused" else None,
                "cancel_at_period_end": bool(state.cancel_at), "cancel_at": state.cancel_at if self.basil else None,
                "items": {"data": [{"price": {"id": state.plan}, **(period if self.basil else {})}]}, **({} if self.basil else period)}

    def state(self, life, state):
        kind = "created" if state is life.states[0] else "deleted" if state.status == "ended" else "updated"
        return self.at(state.at, stripe(f"customer.subscription.{kind}", self.subscription(life, state)))

    def line(self, amount, plan, period, proration=False, one_off=False):
        line = {"amount": amount, "period": dict(zip(("start", "end"), period))}
        if not self.basil:
            return {**line, "proration": proration, "price": {"id": plan, "type": "one_time" if one_off else "recurring"}}
        return {**line, "pricing": {"price_details": {"price": plan}},
                "parent": {"invoice_item_details" if one_off else "subscription_item_details": {"proration": proration}}}

    def invoice(self, life, bill, status="paid"):
        lines = [self.line(bill.amount, bill.plan, bill.period)]
        if bill.reason == "change":
            lines = [self.line(-1450, "basic", bill.period, True), self.line(2450, "pro", bill.period, True)]
        due = 0 if bill.way == "credit" else bill.amount
        details = {"metadata": {"order_id": life.reference}}
        fields = {"id": f"in_{bill.id}", "object": "invoice", "customer": f"c{life.id}", "status": status, "created": bill.at, "livemode": True,
                  "billing_reason": {"first": "subscription_create", "renewal": "subscription_cycle", "change": "subscription_update"}[bill.reason],
                  "subtotal": bill.amount, "total": bill.amount, "amount_due": due, "period_start": bill.at - MONTH, "period_end": bill.at,
                  "amount_paid": 0 if status != "paid" or (bill.way == "outside" and not self.basil) else due, "currency": "eur",
                  "lines": {"has_more": False, "data": [self.line(0, "setup", (bill.at, bill.at + 12 * MONTH), one_off=True), *lines]}}
        if self.basil:
            return {**fields, "parent": {"subscription_details": {"subscription": life.id, **details}}}
        return {**fields, "subscription": life.id, "subscription_details": details, "paid_out_of_band": bill.way == "outside",
                "payment_intent": f"pi_{bill.id}" if due else None}

    def link(self, bill):
        return {"id": f"inpay_{bill.id}", "invoice": f"in_{bill.id}", "status": "paid", "amount_paid": bill.amount, "livemode": True,
                "payment": {"type": "payment_intent", "payment_intent": f"pi_{bill.id}"}}

    def money(self, life, bill):
        about = {"customer": f"c{life.id}", **({} if self.basil else {"invoice": f"in_{bill.id}"})}
        return self.at(bill.paid_at, intent(f"pi_{bill.id}", amount=bill.amount, **about), charge(f"pi_{bill.id}", amount=bill.amount, **about))

    def bill(self, life, bill):
        payment = f"pi_{bill.id}"
        for n in range(bill.failures):
            yield from self.at(bill.at + 30 + n * DAY, stripe("invoice.payment_failed", self.invoice(life, bill, "open")),
                               intent(payment, amount=bill.amount, kind="payment_failed"))
        if bill.way != "unpaid":
            yield from self.at(bill.paid_at, stripe("invoice.paid", self.invoice(life, bill)))
        if bill.way == "card":
            yield from self.at(bill.paid_at, stripe("invoice.payment_succeeded", self.invoice(life, bill)),
                               *[stripe("invoice_payment.paid", self.link(bill))] * self.basil)
            yield from self.money(life, bill)
        if refunded(bill):
            yield from self.at(bill.paid_at + DAY, refund(payment, "a", refunded(bill)),
                               charge(payment, amount=bill.amount, kind="refunded", refunded=refunded(bill)))
        if bill.back in ("chargeback", "won"):
            yield from self.at(bill.paid_at + DAY, dispute(payment, "funds_withdrawn", "needs_response", bill.amount),
                               *[dispute(payment, "funds_reinstated", "won", bill.amount)] * (bill.back == "won"))


class Paddle(Teller):
    source, can = "paddle", {"credit", "disputes", "ending", "change"}

    def event(self, kind, at, data, fraction=".000000"):
        return request("paddle", {"event_id": f"evt_{next(serial)}", "event_type": kind, "occurred_at": iso(at, fraction), "data": data})

    def common(self, life, plan):
        return {"customer_id": f"c{life.id}", "custom_data": {"order_id": life.reference}, "currency_code": "EUR",
                "items": [{"price": {"id": plan, "billing_cycle": {"interval": "month", "frequency": 1}}}]}

    def subscription(self, life, state):
        running = state.status not in ("paused", "ended")
        return {"id": life.id, **self.common(life, state.plan), "status": {"ended": "canceled", "incomplete": "active"}.get(state.status, state.status),
                "current_billing_period": dict(zip(("starts_at", "ends_at"), map(iso, state.period))) if running else None,
                "scheduled_change": state.cancel_at and {"action": "cancel", "effective_at": iso(state.cancel_at)}, "updated_at": iso(state.at)}

    def state(self, life, state):
        if state is life.states[0]:
            return [self.event("subscription.created", state.at, {**self.subscription(life, state), "transaction_id": f"txn_{life.bills[0].id}"})]
        return [self.event("subscription.canceled" if state.status == "ended" else "subscription.updated", state.at, self.subscription(life, state))]

    def transaction(self, life, bill):
        totals = {"subtotal": bill.amount, "tax": 0, "total": bill.amount, "grand_total": 0 if bill.way == "credit" else bill.amount}
        return {"id": f"txn_{bill.id}", **self.common(life, bill.plan), "subscription_id": life.id, "status": "completed", "billed_at": iso(bill.at),
                "origin": {"first": "web", "renewal": "subscription_recurring", "change": "subscription_update"}[bill.reason],
                "billing_period": dict(zip(("starts_at", "ends_at"), map(iso, bill.period))),
                "details": {"totals": {name: str(value) for name, value in totals.items()}}}

    def bill(self, life, bill):
        whole = self.transaction(life, bill)
        early = {**whole, "subscription_id": None, "billing_period": None} if bill.reason == "first" else whole
        yield self.event("transaction.created", bill.at, early)
        for n in range(bill.failures):
            yield from (self.event(kind, bill.at + 30 + n * DAY, whole) for kind in ("transaction.payment_failed", "transaction.past_due"))
        if bill.way != "unpaid":
            yield from (self.event("transaction.paid", bill.paid_at, early), self.event("transaction.completed", bill.paid_at + 2, whole))
        for action in {"part": ["refund"], "refund": ["refund"], "chargeback": ["chargeback"], "won": ["chargeback", "chargeback_reverse"]}.get(bill.back, []):
            yield self.event("adjustment.created", bill.paid_at + DAY, {
                "id": f"adj_{action}{bill.id}", "transaction_id": whole["id"], "subscription_id": life.id, "action": action, "status": "approved",
                "currency_code": "EUR", "totals": {"total": str(refunded(bill) or bill.amount)}})


class Polar(Teller):
    source, can = "polar", {"credit", "ending", "change"}

    def event(self, kind, at, data):
        return request("polar", {"type": kind, "timestamp": iso(at), "data": data})

    def subscription(self, life, state):
        return {"id": life.id, "customer_id": f"c{life.id}", "metadata": {"order_id": life.reference}, "product_id": state.plan,
                "status": "canceled" if state.status == "ended" else state.status, "created_at": iso(life.states[0].at),
                "modified_at": None if state is life.states[0] else iso(state.at), "cancel_at_period_end": bool(state.cancel_at),
                "ends_at": iso(state.cancel_at), "current_period_start": iso(state.period[0]), "current_period_end": iso(state.period[1])}

    def state(self, life, state):
        kind = "canceled" if state.cancel_at else {"ended": "revoked", "incomplete": "created", "trialing": "created"}.get(state.status, state.status)
        return [self.event(f"subscription.{name}", state.at, self.subscription(life, state)) for name in (kind, "updated")]

    def order(self, life, bill, present=None):
        present = present or next(state for state in life.states if state.period[1] == bill.period[1])
        return {"id": f"or_{bill.id}", "subscription_id": life.id, "customer_id": f"c{life.id}", "metadata": {"order_id": life.reference},
                "billing_reason": {"first": "subscription_create", "renewal": "subscription_cycle", "change": "subscription_update"}[bill.reason],
                "product_id": bill.plan, "currency": "eur", "total_amount": bill.amount, "due_amount": 0 if bill.way == "credit" else bill.amount,
                "status": "paid", "created_at": iso(bill.at), "subscription": self.subscription(life, present)}

    def bill(self, life, bill):
        yield self.event("order.created", bill.at, self.order(life, bill))
        if bill.way != "unpaid":
            yield self.event("order.paid", bill.paid_at, self.order(life, bill))
        if refunded(bill):
            yield self.event("order.refunded", life.states[-1].at, {**self.order(life, bill, life.states[-1]), "refunded_amount": refunded(bill)})


class LemonSqueezy(Teller):
    """Its order has the same number as one of its invoices, as may happen."""
    source, can = "lemon-squeezy", {"ending", "change"}

    def event(self, life, kind, at, name, **attributes):
        return request("lemon-squeezy", {"meta": {"event_name": kind, "custom_data": {"order_id": life.reference}}, "data": {
            "id": name, "attributes": {"customer_id": f"c{life.id}", "test_mode": False, "updated_at": iso(at), **attributes}}})

    def subscription(self, life, state):
        status = "cancelled" if state.cancel_at else {"incomplete": "active", "trialing": "on_trial", "ended": "expired"}.get(state.status, state.status)
        return {"status": status, "order_id": f"{life.id}1", "variant_id": state.plan, "created_at": iso(life.states[0].at), "ends_at": iso(state.cancel_at),
                "trial_ends_at": iso(state.period[1]) if status == "on_trial" else None,
                "renews_at": iso(state.at + 3 * DAY if status == "past_due" else state.period[1])}

    def state(self, life, state):
        kind = "created" if state is life.states[0] else "cancelled" if state.cancel_at else {"ended": "expired", "paused": "paused"}.get(state.status)
        return [self.event(life, f"subscription_{name}", state.at, life.id, **self.subscription(life, state)) for name in (kind, "updated") if name]

    def invoice(self, life, bill):
        return {"subscription_id": life.id, "billing_reason": {"first": "initial", "change": "updated"}.get(bill.reason, bill.reason),
                "currency": "EUR", "total": bill.amount, "created_at": iso(bill.at + 5), "status": "paid"}

    def bill(self, life, bill):
        invoice, back = self.invoice(life, bill), {"refunded_amount": refunded(bill), "status": "refunded" if bill.back == "refund" else "partial_refund"}
        for n in range(bill.failures):
            yield self.event(life, "subscription_payment_failed", bill.at + 30 + n * DAY, bill.id, **{**invoice, "status": "pending"})
        if bill.way != "unpaid":
            for kind in ("success", "recovered")[:1 + bool(bill.failures)]:
                yield self.event(life, f"subscription_payment_{kind}", bill.paid_at, bill.id, **invoice)
        if refunded(bill):
            yield self.event(life, "subscription_payment_refunded", bill.paid_at + DAY, bill.id, **{**invoice, **back})
        if bill.reason == "first":
            yield self.event(life, "order_created", bill.at, f"{life.id}1", status="paid", currency="EUR", total=bill.amount)
            if refunded(bill):
                yield self.event(life, "order_refunded", bill.paid_at + DAY, f"{life.id}1", currency="EUR", total=bill.amount, **back)


class Razorpay(Teller):
    source, can = "razorpay", set()

    def event(self, kind, at, **entities):
        return request("razorpay", {"event": kind, "created_at": at, "payload": {name: {"entity": entity} for name, entity in entities.items()}})

    def subscription(self, life, state):
        status = {"incomplete": "authenticated", "trialing": "authenticated", "past_due": "pending", "ended": "cancelled"}.get(state.status, state.status)
        first = life.states[0]
        return {"id": life.id, "customer_id": f"c{life.id}", "notes": {"order_id": life.reference}, "plan_id": state.plan, "status": status,
                "created_at": first.at, "start_at": first.period[first.status == "trialing"], "current_start": state.period[0], "current_end": state.period[1],
                "paid_count": sum(bill.way == "card" and bill.paid_at <= state.at for bill in life.bills)}

    def state(self, life, state):
        entity = self.subscription(life, state)
        return [self.event("subscription." + entity["status"].replace("active", "activated"), state.at, subscription=entity)]

    def payment(self, bill):
        return {"id": f"pay_{bill.id}", "invoice_id": f"inv_{bill.id}", "amount": bill.amount, "currency": "EUR", "captured": True, "notes": [],
                "created_at": bill.paid_at}

    def bill(self, life, bill):
        payment = self.payment(bill)
        for n in range(bill.failures):
            yield self.event("payment.failed", bill.at + 30 + n * DAY, payment={**payment, "id": f"pay_{bill.id}_{n}", "captured": False})
        if bill.way == "trial":
            token = {"id": f"pay_{bill.id}", "token_id": "token_1", "amount": 500, "currency": "EUR", "captured": True, "notes": []}
            yield self.event("payment.captured", bill.at, payment=token)
            yield self.event("refund.processed", bill.at + 60, payment=token, refund={"id": f"rfnd_{bill.id}", "amount": 500, "currency": "EUR"})
        if bill.way == "card":
            yield self.event("payment.captured", bill.paid_at, payment=payment)
            yield self.event("subscription.charged", bill.paid_at, payment=payment,
                             subscription=self.subscription(life, State(bill.paid_at, "active", bill.plan, bill.period)))
        if refunded(bill):
            yield self.event("refund.processed", bill.paid_at + DAY, payment=payment,
                             refund={"id": f"rfnd_{bill.id}", "amount": refunded(bill), "currency": "EUR"})


TELLERS = [Stripe(basil=True), Stripe(basil=False), Paddle(), Polar(), LemonSqueezy(), Razorpay()]


def stored_rows(shop):
    """Each subscription as Life.row() has it."""
    return json.loads(shop.sql("""
        SELECT coalesce(json_object_agg(subscription_id, json_build_array(
                   reference, customer_id, status, plan, extract(epoch FROM paid_through)::bigint, extract(epoch FROM cancel_at)::bigint)), '{}')
        FROM paidonce.subscriptions"""))


def plain_life(name="sub_1", reference="user_1", months=2, start=START):
    """Months that are paid by card, on time."""
    periods = [(start + n * MONTH, start + (n + 1) * MONTH) for n in range(months)]
    return Life(name, reference, [State(period[0] + 21, "active", "basic", period) for period in periods],
                [Bill(f"{name}_{n}", period[0], "renewal" if n else "first", "basic", period, 2900, paid_at=period[0] + 20)
                 for n, period in enumerate(periods)])
