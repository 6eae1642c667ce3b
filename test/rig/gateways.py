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
            + (f"public_url = {SQUARE_URL}\n" if provider == "square" else ""))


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
