"""Requests of the providers that senders.py does not cover, signed here without the product's help."""
import base64
import hmac
import json
import time
from dataclasses import dataclass

from senders import Event, serial

SECRET = "example-only-secret"
ADYEN_KEY = "00ff" * 16
SQUARE_URL = "https://shop.example/hooks/square"


def hex_mac(message, digest="sha256"):
    return hmac.digest(SECRET.encode(), message, digest).hex()


def base64_mac(message, key=SECRET.encode()):
    return base64.b64encode(hmac.digest(key, message, "sha256")).decode()


def polar_headers(event):
    now = int(time.time())
    return {"webhook-id": event.id, "webhook-timestamp": str(now),
            "webhook-signature": "v1," + base64_mac(b"%s.%d.%s" % (event.id.encode(), now, event.body))}


SIGNERS = {
    "paddle": lambda event: Event("paddle", "", "", event.body).headers(SECRET),
    "razorpay": lambda event: {"X-Razorpay-Signature": hex_mac(event.body), "X-Razorpay-Event-Id": f"any{next(serial)}"},
    "paystack": lambda event: {"x-paystack-signature": hex_mac(event.body, "sha512")},
    "square": lambda event: {"x-square-hmacsha256-signature": base64_mac(SQUARE_URL.encode() + event.body)},
    "btcpay": lambda event: {"BTCPay-Sig": "sha256=" + hex_mac(event.body)},
    "adyen": lambda event: {},
    "lemon-squeezy": lambda event: {"X-Signature": hex_mac(event.body)},
    "polar": polar_headers,
    "shopify": lambda event: {"X-Shopify-Hmac-Sha256": base64_mac(event.body), "X-Shopify-Event-Id": f"any{next(serial)}"},
    "coinbase-commerce": lambda event: {"X-CC-Webhook-Signature": hex_mac(event.body)},
    "gocardless": lambda event: {"Webhook-Signature": hex_mac(event.body)},
}


@dataclass
class Request:
    source: str
    id: str
    body: bytes

    def headers(self):
        return SIGNERS[self.source](self)


def request(provider, document):
    return Request(provider, f"id_{next(serial)}", json.dumps(document).encode())


def source(provider):
    return (f"[source {provider}]\nprovider = {provider}\nsecret = {ADYEN_KEY if provider == 'adyen' else SECRET}\n"
            + {"square": f"public_url = {SQUARE_URL}\n", "btcpay": "unchecked = amount\n"}.get(provider, ""))


def adyen_item(code, own, value, order="", original="", success="true", currency="EUR"):
    signed = ":".join([own, original, "ShopECOM", order, str(value), currency, code, success])
    return {"NotificationRequestItem": {
        "additionalData": {"hmacSignature": base64_mac(signed.encode(), bytes.fromhex(ADYEN_KEY))},
        "pspReference": own, **({"originalReference": original} if original else {}), "merchantAccountCode": "ShopECOM",
        "merchantReference": order, "amount": {"value": value, "currency": currency}, "eventCode": code, "success": success}}


def adyen(*items, live="true"):
    return request("adyen", {"live": live, "notificationItems": list(items)})


def gocardless_item(action, payment, order=None, day=1):
    return {"id": f"EV{next(serial)}", "created_at": f"2026-03-{day:02}T10:00:00.000Z", "resource_type": "payments",
            "action": action, "links": {"payment": payment}, "resource_metadata": {"order_id": order} if order else {}}


def gocardless(*items):
    return request("gocardless", {"events": list(items)})


# Events for the stories about money. Those that state a time are a second apart, in the order in which they are made.

def stamp():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1790000000 + next(serial)))


def adyen_about(payment, code, own, value, success="true"):
    return adyen(adyen_item(code, payment + own, value, original=payment, success=success))


def btcpay(kind, invoice, order, url=None, **fields):
    return request("btcpay", {"originalDeliveryId": f"d{next(serial)}", "type": kind, "timestamp": stamp(), "invoiceId": invoice,
                              "metadata": {"orderId": order, "orderUrl": url}, **fields})


def coinbase(kind, code, order, last="COMPLETED", arrived=(), price="10.00"):
    return request("coinbase-commerce", {"event": {"id": f"e{next(serial)}", "type": kind, "data": {
        "code": code, "metadata": {"order_id": order}, "timeline": [{"status": "NEW"}, {"status": last}],
        "pricing": {"local": {"amount": price, "currency": "EUR"}} if price else None,
        "payments": [{"transaction_id": f"t{n}", "status": status, "value": {"local": {"amount": amount, "currency": "EUR"}}}
                     for n, (amount, status) in enumerate(arrived)]}}})


def lemon(kind, payment, order, **attributes):
    return request("lemon-squeezy", {"meta": {"event_name": kind, "custom_data": {"order_id": order}}, "data": {
        "id": payment, "attributes": {"status": "paid", "currency": "EUR", "test_mode": False, **attributes}}})


def paddle(payment, order, subtotal=1000, discount=0, tax=0, credit=0, origin="web"):
    total = subtotal - discount + tax
    totals = {"subtotal": subtotal, "discount": discount, "tax": tax, "total": total, "credit": credit, "grand_total": total - credit}
    return request("paddle", {"event_id": f"evt_{next(serial)}", "event_type": "transaction.completed", "data": {
        "id": payment, "origin": origin, "currency_code": "EUR", "custom_data": {"order_id": order},
        "details": {"totals": {name: str(value) for name, value in totals.items()}}}})


def paystack(payment, order, amount):
    return request("paystack", {"event": "charge.success", "data": {
        "domain": "live", "reference": payment, "metadata": {"order_id": order}, "currency": "EUR", "amount": amount,
        "requested_amount": 1000, "fees": 25}})


def polar(kind, payment, order, total=1000, balance=0, reason="purchase", currency="eur", **fields):
    return request("polar", {"type": f"order.{kind}", "timestamp": stamp(), "data": {
        "id": payment, "metadata": {"order_id": order}, "currency": currency, "billing_reason": reason, "total_amount": total,
        "due_amount": total + balance, **fields}})


def polar_refund(payment, name, status, amount, tax=0):
    return request("polar", {"type": "refund.updated", "timestamp": stamp(), "data": {
        "id": payment + name, "order_id": payment, "status": status, "amount": amount, "tax_amount": tax, "currency": "eur"}})


def razorpay(kind, payment, order, amount=1000, captured=True, **entities):
    entities["payment"] = {"id": payment, "amount": amount, "captured": captured, "notes": {"order_id": order}}
    return request("razorpay", {"event": kind, "payload": {
        name.rstrip("_"): {"entity": {"id": name + payment, "currency": "EUR", **entity}} for name, entity in entities.items()}})


def shopify(payment, order, status, total="10.00", refunds=(), currency="EUR", **fields):
    """Each refund is a list of its transactions, as (amount, status)."""
    return request("shopify", {
        "id": payment, "name": order, "financial_status": status, "total_price": total, "currency": "EUR", "updated_at": stamp(),
        "refunds": [{"id": n, "transactions": [{"kind": "refund", "status": state, "amount": amount, "currency": currency}
                                               for amount, state in refund]} for n, refund in enumerate(refunds)], **fields})


def shopify_dispute(payment, kind, status, amount="10.00"):
    return request("shopify", {"id": payment + "1", "order_id": payment, "type": kind, "status": status, "amount": amount, "currency": "EUR"})


def square(payment, tip=0, **fields):
    return request("square", {"event_id": f"e{next(serial)}", "type": "payment.updated", "data": {"object": {"payment": {
        "id": payment, "status": "COMPLETED", "amount_money": {"amount": 1000, "currency": "EUR"},
        "total_money": {"amount": 1000 + tip, "currency": "EUR"}, **fields}}}})


def square_refund(payment, name, day, status="COMPLETED"):
    return request("square", {"event_id": f"{name}{status}", "type": "refund.updated", "created_at": f"2026-{day}T12:00:00Z", "data": {"object": {
        "refund": {"id": name, "payment_id": payment, "status": status, "amount_money": {"amount": 300, "currency": "EUR"}}}}})
