"""Providers that send notices: their requests, and their APIs as they are documented."""
import base64
import contextlib
import hashlib
import hmac
import json
import re
from urllib.parse import unquote

from peers import peer

SECRET, KEY = "example-notice-secret", "example-api-key"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


# The api_key, the Authorization that it must become, and the answer for an id that is not known.
APIS = {"mollie": (KEY, f"Bearer {KEY}", (404, {"status": 404, "title": "Not Found"})),
        "yookassa": (f"123456:{KEY}", basic(f"123456:{KEY}"), (404, {"type": "error", "code": "not_found"})),
        "mercado-pago": (KEY, f"Bearer {KEY}", (404, {"error": "not_found"})),
        "midtrans": (KEY, basic(f"{KEY}:"), (200, {"status_code": "404", "status_message": "Transaction doesn't exist."})),
        "flutterwave": (KEY, f"Bearer {KEY}", (400, {"status": "error", "data": None})),
        "xendit": (KEY, basic(f"{KEY}:"), (404, {"error_code": "INVOICE_NOT_FOUND_ERROR"}))}


@contextlib.contextmanager
def api(provider):
    """Serves .objects by path. One that is a function gets the call, and one that is no dict is the whole answer.
    .section configures a source for it, and .fetches() lists the paths that were asked for, but for those of lists."""
    key, authorization, unknown = APIS[provider]

    def answer(call):
        if call.headers["Authorization"] != authorization:
            return 401, {}
        if call.path == "/v3/chargebacks" and "from" in call.query:
            return 200, empty
        found = server.objects.get(unquote(call.path), unknown)
        found = found(call) if callable(found) else found
        return (200, found) if isinstance(found, dict) else found

    with peer(answer) as server:
        empty = {"count": 0, "_embedded": {"payments": [], "refunds": [], "chargebacks": []}, "_links": {"next": None},
                 "items": [], "results": [], "data": [], "paging": {"total": 0}}
        lists = "/v2/payments /v2/refunds /v2/chargebacks /v3/payments /v3/refunds /v1/payments/search /v3/transactions".split()
        lists += ["/refunds", "/payment_requests", "/v2/invoices"]
        server.objects, server.told = dict.fromkeys(lists, empty) | {"/v2/invoices": (200, [])}, []
        server.fetches = lambda: [call.path for call in server.calls if call.path not in lists and not re.search("settlement|balance|[?]from=", call.target)]
        server.section = (f"[source {provider}]\nprovider = {provider}\napi_key = {key}\napi_url = {server.url}\n"
                          + ("" if provider == "yookassa" else f"secret = {SECRET}\n"))
        yield server


def money(value, currency="EUR"):
    return {"value": value, "currency": currency}


def mollie_payment(name, order, status="paid", refunds=(), chargebacks=(), **more):
    """Refunds and chargebacks are embedded only if they are asked for."""
    payment = {"resource": "payment", "id": name, "mode": "live", "status": status, "amount": money("10.00"),
               "createdAt": "2026-03-01T10:00:00+00:00", "metadata": {"order_id": order}, **more}
    parts = {kind: [{"paymentId": name, "createdAt": "2026-03-02T10:00:00+00:00", **part} for part in given]
             for kind, given in (("refunds", refunds), ("chargebacks", chargebacks)) if given}
    return lambda call: {**payment, "_embedded": {kind: parts[kind] for kind in call.query.get("embed", "").split(",") if kind in parts}}


# Each gives what Shop.request takes.
def mollie(name):
    return "mollie", f"id={name}".encode(), FORM


def mollie_signed(event, secret=SECRET):
    body = json.dumps(event).encode()
    return "mollie", body, {"X-Mollie-Signature": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}


def yookassa(event, name, **claims):
    return "yookassa", json.dumps({"type": "notification", "event": event, "object": {"id": name, **claims}}).encode(), {}


def mercado_pago(name, kind="payment", secret=SECRET, **body):
    signature = hmac.new(secret.encode(), f"id:{name};request-id:r-1;ts:1790000000;".encode(), "sha256").hexdigest()
    return (f"mercado-pago?data.id={name}&type={kind}", json.dumps({"type": kind, "data": {"id": str(name)}, **body}).encode(),
            {"X-Signature": f"ts=1790000000,v1={signature}", "X-Request-Id": "r-1"})


def midtrans(order, secret=SECRET, **claims):
    signature = hashlib.sha512(f"{order}20010.00{secret}".encode()).hexdigest()
    return "midtrans", json.dumps({"order_id": order, "status_code": "200", "gross_amount": "10.00", "signature_key": signature, **claims}).encode(), {}


def flutterwave(body, secret=SECRET):
    return "flutterwave", json.dumps(body).encode(), {"Verif-Hash": secret}


def flutterwave_signed(event):
    body = json.dumps(event).encode()
    return "flutterwave", body, {"Flutterwave-Signature": base64.b64encode(hmac.digest(SECRET.encode(), body, "sha256")).decode()}


def xendit(body, secret=SECRET):
    return "xendit", json.dumps(body).encode(), {"X-Callback-Token": secret}


def decide(shop, request):
    """The decision, or else the status."""
    status, _, body = shop.request(*request)
    return json.loads(body)["decision"] if status == 200 else status


def crowd(shop, count, source="mollie", lane="stranger"):
    """As if that many made-up ids had just come."""
    shop.sql(f"""INSERT INTO paidonce.notices (source, lookup, object_id, lane, due_at)
                 SELECT '{source}', 'payment', 'tr_' || md5(random()::text), '{lane}', clock_timestamp() FROM generate_series(1, {count})""")
