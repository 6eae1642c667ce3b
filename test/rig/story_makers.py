"""Seeded stories that span months, and the webhooks and export rows in which each provider reports them."""
import json
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import gateways
import senders
from story_model import PRICE, Movement, Payment, Story

# What a story may have, besides payments, refunds and disputes.
ALL_FEATURES = frozenset({"holds", "captures in steps", "coupons", "partly won disputes", "exports"})
EXPORT_HEADERS = {
    "adyen": "Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC)",
    "paypal": "Date,Time,TimeZone,Type,Status,Currency,Gross,Fee,Transaction ID,Reference Txn ID,Custom Number",
    "square": "Date,Time,Time Zone,Total Collected,Transaction ID,Payment ID,Event Type,Order Reference ID",
}
# PayPal's rules under Qvard's signature: its own takes a process for each request, and test/cases/certificates.py covers it.
PAYPAL_BY_HMAC = "[provider]\nformat = 1\nextends = paypal\n[signature]\nscheme = hmac\nheader = X-Qvard-Signature\nsigned = {body}\n"


@dataclass(frozen=True)
class Row:
    """A line of the source's export."""
    source: str
    line: str


def some(dice, choices):
    return dice.sample(choices, dice.randint(1, len(choices)))


def _decimal(cents):
    return f"{cents / 100:.2f}"


class Maker:
    """Invents one payment. A subclass says what can happen at its provider, and how that is reported."""
    provider = None
    currencies = ["EUR"] * 9 + ["USD"]

    def __init__(self, dice, name, order, features=ALL_FEATURES):
        self.dice, self.features = dice, features
        self.now = datetime(2024, 1, 1, 8, tzinfo=timezone.utc) + timedelta(days=dice.randrange(365))
        self.amount = dice.choice([PRICE] * 5 + [400, 400, 600, 600, 999, 1500])
        self.payment = Payment(self.provider, name, order if dice.random() < 0.93 else None, self.amount, dice.choice(self.currencies))
        self.has_export = self.may("exports", 0.7)
        self.make()

    def chance(self, probability):
        return self.dice.random() < probability

    def may(self, feature, probability):
        return feature in self.features and self.chance(probability)

    def later(self):
        """Minutes later on the same day, or well beyond the seven days within which two reports may be taken for one movement."""
        self.now += timedelta(minutes=self.dice.randint(6, 30)) if self.chance(0.35) else timedelta(days=self.dice.randint(12, 45))
        return self.now

    def movement(self, name, cents):
        return Movement(f"{self.payment.id}{name}", cents, self.later())

    def report(self, at, report):
        self.payment.reports.append((at, report))

    def row(self, movement, *cells):
        self.report(movement.at + timedelta(days=3), Row(self.provider, ",".join(cell or "" for cell in cells)))

    def ways(self):
        """In which a movement is reported: the export also has those whose webhook was lost."""
        return some(self.dice, ["webhook", "row"]) if self.has_export else ["webhook"]

    def capture(self, steps=1):
        sums = [0, *sorted(self.dice.sample(range(1, self.amount), steps - 1)), self.amount]
        self.payment.captures = [self.movement(f"c{n}", sums[n + 1] - sums[n]) for n in range(steps)]
        return self.payment.captures

    def refund(self, failing=0.25):
        """Refunds are often equal. One may fail before the next, which can then return the same money, or after all others."""
        refunds, left = self.payment.refunds, self.payment.collected()
        while left and len(refunds) < 4 and self.chance(0.55):
            refund = self.movement(f"r{len(refunds)}", min(left, self.dice.choice([left, 200, 200, 500, self.dice.randint(1, left)])))
            refunds.append(refund)
            if self.chance(failing / 2):
                refund.undone_by = self.movement("", refund.cents)
            left -= refund.left()
        for refund in refunds:
            if not refund.undone_by and self.chance(failing / 2):
                refund.undone_by = self.movement("", refund.cents)
        return refunds

    def dispute(self, regains):
        """Returns when a dispute was opened, if one was. `regains` are the sums of which one comes back after its chargeback."""
        if not self.payment.collected() or self.chance(0.75):
            return None
        self.payment.disputes, opened = 1, self.later()
        if self.chance(0.75):
            chargeback, regained = self.movement("d", self.payment.collected()), self.dice.choice(regains)
            chargeback.undone_by = self.movement("w", regained) if regained else None
            self.payment.chargebacks.append(chargeback)
        return opened


class Stripe(Maker):
    """Several events for one payment; holds, coupons, and refunds one by one, as running totals, or both."""
    provider = "stripe"

    def make(self):
        self.version = self.dice.choice([senders.BEFORE_BASIL, senders.BASIL])
        self.hold = self.amount + self.dice.choice([0, 1, 300, 2000]) if self.may("holds", 0.35) else 0
        self.money = {"amount": self.hold or self.amount}
        for kind in ("processing", "payment_failed"):
            if self.chance(0.2):
                self.send(self.now, senders.intent(self.payment.id, kind=kind, **self.money))
        if self.hold:
            self.capture_hold()
        elif self.chance(0.9):
            self.pay()
        self.report_refunds()
        self.report_dispute()

    def send(self, at, event):
        document = json.loads(event.body) | {"created": int(at.timestamp()), "api_version": self.version}
        text = json.dumps(document).replace('"eur"', f'"{self.payment.currency.lower()}"')
        self.report(at, senders.Event("stripe", "stripe", event.id, text.encode()))

    def send_paid(self, reports):
        """Each is a time, a maker of senders.py and its fields. Only some name the order."""
        naming = some(self.dice, range(len(reports)))
        for n, (at, make, fields) in enumerate(reports):
            self.send(at, make(self.payment.id, self.payment.order if n in naming else None, **self.money, **fields))

    def pay(self):
        paid, = self.capture()
        if self.may("coupons", 0.2):  # which only the session tells of
            self.payment.price += self.dice.choice([1, 200, 400])
            kinds = [(senders.charge, {}), (senders.session, {"amount_subtotal": self.payment.price})]
        else:
            kinds = some(self.dice, [(senders.charge, {}), (senders.intent, {}), (senders.session, {})])
        self.send_paid([(paid.at + timedelta(seconds=n), *kind) for n, kind in enumerate(kinds)])

    def capture_hold(self):
        if self.chance(0.5):
            self.send(self.now, senders.charge(self.payment.id, captured=False, **self.money))
        if self.chance(0.15):
            return self.send(self.later(), senders.intent(self.payment.id, self.payment.order, kind="canceled", **self.money))
        captures = self.capture(self.dice.choice([2, 3]) if self.may("captures in steps", 0.5) else 1)
        steps = [(capture.at, senders.charge, {"kind": "captured", "amount_captured": sum(earlier.cents for earlier in captures[:n + 1])})
                 for n, capture in enumerate(captures)]
        self.send_paid(steps[:-1] + some(self.dice, [steps[-1], (self.now, senders.intent, {"amount_received": self.amount})]))

    def report_refunds(self):
        payment, released = self.payment, []
        if self.hold > payment.collected() and self.version == senders.BEFORE_BASIL:
            released = [Movement(f"{payment.id}h", self.hold - payment.collected(), self.now)]
        refunds = released + self.refund()
        for n, refund in enumerate(refunds):
            refund.id = f"re_{payment.id}_{n}"
        payment.release_id = released[0].id if released else None

        # A total from after a failure no longer includes that refund, so it cannot stand in for the refunds themselves.
        total_follows_failure = any(refund.undone_by and refund.undone_by.at < refunds[-1].at for refund in refunds)
        share_itemised, share_totalled = self.dice.choice([(1, 0), (1, 1), (0, 1)] + [(0.5, 0.5)] * (not total_follows_failure))
        itemised = [total_follows_failure or self.chance(share_itemised) for _ in refunds]
        next_total_at = None
        for n, refund in reversed(list(enumerate(refunds))):
            if is_itemised := itemised[n]:
                self.send_refund(n, refund)
            if self.chance(share_totalled) or not (all(itemised) or next_total_at):  # one of the two ways tells of all the money
                self.send_total(refund.at, refunds)
                next_total_at = refund.at
            refund.dated = refund.at if is_itemised else next_total_at
            if refund.undone_by:
                self.send(refund.undone_by.at, senders.refund(payment.id, n, refund.cents, "failed", "failed"))
        payment.refunds_have_ids = not (next_total_at or released)

    def send_refund(self, n, refund):
        is_slow = not refund.undone_by and self.chance(0.25)
        self.send(refund.at, senders.refund(self.payment.id, n, refund.cents, status="pending" if is_slow else "succeeded"))
        if is_slow:
            self.send(refund.at + timedelta(days=10), senders.refund(self.payment.id, n, refund.cents, "updated"))

    def send_total(self, at, refunds):
        total = sum(refund.cents for refund in refunds if refund.at <= at and not (refund.undone_by and refund.undone_by.at < at))
        self.send(at, senders.charge(self.payment.id, kind="refunded", refunded=total, captured=bool(self.payment.captures),
                                     amount_captured=self.payment.collected(), **self.money))

    def report_dispute(self):
        p, amount = self.payment.id, self.amount
        if opened := self.dispute([0, amount] + [self.dice.randint(1, amount - 1)] * ("partly won disputes" in self.features)):
            self.send(opened, senders.dispute(p, "created", "needs_response", amount))
        for chargeback in self.payment.chargebacks:
            self.send(chargeback.at, senders.dispute(p, "funds_withdrawn", "needs_response", amount))
            if back := chargeback.undone_by:
                self.send(back.at, senders.dispute(p, "funds_reinstated", "lost" if chargeback.left() else "won", amount, back.cents))


class Adyen(Maker):
    """An authorisation counts as paid until captures say otherwise. Webhooks state no time, so only the export dates a movement."""
    provider = "adyen"

    def make(self):
        payment, is_refused = self.payment, self.chance(0.08)
        self.report(self.now, gateways.adyen(gateways.adyen_item(
            "AUTHORISATION", payment.id, self.amount, payment.order or "", success=str(not is_refused).lower(), currency=payment.currency)))
        if is_refused:
            return
        if self.may("captures in steps", 0.6):
            self.capture_by_hand()
        else:
            authorised, = self.capture()
            authorised.dated = None
            if self.chance(0.2):
                authorised.undone_by = self.movement("x", self.amount)
                self.send("CANCELLATION", authorised.undone_by)
        for refund in self.refund():
            self.send("REFUND", refund, "Refunded", -1)
            if refund.undone_by:
                self.send("REFUND_FAILED", refund.undone_by, "RefundedReversed", 1, refund.id)
        if opened := self.dispute([0, payment.collected()]):
            self.send("NOTIFICATION_OF_CHARGEBACK", Movement(f"{payment.id}d", payment.collected(), opened))
        for chargeback in payment.chargebacks:
            self.send("CHARGEBACK", chargeback, "Chargeback", -1)
            if chargeback.undone_by:
                self.send("CHARGEBACK_REVERSED", chargeback.undone_by, "ChargebackReversed", 1, chargeback.id)

    def send(self, code, movement, row_type=None, sign=0, reference=None):
        payment, reference, amount = self.payment, reference or movement.id, _decimal(movement.cents)
        self.report(movement.at, gateways.adyen(gateways.adyen_item(code, reference, movement.cents, original=payment.id, currency=payment.currency)))
        if row_type and "row" in self.ways():
            self.row(movement, payment.id, payment.order, f"{movement.at:%F %T}", "UTC", row_type, reference, payment.currency,
                     *(("", amount) if sign > 0 else (amount, "")))
        else:
            movement.dated = None

    def capture_by_hand(self):
        """In steps, of which the last may fail and be tried again. What is not captured is cancelled."""
        rest = self.dice.choice([0, 0, 100])
        self.amount -= rest
        captures = self.capture(self.dice.choice([1, 2, 3]))
        if self.chance(0.3):
            failed = captures[-1]
            failed.undone_by = self.movement("", failed.cents)
            self.send("CAPTURE_FAILED", failed.undone_by, reference=failed.id)
            if self.chance(0.6):
                captures.append(self.movement("again", failed.cents))
        for capture in captures:
            self.send("CAPTURE", capture, None if capture.undone_by else "Settled", 1)
        if rest:
            self.send("CANCELLATION", self.movement("x", rest))


class Square(Maker):
    """The export gives a refund no id. A refund that fails was never completed, so no money left."""
    provider = "square"
    currencies = ["EUR"]

    def make(self):
        payment = self.payment
        paid, = self.capture()
        ways = self.ways()
        if "webhook" in ways:
            for days in [0, 20][:self.dice.choice([1, 1, 2])]:  # any later change to a payment repeats that it is completed
                self.send(paid.at + timedelta(days=days), "payment.updated", paid, id=payment.id, reference_id=payment.order, status="COMPLETED")
        if "row" in ways:
            self.export(paid, "Payment", "")
        self.report_refunds()
        about = {"id": f"{payment.id}d", "disputed_payment": {"payment_id": payment.id}}
        if opened := self.dispute([0]):
            self.send(opened, "dispute.created", paid, state="EVIDENCE_REQUIRED", **about)
        for chargeback in payment.chargebacks:
            self.send(chargeback.at, "dispute.state.updated", chargeback, state="LOST", **about)

    def report_refunds(self):
        ways_of = {}  # Equal refunds of one day could not be told apart if one had only a row and the other only a webhook.
        for refund in self.refund(failing=0.15):
            about = {"id": refund.id, "payment_id": self.payment.id, "order_id": f"T{refund.id}"}
            if refund.undone_by:
                self.send(refund.at, "refund.created", refund, status="PENDING", **about)
                self.send(refund.undone_by.at, "refund.updated", refund, status="FAILED", **about)
                refund.dated = refund.undone_by.at
                continue
            ways = ways_of.setdefault((refund.cents, refund.at.date()), self.ways())
            if "webhook" in ways:
                self.send(refund.at, "refund.updated", refund, status="COMPLETED", **about)
            if "row" in ways:
                self.export(refund, "Refund", "-")
                self.payment.refunds_have_ids = False

    def send(self, at, kind, movement, **fields):
        self.report(at, gateways.request("square", {"event_id": f"e{next(senders.serial)}", "type": kind, "created_at": f"{at:%FT%TZ}", "data": {
            "object": {kind.partition(".")[0]: {"amount_money": {"amount": movement.cents, "currency": "EUR"}, **fields}}}}))

    def export(self, movement, kind, sign):
        self.row(movement, f"{movement.at:%F}", f"{movement.at:%T}", "UTC", f"{sign}€{_decimal(movement.cents)}", f"T{movement.id}",
                 self.payment.id, kind, self.payment.order)


class Paypal(Maker):
    """The export has a refund under its webhook's id, and a chargeback under the same id or another. Only it tells of a won dispute."""
    provider = "paypal"

    def make(self):
        payment = self.payment
        paid, = self.capture()
        paid.id = payment.id
        self.both(paid, "PAYMENT.CAPTURE.COMPLETED", "Express Checkout Payment", "", custom_id=payment.order)
        for refund in self.refund(failing=0.15):
            self.both(refund, "PAYMENT.CAPTURE.REFUNDED", "Payment Refund", "-")
            if refund.undone_by:
                self.send(refund.undone_by.at, "PAYMENT.REFUND.FAILED", id=refund.id, amount=self.money(refund))
        if opened := self.dispute([0, self.amount] if self.has_export else [0]):
            self.send(opened, "CUSTOMER.DISPUTE.CREATED", dispute_id=f"PP-D-{payment.id}", dispute_amount=self.money(paid),
                      disputed_transactions=[{"seller_transaction_id": payment.id}])
        for chargeback in payment.chargebacks:
            self.both(chargeback, "PAYMENT.CAPTURE.REVERSED", "Chargeback", "-", id=chargeback.id + self.dice.choice(["", "other"]))
            if chargeback.undone_by:
                self.export(chargeback.undone_by, "Chargeback Reversal", "")

    def money(self, movement):
        return {"value": _decimal(movement.cents), "currency_code": self.payment.currency}

    def both(self, movement, kind, row_type, sign, **resource):
        ways = self.ways()
        if "webhook" in ways:
            self.send(movement.at, kind, **{"id": movement.id, "status": "COMPLETED", "amount": self.money(movement), **resource})
        if "row" in ways:
            self.export(movement, row_type, sign)

    def send(self, at, kind, **resource):
        links = [{"rel": "up", "href": f"https://paypal.example/v2/payments/captures/{self.payment.id}"}]
        document = {"id": f"WH-{next(senders.serial)}", "event_type": kind, "create_time": f"{at:%FT%TZ}", "resource": {"links": links, **resource}}
        self.report(at, senders.Event("qvard", "paypal", "", json.dumps(document).encode()))  # signed as PAYPAL_BY_HMAC asks

    def export(self, movement, row_type, sign):
        payment, is_payment = self.payment, movement.id == self.payment.id
        self.row(movement, f"{movement.at:%F}", f"{movement.at:%T}", "UTC", row_type, "Completed", payment.currency, sign + _decimal(movement.cents),
                 "-0.35" if is_payment else "0.00", movement.id, "" if is_payment else payment.id, payment.order)


class LemonSqueezy(Maker):
    """Refunds come only as running totals."""
    provider = "lemon-squeezy"

    def make(self):
        paid, = self.capture()
        if self.may("coupons", 0.2):
            self.payment.price += 200
        self.send(paid.at, "order_created", subtotal=self.payment.price)
        total = 0
        for refund in self.refund(failing=0):
            total += refund.cents
            self.send(refund.at, "order_refunded", status="refunded" if total == self.amount else "partial_refund", refunded_amount=total)
        self.payment.refunds_have_ids = False

    def send(self, at, kind, **attributes):
        self.report(at, gateways.lemon(kind, self.payment.id, self.payment.order, total=self.amount, currency=self.payment.currency,
                                       updated_at=f"{at:%FT%TZ}", **attributes))


class Qvard(Maker):
    """States neither an amount nor a time, and its payment goes by the order's id."""
    provider = "qvard"
    currencies = ["EUR"]

    def make(self):
        self.payment.order = self.payment.id
        self.amount = self.payment.price = PRICE
        self.capture()[0].dated = None
        self.report(self.now, senders.qvard(self.payment.id))


MAKERS = [Stripe] * 9 + [Adyen] * 4 + [Square] * 3 + [Paypal] * 3 + [LemonSqueezy, Qvard]


def invent(dice, order, makers=MAKERS, features=ALL_FEATURES):
    """Most orders have one payment. Several are captured at once, or any step of one might add up with the others."""
    maker = dice.choice(makers)
    if maker is Qvard:
        return Story(order, [Qvard(dice, order, order).payment])
    count = dice.choice([1, 1, 1, 1, 2, 2, 3])
    features = features - {"captures in steps"} if count > 1 else features
    return Story(order, [maker(dice, f"{order}p{n}", order, features).payment for n in range(count)])
