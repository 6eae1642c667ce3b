"""Each built-in provider, from signed request to ledger."""
import json
from decimal import Decimal
from itertools import permutations

from gateways import SIGNERS, adyen, adyen_item, gocardless, gocardless_item, request, source
from rig import same
from senders import serial


def _tell(shop, provider, story, state, amounts):
    """Tells story(payment, order) forwards to one order and backwards to another, everything twice."""
    shop.open(extra=source(provider))
    for order, step in (("o1", 1), ("o2", -1)):
        shop.order(order)
        for event in story(f"pay_{order}", order)[::step]:
            assert shop.send(event) not in ("unreadable", "ignored", "duplicate"), event.body
            same(shop.send(event), "duplicate", "the repeat")
        same((shop.state(order), shop.fulfilments(order)), (state, 1), f"order {order}")
        same(shop.net(f"order_id = '{order}' AND currency = 'EUR'"), sum(map(Decimal, amounts)), f"money of {order}")
    booked = shop.sql("SELECT amount FROM paidonce.ledger WHERE order_id = 'o1' ORDER BY id").split()
    same(list(map(Decimal, booked)), list(map(Decimal, amounts)), "entries in the provider's own order")
    shop.cli("audit")


def test_paddle(shop):
    def event(kind, **data):
        return request("paddle", {"event_id": f"evt_{next(serial)}", "event_type": kind,
                                  "occurred_at": "2026-03-01T10:00:00.123456Z", "data": {"currency_code": "EUR", **data}})

    def story(p, o):
        paid = {"id": p, "custom_data": {"order_id": o}, "details": {"totals": {"grand_total": "1000"}}}
        return [event("transaction.paid", **paid), event("transaction.completed", **paid), *(
            event("adjustment.updated", id=f"adj_{action}", action=action, status="approved", transaction_id=p, totals={"total": total})
            for action, total in (("refund", "200"), ("chargeback", "800"), ("chargeback_reverse", "800")))]
    _tell(shop, "paddle", story, "paid", ["10", "-2", "-8", "8"])
    same(shop.send(event("adjustment.created", id="adj_2", action="refund", status="pending_approval", transaction_id="pay_o1",
                         totals={"total": "100"})), "ignored", "a refund that is not approved yet")


def test_razorpay(shop):
    def story(p, o):
        def event(kind, **entities):
            entities["payment"] = {"id": p, "amount": 1000, "currency": "EUR", "notes": [], "order_id": "order_theirs"}
            return request("razorpay", {"event": kind, "payload": {name: {"entity": e} for name, e in entities.items()}})
        return [event("payment.failed"), event("payment.captured"), event("order.paid", order={"receipt": o, "notes": []}),
                event("refund.processed", refund={"id": f"rfnd_{p}", "amount": 250, "currency": "EUR"}),
                event("payment.dispute.lost", dispute={"id": f"disp_{p}", "amount": 750, "currency": "EUR"})]
    _tell(shop, "razorpay", story, "paid", ["10", "-2.5", "-7.5"])


def test_paystack(shop):
    def event(kind, **data):
        return request("paystack", {"event": kind, "data": {"domain": "live", "currency": "EUR", **data}})
    _tell(shop, "paystack", lambda p, o: [
        event("charge.success", id=5000000000 + next(serial), reference=o, amount=1000, metadata=0),
        event("refund.processed", transaction_reference=o, refund_reference=None, amount="400"),
        event("refund.processed", transaction_reference=o, refund_reference="r2", amount=600)], "refunded", ["10", "-4", "-6"])
    same(shop.send(event("charge.success", reference="o3", amount=1000, domain="test")), "wrong_mode", "a test payment")


def test_square(shop):
    def event(kind, amount, **fields):
        return request("square", {"event_id": f"e{next(serial)}", "type": kind, "data": {"object": {
            kind.split(".")[0]: {"amount_money": {"amount": amount, "currency": "EUR"}, **fields}}}})
    _tell(shop, "square", lambda p, o: [
        *(event("payment.updated", 1000, id=p, reference_id=o, status=s) for s in ("APPROVED", "COMPLETED", "COMPLETED")),
        event("refund.updated", 300, id=f"r_{p}", payment_id=p, status="COMPLETED"),
        event("dispute.state.updated", 700, id=f"d_{p}", state="LOST", disputed_payment={"payment_id": p})], "paid", ["10", "-3", "-7"])


def test_btcpay(shop):
    def event(kind, p, o, **more):
        return request("btcpay", {"deliveryId": f"d{next(serial)}", "originalDeliveryId": kind + p, "type": kind,
                                  "invoiceId": p, "metadata": {"orderId": o}, **more})
    _tell(shop, "btcpay", lambda p, o: [event("InvoicePaymentSettled", p, o), event("InvoiceSettled", p, o)], "paid", ["10"])
    same(shop.send(event("InvoiceSettled", "pay_o1", "o1", isRedelivery=True)), "duplicate", "a retry with new bytes")
    shop.order("o3")
    shop.send(event("InvoicePaymentSettled", "late", "o3"))
    same(shop.send(event("InvoicePaidAfterExpiration", "late", "o3")), "needs_review", "paid too late")
    same((shop.state("o3"), shop.count("attention", "reason = 'review' AND order_id = 'o3'")), ("pending", 1), "its order")


def test_adyen_story(shop):
    _tell(shop, "adyen", lambda p, o: [
        adyen(adyen_item("AUTHORISATION", p, 1000, o)), adyen(adyen_item("CAPTURE", "c" + p, 1000, "other", p)),
        *(adyen(adyen_item(code, own + p, value, "", p)) for code, own, value in (
            ("REFUND", "r", 400), ("REFUND_FAILED", "r", 400), ("CHARGEBACK", "d", 1000), ("CHARGEBACK_REVERSED", "d", 1000),
            ("SECOND_CHARGEBACK", "d", 1000)))], "paid", ["10", "-4", "4", "-10", "10", "-10"])
    same(shop.count("attention", "reason <> 'fulfilment_held'"), 0, "open items")


def test_adyen_batch_is_signed_per_item(shop):
    shop.open(extra=source("adyen"))
    for order, total, currency in (("o1", 10, "EUR"), ("o2", 5000, "IDR"), ("o3", 10, "EUR")):
        shop.order(order, total, currency)
    items = [adyen_item("AUTHORISATION", "p1", 1000, "o1"), adyen_item("AUTHORISATION", "p2", 5000, "o2", currency="IDR"),
             adyen_item("AUTHORISATION", "p3", 1000, "o3", success="false")]
    forged = json.loads(json.dumps(items[2]).replace("false", "true"))
    same([shop.status(batch) for batch in (adyen(items[0], forged), adyen())], [400, 400], "a forged item, and none")
    same(shop.count("events"), 0, "events")
    same(shop.send(adyen(items[0], live="false")), "wrong_mode", "a replay with the unsigned flag changed")
    batch = adyen(*items)
    same(json.loads(shop.request("adyen", batch.body)[2]), {"decision": "applied", "decisions": ["applied"] * 3}, "answer")
    same([shop.state(order) for order in ("o1", "o2", "o3")], ["paid", "paid", "pending"], "states")
    same(shop.sql("SELECT DISTINCT encode(body, 'hex') FROM paidonce.events"), batch.body.hex(), "each event's body")
    same(shop.count("event_log", "body IS NOT NULL"), 2, "copies: for the event that was judged afresh, and for the new ones")


def test_lemon_squeezy(shop):
    def event(kind, p, o, **attributes):
        return request("lemon-squeezy", {"meta": {"event_name": kind, "custom_data": {"order_id": o}}, "data": {
            "id": p, "attributes": {"status": "paid", "total": 1000, "currency": "EUR", "test_mode": False, **attributes}}})
    _tell(shop, "lemon-squeezy", lambda p, o: [event("order_created", p, o), *(
        event("order_refunded", p, o, refunded_amount=total) for total in (300, 1000))], "refunded", ["10", "-3", "-7"])


def test_polar(shop):
    def event(kind, p, o, **data):
        return request("polar", {"type": kind, "data": {"id": p, "metadata": {"order_id": o}, "total_amount": 1000, "currency": "eur", **data}})
    _tell(shop, "polar", lambda p, o: [event("order.created", p, o), event("order.paid", p, o),
                                       event("order.refunded", p, o, refunded_amount=800, refunded_tax_amount=200)],
          "refunded", ["10", "-10"])


def test_shopify(shop):
    def story(p, o):
        number = 2 ** 53 + int(o[1:])  # as floats, these two would collide with their neighbours
        return [request("shopify", {"id": number, "name": o, "financial_status": status, "total_price": "10.00", "currency": "EUR",
                                    "test": False}) for status in ("authorized", "paid", "refunded")]
    _tell(shop, "shopify", story, "refunded", ["10", "-10"])
    same(shop.sql("SELECT DISTINCT payment_id FROM paidonce.ledger WHERE order_id = 'o1'"), "9007199254740993", "the payment's id")


def test_coinbase_commerce(shop):
    def event(kind, p, o, attempt=1):
        return request("coinbase-commerce", {"id": attempt, "event": {"id": kind + p, "type": kind, "data": {
            "code": p, "metadata": {"order_id": o}, "pricing": {"local": {"amount": "10.00", "currency": "EUR"}}}}})
    _tell(shop, "coinbase-commerce", lambda p, o: [event("charge:pending", p, o), event("charge:confirmed", p, o)], "paid", ["10"])
    same(shop.send(event("charge:confirmed", "pay_o1", "o1", attempt=2)), "duplicate", "a second attempt")


def test_gocardless_story(shop):
    _tell(shop, "gocardless", lambda p, o: [gocardless(gocardless_item("submitted", p, o), gocardless_item("confirmed", p)),
                                            gocardless(gocardless_item("paid_out", p)), gocardless(gocardless_item("charged_back", p))],
          "paid", ["10", "-10"])


def test_failure_reverses_only_what_was_paid_before_it(shop):
    shop.open(extra=source("gocardless"))
    for failed_on, state, net in ((1, "paid", 10), (6, "refunded", 0)):
        for n, ordering in enumerate(permutations([("failed", failed_on), ("confirmed", 5), ("paid_out", 7)])):
            order = f"o{failed_on}{n}"
            shop.order(order)
            for action, day in ordering:
                shop.send(gocardless(gocardless_item(action, "PM" + order, order, day)))
            same((shop.state(order), shop.net(f"order_id = '{order}'")), (state, net), f"after {ordering}")
    same(shop.count("attention", "reason = 'payment_reversed'"), 6, "open items")
    shop.cli("audit")


def test_batch_that_repeats_an_ignored_event_keeps_its_own_body(shop):
    shop.open(extra=source("gocardless"))
    ignored = gocardless_item("resubmission_requested", "p1")
    second = gocardless(ignored, {**gocardless_item("confirmed", "p2"), "links": {}})
    shop.send(gocardless(ignored))
    shop.send(second)
    same(shop.sql("SELECT convert_from(body, 'UTF8') FROM paidonce.events WHERE decision = 'unreadable'"), second.body.decode(), "its body")


def test_one_unreadable_item_spoils_no_batch(shop):
    shop.open(extra=source("gocardless")).order("o1")
    same(shop.send(gocardless(7, {"id": "EV0"}, gocardless_item("confirmed", "PM1", "o1"))), "applied", "decision")
    same((shop.state("o1"), shop.count("events", "decision = 'unreadable'")), ("paid", 2), "order and events")
    same([shop.send(gocardless()), shop.send(gocardless(*[{}] * 1001))], ["ignored", "unreadable"], "none, and too many")


def test_send_makes_a_payment_for_every_provider(shop):
    shop.open("qvard", "stripe", "prepaid", extra="".join(map(source, SIGNERS)))
    assert set(SIGNERS) < {line.split()[0] for line in shop.cli("providers").splitlines()}
    for provider in ["qvard", "stripe", *SIGNERS]:
        shop.order(provider, "19.99")
        url = f"http://127.0.0.1:{shop.port}/hooks/{provider}"
        assert "applied" in shop.cli("send", provider, url, "--order", provider, "--amount", "19.99", "--live")
        same((shop.state(provider), shop.net(f"source = '{provider}'")), ("paid", Decimal("19.99")), provider)
    assert "--live" in shop.cli("send", "qvard", url, "--order", "o1", expect=2)
    for decision in ("applied", "duplicate"):
        assert decision in shop.cli("send", "prepaid", url.replace(provider, "prepaid"), "--account", "acme", "--id", "t1", "--live")
