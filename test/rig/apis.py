"""Stand-ins for the providers' list APIs, with the filters, orders and limits that those document.

Each keeps one account. `pay` and `refund` add to it, and return the webhook that tells of that, for a test to send or to lose.
Amounts are in cents, and `at` in unix seconds."""
import base64
import json
import time
from dataclasses import dataclass
from datetime import datetime

from gateways import gocardless, hex_mac, request
from senders import serial

KEY = "key_example:only"
DAY = 86400
SELF_SIGNED_PAYPAL = "[provider]\nformat = 1\nextends = paypal\n[signature]\nscheme = hmac\nheader = X-Test-Signature\n"


def ago(days):
    return int(time.time() - days * DAY)


def iso(at):
    return time.strftime("%Y-%m-%dT%H:%M:%S.250Z", time.gmtime(at))


def unix(text):
    return text if isinstance(text, int) else int(text) if text.isdigit() else datetime.fromisoformat(text).timestamp()


def within(rows, field, start, end=None):
    return [row for row in rows if unix(start or "0") <= unix(row[field]) <= unix(end or "9999999999")]


def newest(rows, field):
    return sorted(rows, key=lambda row: unix(row[field]))[::-1]


def one(rows, name):
    return next(row for row in rows if str(row["id"]) == name)


def numbered(rows, page, size):
    return rows[(int(page) - 1) * size:int(page) * size]


def after(rows, last, size):
    """A page, and whether there is more."""
    start = rows.index(one(rows, last)) + 1 if last else 0
    return rows[start:start + size], start + size < len(rows)


def daily_run(shop, expect=0):
    shop.sql("UPDATE paidonce.reconciliations SET next_at = now()")
    return shop.run("paidonce-outbox", expect=expect).stderr.decode()


class Api:
    headers = {"Authorization": f"Bearer {KEY}"}

    def __init__(self):
        self.payments, self.refunds, self.disputes, self.payouts, self.lines = [], [], [], [], []
        self.meanwhile = lambda call: None  # may change the account, or return an answer of its own

    def __call__(self, call):
        if any(call.headers[name] != value for name, value in self.headers.items()):
            return 401
        try:
            return self.meanwhile(call) or self.get(call.path.strip("/").split("/"), call.query)
        except StopIteration:
            return 404


class Paddle(Api):
    def hook(self, kind, data):
        return request("paddle", {"event_id": f"evt_{next(serial)}", "event_type": kind, "occurred_at": data["updated_at"], "data": data})

    def pay(self, name, order, at):
        self.payments.append({
            "id": name, "status": "completed", "origin": "web", "currency_code": "EUR", "custom_data": {"order_id": order},
            "details": {"totals": {"subtotal": "1000", "tax": "0", "total": "1000", "grand_total": "1000"}},
            "payments": [{"captured_at": iso(at)}], "created_at": iso(at), "updated_at": iso(at)})
        return self.hook("transaction.completed", self.payments[-1])

    def refund(self, payment, name, amount, at, action="refund"):
        self.refunds.append({"id": name, "action": action, "status": "approved", "transaction_id": payment, "currency_code": "EUR",
                             "totals": {"total": str(amount)}, "created_at": iso(at), "updated_at": iso(at)})
        return self.hook("adjustment.updated", self.refunds[-1])

    def lose_dispute(self, payment, at):
        return self.refund(payment, "adj_lost", 1000, at, "chargeback")

    def get(self, path, query):
        if path == ["adjustments"]:
            rows, most = [row for row in self.refunds if query.get("transaction_id") in (None, row["transaction_id"])], 50
        else:
            rows, most = within(self.payments, "updated_at", query["updated_at[GTE]"]), 30
        rows, more = after(newest(rows, "created_at"), query.get("after"), min(most, int(query.get("per_page", 10))))
        if "adjustments_totals" in query.get("include", ""):
            rows = [{**row, "adjustments_totals": {"total": str(sum(
                int(refund["totals"]["total"]) for refund in self.refunds if refund["transaction_id"] == row["id"]))}} for row in rows]
        return 200, {"data": rows, "meta": {"pagination": {"has_more": more, "next": "https://elsewhere.invalid/"}}}


class Razorpay(Api):
    headers = {"Authorization": "Basic " + base64.b64encode(KEY.encode()).decode()}

    def __init__(self):
        super().__init__()
        self.orders = []

    def hook(self, kind, at=None, **entities):
        return request("razorpay", {"event": kind, "created_at": at or ago(0), "payload": {name: {"entity": entities[name]} for name in entities}})

    def pay(self, name, order, at, captured=True):
        self.orders.append({"id": f"order_{name}", "status": "paid", "amount": 1000, "amount_paid": 1000, "currency": "EUR", "receipt": order, "notes": []})
        self.payments.append({"id": name, "status": "captured" if captured else "refunded", "captured": captured, "amount": 1000,
                              "currency": "EUR", "order_id": f"order_{name}", "notes": [], "created_at": at})
        return self.hook("order.paid", at, payment=self.payments[-1], order=self.orders[-1])

    def refund(self, payment, name, amount, at):
        self.refunds.append({"id": name, "status": "processed", "payment_id": payment, "amount": amount, "currency": "EUR", "created_at": at})
        return self.hook("refund.processed", at, refund=self.refunds[-1], payment=one(self.payments, payment))

    def lose_dispute(self, payment, at):
        self.disputes.append({"id": "disp_1", "status": "lost", "payment_id": payment, "amount": 1000, "amount_deducted": 1000,
                              "currency": "EUR", "created_at": at - 20 * DAY})
        return self.hook("payment.dispute.lost", at, dispute=self.disputes[-1])

    def get(self, path, query):
        rows = {"payments": self.payments, "refunds": self.refunds, "disputes": self.disputes, "orders": self.orders, "settlements": self.payouts}[path[1]]
        if path[2:] == ["recon", "combined"]:
            rows = [row for row in self.lines if iso(row["settled_at"]).startswith("{year}-{month}-{day}".format(**query))]
        elif path[2:]:
            return 200, one(rows, path[2])
        elif int(query["count"]) > 100:
            return 400
        rows = newest(within(rows, "created_at", query.get("from"), query.get("to")), "created_at")[int(query.get("skip", 0)):][:int(query["count"])]
        return 200, {"entity": "collection", "count": len(rows), "items": rows}


class Paystack(Api):
    def pay(self, name, order, at):
        self.payments.append({"id": next(serial), "domain": "live", "status": "success", "reference": name, "amount": 1000, "currency": "EUR",
                              "metadata": {"order_id": order}, "paid_at": iso(at), "createdAt": iso(at)})
        return request("paystack", {"event": "charge.success", "data": self.payments[-1]})

    def refund(self, payment, name, amount, at):
        paid = next(row for row in self.payments if row["reference"] == payment)
        paid["status"] = "reversed" if amount == 1000 else "success"
        shared = {"domain": "live", "status": "processed", "amount": amount, "currency": "EUR"}
        self.refunds.append({"id": next(serial), "transaction": paid["id"], "refunded_at": iso(at), "createdAt": iso(at), **shared})
        return request("paystack", {"event": "refund.processed", "data": {"transaction_reference": payment, "refund_reference": name, **shared}})

    def get(self, path, query):
        rows = {"transaction": self.payments, "refund": self.refunds, "dispute": self.disputes, "settlement": self.payouts}[path[0]]
        if len(path) == 2:
            return 200, {"status": True, "data": one(rows, path[1])}
        rows = [row for row in (self.lines if path[2:] else rows) if query.get("transaction") in (None, str(row.get("transaction")))]
        rows = newest(within(rows, "createdAt", query.get("from")), "createdAt")
        return 200, {"status": True, "data": numbered(rows, query.get("page", 1), int(query.get("perPage", 50)))}


def cents(amount):
    return {"amount": amount, "currency": "EUR"}


class Square(Api):
    """Its payments are at two locations, by turns."""

    def hook(self, kind, data):
        return request("square", {"event_id": f"e{next(serial)}", "type": kind, "created_at": data["updated_at"],
                                  "data": {"object": {kind.split(".")[0]: data}}})

    def pay(self, name, order, at):
        self.payments.append({"id": name, "status": "COMPLETED", "reference_id": order, "amount_money": cents(1000), "total_money": cents(1000),
                              "location_id": "LA" if len(self.payments) % 9 else "MAIN", "created_at": iso(at), "updated_at": iso(at)})
        return self.hook("payment.updated", self.payments[-1])

    def refund(self, payment, name, amount, at):
        paid = one(self.payments, payment)
        paid |= {"refund_ids": paid.get("refund_ids", []) + [name], "updated_at": iso(at)}
        self.refunds.append({"id": name, "status": "COMPLETED", "payment_id": payment, "order_id": f"for_{name}", "amount_money": cents(amount),
                             "created_at": iso(at), "updated_at": iso(at)})
        return self.hook("refund.updated", self.refunds[-1])

    def lose_dispute(self, payment, at):
        self.disputes.append({"id": "dp_1", "state": "LOST", "disputed_payment": {"payment_id": payment}, "amount_money": cents(1000),
                              "created_at": iso(at - 20 * DAY), "updated_at": iso(at)})
        return self.hook("dispute.state.updated", self.disputes[-1])

    def get(self, path, query):
        name = path[-1].replace("-", "_")
        if name == "locations":
            return 200, {"locations": [{"id": "MAIN"}, {"id": "EMPTY"}, {"id": "LA"}]}
        if len(path) == 3:
            return 200, {"refund": one(self.refunds, path[2])}
        rows = self.lines if name == "payout_entries" else newest(within(within(
            getattr(self, name), "updated_at", query.get("updated_at_begin_time")), "created_at", query.get("begin_time", iso(ago(365)))), "created_at")
        if name in ("payments", "payouts"):
            rows = [row for row in rows if row["location_id"] == query.get("location_id", "MAIN")]
        rows, more = after(rows, query.get("cursor", "")[3:], min(100, int(query.get("limit", 100))))
        return 200, {**({name: rows} if rows else {}), **({"cursor": "c+/" + rows[-1]["id"]} if more else {})}


class Polar(Api):
    def hook(self, kind, data):
        return request("polar", {"type": kind, "timestamp": data["created_at"], "data": data})

    def pay(self, name, order, at):
        self.payments.append({"id": name, "status": "paid", "total_amount": 1000, "due_amount": 1000, "refunded_amount": 0, "currency": "eur",
                              "billing_reason": "purchase", "metadata": {"order_id": order}, "created_at": iso(at)})
        return self.hook("order.paid", self.payments[-1])

    def refund(self, payment, name, amount, at):
        paid = one(self.payments, payment)
        paid |= {"status": "partially_refunded", "refunded_amount": paid["refunded_amount"] + amount, "modified_at": iso(at)}
        self.refunds.append({"id": name, "status": "succeeded", "order_id": payment, "amount": amount, "tax_amount": 0, "currency": "eur",
                             "created_at": iso(at)})
        return self.hook("refund.updated", self.refunds[-1])

    def lose_dispute(self, payment, at):
        self.disputes.append({"id": "d1", "status": "lost", "order_id": payment, "amount": 800, "tax_amount": 200, "currency": "eur",
                              "created_at": iso(at - 20 * DAY), "modified_at": iso(at)})

    def get(self, path, query):
        rows = newest({"orders": self.payments, "refunds": self.refunds, "disputes": self.disputes}[path[1]], "created_at")
        if int(query["limit"]) > 100 or query["sorting"] != "-created_at":
            return 422
        return 200, {"items": numbered(rows, query.get("page", 1), int(query["limit"])), "pagination": {"total_count": len(rows)}}


class GoCardless(Api):
    """Its events state no amount. Each payment comes with five events of no concern."""
    headers = {**Api.headers, "GoCardless-Version": "2015-07-06"}
    refund = None

    def __init__(self):
        super().__init__()
        self.debits = []

    def event(self, kind, action, at, **members):
        self.payments.append({"id": f"EV{next(serial)}", "created_at": iso(at), "resource_type": kind, "action": action, **members})
        return gocardless(self.payments[-1])

    def pay(self, name, order, at):
        for _ in range(5):
            self.event("mandates", "created", at)
        self.debits.append({"id": name, "status": "confirmed", "amount": 1000, "currency": "EUR", "metadata": {"order_id": order},
                            "charge_date": iso(at)[:10]})
        return self.event("payments", "confirmed", at, links={"payment": name}, resource_metadata={"order_id": order})

    def lose_dispute(self, payment, at):
        return self.event("payments", "charged_back", at, links={"payment": payment})

    def get(self, path, query):
        if path[1:]:
            return 200, {"payments": one(self.debits, path[1])}
        rows = self.lines if path == ["payout_items"] else newest(within(
            self.payments if path == ["events"] else self.payouts, "created_at", query["created_at[gte]"]), "created_at")
        rows, more = after(rows, query.get("after"), min(500, int(query["limit"])))
        return 200, {path[0]: rows, "meta": {"cursors": {"after": rows[-1]["id"] if more else None}}}


def euros(amount):
    return {"value": f"{amount / 100:.2f}", "currency": "EUR"}


@dataclass
class Webhook:
    """With a signature that only SELF_SIGNED_PAYPAL reads."""
    source: str
    body: bytes

    def headers(self):
        return {"X-Test-Signature": hex_mac(self.body)}


class Mollie(Api):
    """A page starts with the object that `from` names."""

    def pay(self, name, order, at):
        self.payments.append({"id": name, "mode": "live", "status": "paid", "amount": euros(1000), "metadata": {"order_id": order},
                              "createdAt": iso(at), "paidAt": iso(at)})
        return Webhook("mollie", f"id={name}".encode())

    def refund(self, payment, name, amount, at):
        self.refunds.append({"id": name, "mode": "live", "paymentId": payment, "status": "refunded", "amount": euros(amount), "createdAt": iso(at)})
        return Webhook("mollie", f"id={payment}".encode())

    def lose_dispute(self, payment, at):
        self.disputes.append({"id": "chb_1", "paymentId": payment, "amount": euros(1000), "createdAt": iso(at), "reversedAt": None})
        return Webhook("mollie", f"id={payment}".encode())

    def get(self, path, query):
        lists = {"refunds": self.refunds, "chargebacks": self.disputes}
        if path[2:]:
            return 200, {**one(self.payments, path[2]), "_embedded": {kind: [row for row in lists[kind] if row["paymentId"] == path[2]] for kind in lists}}
        rows = newest(lists.get(path[1], self.payments), "createdAt")
        rows, size = rows[rows.index(one(rows, query["from"])) if "from" in query else 0:], min(60, int(query["limit"]))
        return 200, {"_embedded": {path[1]: rows[:size]}, "_links": {"next": {"href": "https://elsewhere.invalid/"} if rows[size:] else None}}


class YooKassa(Api):
    headers = Razorpay.headers

    def notice(self, kind, name):
        return Webhook("yookassa", json.dumps({"type": "notification", "event": f"{kind}.succeeded", "object": {"id": name}}).encode())

    def pay(self, name, order, at):
        self.payments.append({"id": name, "status": "succeeded", "test": False, "amount": euros(1000), "income_amount": euros(965),
                              "refunded_amount": euros(0), "metadata": {"order_id": order}, "created_at": iso(at), "captured_at": iso(at)})
        return self.notice("payment", name)

    def refund(self, payment, name, amount, at):
        paid = one(self.payments, payment)
        paid["refunded_amount"] = euros(float(paid["refunded_amount"]["value"]) * 100 + amount)
        self.refunds.append({"id": name, "payment_id": payment, "status": "succeeded", "amount": euros(amount), "created_at": iso(at)})
        return self.notice("refund", name)

    def get(self, path, query):
        rows = getattr(self, path[1])
        if path[2:]:
            return 200, one(rows, path[2])
        rows, more = after(newest(within(rows, "created_at", query["created_at.gte"]), "created_at"), query.get("cursor"), min(100, int(query["limit"])))
        return 200, {"type": "list", "items": rows, **({"next_cursor": rows[-1]["id"]} if more else {})}


class MercadoPago(Api):
    """The account has also bought something, and been topped up. Its notices are left out, since it signs their URLs."""

    def __init__(self):
        super().__init__()
        for name, members in (("900", {"payer_id": 7}), ("901", {"operation_type": "account_fund"})):
            self.pay(name, "o298", ago(1))
            self.payments[-1] |= members

    def pay(self, name, order, at):
        self.payments.append({"id": int(name), "status": "approved", "operation_type": "regular_payment", "live_mode": True, "currency_id": "EUR",
                              "transaction_amount": 10, "transaction_amount_refunded": 0, "refunds": [], "external_reference": order,
                              "fee_details": [{"type": "mercadopago_fee", "amount": 0.45, "fee_payer": "collector"}, {"amount": 2, "fee_payer": "payer"}],
                              "date_approved": iso(at), "date_last_updated": iso(at)})

    def refund(self, payment, name, amount, at):
        paid = one(self.payments, payment)
        paid["refunds"].append({"id": next(serial), "status": "approved", "amount": amount / 100, "date_created": iso(at)})
        paid |= {"transaction_amount_refunded": paid["transaction_amount_refunded"] + amount / 100, "date_last_updated": iso(at)}

    def lose_dispute(self, payment, at):
        one(self.payments, payment).update(status="charged_back", status_detail="settled", date_last_updated=iso(at))

    def get(self, path, query):
        if path[1] == "chargebacks":
            return 200, {"results": []}
        if path[2] != "search":
            return 200, one(self.payments, path[2])
        offset, field = int(query.get("offset", 0)), query["range"]
        if (query["sort"], query["criteria"]) != (field, "desc") or offset > 1000 or "." not in query["begin_date"]:
            return 400
        rows = newest(within(self.payments, field, query["begin_date"], query["end_date"]), field)
        return 200, {"results": rows[offset:][:min(100, int(query["limit"]))], "paging": {"total": len(rows), "offset": offset}}


class PayPal(Api):
    """Its search may be three hours late, has the oldest first, and refuses a period that is too long or has too many rows."""
    headers = {}

    def __init__(self):
        super().__init__()
        self.days_late = 1 / 8
        self.row("T0006", "BOUGHT", -5000, ago(1), invoice_id="o298")
        self.row("T1107", "RETURNED", 5000, ago(1), paypal_reference_id="BOUGHT")

    def __call__(self, call):
        if call.path == "/v1/oauth2/token":
            return (200, {"access_token": "A21", "expires_in": 32400}) if call.headers["Authorization"] == Razorpay.headers["Authorization"] else 401
        return super().__call__(call) if call.headers["Authorization"] == "Bearer A21" else 401

    def row(self, code, name, amount, at, **members):
        money = {"currency_code": "EUR", "value": euros(amount)["value"]}
        self.payments.append({"transaction_id": name, "transaction_event_code": code, "transaction_status": "S", "transaction_amount": money,
                              "transaction_initiation_date": iso(at)[:19] + "+0000", **members})
        return money

    def hook(self, kind, at=None, **resource):
        event = {"id": f"WH-{next(serial)}", "event_type": kind, "create_time": iso(at or ago(0)), "resource": resource}
        return Webhook("paypal", json.dumps(event).encode())

    def pay(self, name, order, at):
        money = self.row("T0006", name, 1000, at, custom_field=order, fee_amount={"currency_code": "EUR", "value": "-0.64"})
        return self.hook("PAYMENT.CAPTURE.COMPLETED", at, id=name, custom_id=order, amount=money)

    def refund(self, payment, name, amount, at):
        self.row("T1107", name, -amount, at, paypal_reference_id=payment)
        return self.hook("PAYMENT.CAPTURE.REFUNDED", at, id=name, amount={"currency_code": "EUR", "value": euros(amount)["value"]},
                         links=[{"rel": "up", "href": f"https://api.paypal.com/v2/payments/captures/{payment}"}])

    def lose_dispute(self, payment, at):
        self.row("T1106", "REVERSAL", -1000, at, paypal_reference_id=payment)
        return self.hook("PAYMENT.SALE.REVERSED", at, id=payment, amount={"currency": "EUR", "total": "-10.00"})

    def get(self, path, query):
        if path[3:]:
            return 200, one(self.disputes, path[3])
        if path[2] == "disputes":
            rows, more = after(self.disputes, query.get("next_page_token", "")[:-1], min(50, int(query["page_size"])))
            links = {"self": query.get("next_page_token"), "first": "0", **({"next": rows[-1]["id"] + "%3D"} if more else {})}
            return 200, {"items": [{"dispute_id": row["id"]} for row in rows],
                         "links": [{"rel": rel, "href": f"https://elsewhere.invalid/?page_size=50&next_page_token={links[rel]}"} for rel in links]}
        start, end, size = unix(query["start_date"]), unix(query["end_date"]), min(50, int(query["page_size"]))
        rows = newest(within(self.payments, "transaction_initiation_date", query["start_date"], iso(min(end, ago(self.days_late)))),
                      "transaction_initiation_date")
        if start > ago(1 / 8) or end - start > 31 * DAY or len(rows) > 200:
            return 404 if start > ago(1 / 8) else 400
        return 200, {"transaction_details": [{"transaction_info": row} for row in numbered(rows[::-1], query.get("page", 1), size)],
                     "page": int(query.get("page", 1)), "total_pages": -(-len(rows) // size)}
