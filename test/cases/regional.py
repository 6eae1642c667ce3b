"""The gateways that sign fields or want their own answer, and the SMS providers, from signed request to ledger."""
import json
from dataclasses import replace
from decimal import Decimal

import signers
from rig import same
from senders import serial
from signers import ED25519_PRIVATE, b64, deliver, source


def _tell(shop, provider, story, state, amounts, currency="EUR"):
    """Tells story(payment, order) forwards to one order and backwards to another, everything twice. Returns the answers."""
    shop.open(extra=source(provider))
    answers = set()
    for order, step in (("1", 1), ("2", -1)):
        shop.order(order, currency=currency)
        for request in story(f"70{order}", order)[::step]:
            first, second = deliver(shop, request), deliver(shop, request)
            assert first[0] not in ("unreadable", "ignored", "duplicate"), (first, request.body)
            same(second[0], "duplicate", "the repeat")
            answers |= {first[1:], second[1:]}
        same((shop.state(order), shop.fulfilments(order)), (state, 1), f"order {order}")
        same(shop.net(f"order_id = '{order}' AND currency = '{currency}'"), sum(map(Decimal, amounts)), f"money of {order}")
    booked = shop.sql("SELECT amount FROM paidonce.ledger WHERE order_id = '1' ORDER BY id").split()
    same(list(map(Decimal, booked)), list(map(Decimal, amounts)), "entries in the provider's own order")
    shop.cli("audit")
    return answers


def test_payfast(shop):
    def itn(p, o, status):
        return signers.payfast(m_payment_id=o, pf_payment_id=p, payment_status=status, item_name="Crème ~ 2*3 & more", item_description="",
                               amount_gross="10.00", amount_fee="-0.23", amount_net="9.77")
    _tell(shop, "payfast", lambda p, o: [itn(p, o, "PENDING"), itn(p, o, "COMPLETE")], "paid", ["10"], "ZAR")
    same((shop.send(itn("701", "1", "CANCELLED")), shop.net()), ("ignored", 20), "the end of a subscription")

    shop.order("3", "500.00", "ZAR")
    genuine = itn("703", "", "COMPLETE")
    shop.send(replace(genuine, body=genuine.body + b"&m_payment_id=3&amount_gross=500.00&pf_payment_id=704&signature=0&x=%"))
    same((shop.state("3"), shop.net("payment_id = '703'"), shop.net()), ("pending", 10, 30), "fields after the signature")
    same(shop.status(replace(genuine, body=b"pf_payment_id=705&" + genuine.body)), 400, "a field before it")

    shop.order("4", currency="ZAR")
    plain = signers.payfast(m_payment_id="4", pf_payment_id="706", payment_status="COMPLETE", amount_gross="10.00", name_last="O'Neill")
    slashed = [replace(plain, body=plain.body.replace(*change)) for change in ((b"O%27", b"O%5C%27"), (b"=706", b"=7%5c06"), (b"=706", b"=70\\6"))]
    same([shop.send(slashed[0]), shop.status(slashed[1]), shop.send(slashed[2]), shop.net()], ["applied", 400, "duplicate", 40],
         "backslashes that the signature leaves out, as PHP's stripslashes does")
    same(shop.send(signers.payfast(pf_payment_id="707", payment_status="FAILED", item_name="A\\B")), "applied", "one that it covers")


def test_robokassa(shop):
    answers = _tell(shop, "robokassa", lambda p, o: [signers.robokassa("10.000000", o, Shp_user="7", Shp_item="чай")], "paid", ["10"], "RUB")
    same(answers, {("text/plain", b"OK1"), ("text/plain", b"OK2")}, "answers")
    shop.order("A-3", currency="RUB")
    same(deliver(shop, signers.robokassa("10", "3", lambda names: sorted(names, key=str.lower), Shp_order_id="A-3", Shp_Z="1"))[::2],
         ("applied", b"OK3"), "an order that is no number, and fields sorted in any case")
    for number, name in (("31", "shp_order_id"), ("32", "SHP_order_id")):
        shop.order(number, currency="RUB")
        shop.order(name, currency="RUB")
        deliver(shop, signers.robokassa("10", number, **{name: name}))
        same((shop.state(name), shop.state(number)), ("paid", "pending"), f"the order in {name}, and the one that InvId happens to name")
    same(deliver(shop, signers.robokassa("10", "<b>\n"))[2], b"OK%3Cb%3E%0A", "the answer stays text")

    shop.order("6", currency="RUB")
    by_get = "robokassa?" + signers.robokassa("10", "6", Shp_item="a b+c").body.decode()
    answers = [shop.request(path, method="GET") for path in (by_get, by_get, by_get.replace("=10&", "=11&"), "robokassa")]
    same(([status for status, _, _ in answers], answers[1][2], shop.state("6")), ([200, 200, 400, 405], b"OK6", "paid"), "by GET")
    shop.cli("verify", "robokassa", "--url", "https://shop.example/hooks/" + by_get)

    genuine = signers.robokassa("10", "4")
    refusals = [shop.request("robokassa", genuine.body + more) for more in (b"&OutSum=900", b"&InvId=5", b"&shp_order_id=1")]
    with shop.postgres.stopped():
        refusals.append(shop.request("robokassa", genuine.body))
    same([(status, b"OK" in answer) for status, _, answer in refusals], [(400, False)] * 3 + [(503, False)], "failures")


def test_nowpayments(shop):
    def ipn(p, o, status, **more):
        return signers.nowpayments(**{"payment_status": status, "payment_id": int(p), "order_id": o, "price_amount": 10, "price_currency": "eur",
                                      "pay_amount": 0.0005, "actually_paid": 0.0005, "parent_payment_id": None, "order_description": "é/ü",
                                      "fee": {"serviceFee": 0.25, "currency": "btc"}, **more})
    _tell(shop, "nowpayments", lambda p, o: [ipn(p, o, status) for status in ("waiting", "confirmed", "finished", "refunded")],
          "refunded", ["10", "-10"])
    shop.order("3")
    for request in (ipn("703", "3", "confirmed"), ipn("703", "3", "partially_paid", actually_paid=0.0002),
                    ipn("704", "3", "finished", parent_payment_id=703)):
        shop.send(request)
    same((shop.state("3"), shop.net(), shop.count("attention", "reason = 'review'")), ("pending", 0, 2), "a part, and a further deposit")

    for payment, status, arrived in (("710", "finished", 0.0001), ("711", "finished", 0), ("712", "expired", 0.0005)):
        shop.send(ipn(payment, "3", status, actually_paid=arrived))
        same((shop.state("3"), shop.net(), shop.count("attention", f"payment_id = '{payment}'")), ("pending", 0, 1), f"{status} with {arrived}")

    genuine = ipn("705", "3", "finished")
    respelled = [replace(genuine, body=genuine.body.replace(b"705", number)) for number in (b"705.0", b"705", b"7.05e2", b"705.00000000000000001")]
    same((list(map(shop.send, respelled)), shop.net()), (["applied"] + ["duplicate"] * 3, 10), "an id that is signed alike in many spellings")
    same(shop.send(ipn("706", "4", "waiting", pay_amount=123456789012345680000)), "applied", "a double that JavaScript prints as 21 digits")


def test_cryptomus(shop):
    def event(p, o, status, kind="payment"):
        return signers.cryptomus(type=kind, uuid=p, order_id=o, amount="10.00000000", payment_amount="11.50000000", is_final=True,
                                 status=status, currency="EUR", payer_currency="USDT", additional_data="https://shop.example/é", txid=None)
    _tell(shop, "cryptomus", lambda p, o: [event(p, o, status) for status in ("confirm_check", "paid", "refund_paid")], "refunded", ["10", "-10"])
    shop.order("3")
    same([shop.send(event("703", "3", "wrong_amount")), shop.send(event("704", "3", "paid", "payout")), shop.state("3")],
         ["applied", "ignored", "pending"], "too little, and a payout")
    shop.send(event("705", "3", "paid_over"))
    same((shop.state("3"), shop.net(), shop.count("attention", "reason = 'review'")), ("paid", 10, 2), "too much")


def test_checkout_com(shop):
    def event(kind, **data):
        return signers.checkout_com({"id": f"evt_{next(serial)}", "type": kind, "created_on": "2026-09-21T14:13:18.1234567Z",
                                     "data": {"currency": "EUR", **data}})

    def story(p, o):
        return [*(event(f"payment_{kind}", id=p, action_id=p + action, reference=o, amount=amount) for kind, action, amount in (
            ("approved", "a", 1000), ("captured", "b", 400), ("captured", "c", 600), ("refunded", "d", 300), ("refund_declined", "e", 100))),
            *(event(f"dispute_{kind}", id=f"dsp_{p}", payment_id=p, amount=700) for kind in ("received", "lost"))]
    _tell(shop, "checkout-com", story, "paid", ["4", "6", "-3", "-7"])
    shop.order("3", "5000", "CLP")
    shop.send(event("payment_approved", id="703", action_id="a", reference="3", amount=500000, currency="CLP"))
    same(shop.state("3"), "pending", "an authorisation")
    shop.send(event("payment_captured", id="703", action_id="b", reference="3", amount=500000, currency="CLP"))
    same(shop.send(event("dispute_won", id="dsp_3", payment_id="703", currency=None)), "applied", "a dispute in the older format, which has no amount")
    same((shop.state("3"), shop.net("currency = 'CLP'")), ("paid", 5000), "pesos, which have cents here, and a dispute that was won")


def test_twilio(shop):
    def message(name, **fields):
        return {"MessageSid": name, "AccountSid": "AC1", "From": "+12025550141", "To": "+12025550100", "ToCity": "", **fields}
    shop.open(extra=source("twilio") + source("twilio", "own", "account = fixed\n"))
    inbound = signers.twilio(message("SM1", SmsStatus="received", Body="Grüße & 1+1"))
    same([deliver(shop, inbound) for _ in range(2)], [(decision, "text/xml", b"<Response/>") for decision in ("applied", "duplicate")], "answers")
    for status in ("delivered", "sent", "queued"):
        deliver(shop, signers.twilio(message("SM2", SmsStatus=status, MessageStatus=status), "?batch=a%20b&account=acme%2F7"))
    deliver(shop, signers.twilio(message("SM3", MessageStatus="undelivered"), "?account=acme", name="own"))
    with shop.postgres.stopped():
        same(shop.status(signers.twilio(message("SM4", MessageStatus="sent"), "?account=spooled")), 503, "in an outage")
    shop.poll()
    same(shop.sql("SELECT message_id, account, status, text FROM paidonce.messages ORDER BY 1").splitlines(),
         ["SM1|AC1|received|Grüße & 1+1", "SM2|acme/7|delivered|", "SM3|fixed|failed|", "SM4|spooled|sent|"], "the inbox")
    same(([job["topic"] for job in shop.jobs()], shop.count("ledger")), (["message.received"], 0), "jobs and money")
    same(shop.status(signers.twilio(message("SM6", MessageStatus="sent"), "?account=caf%c3%a9%7E")), 200, "a query that lighttpd respells")
    same(shop.status(replace(inbound, source="twilio?account=other")), 400, "an account that is not signed")
    genuine = signers.twilio(message("SM" + "5" * 32, NumMedia="0", SmsStatus="received"))
    run_on = replace(genuine, body=genuine.body.replace(b"&NumMedia=0", b"").replace(b"5" * 32, b"5" * 32 + b"NumMedia0"))
    same([deliver(shop, request)[0] for request in (genuine, run_on)], ["applied", "ignored"], "a replay with two fields run together")


def test_telnyx(shop):
    def event(kind, message, status, cost=None, name="telnyx"):
        return signers.telnyx(shop, {"meta": {"attempt": 1}, "data": {"id": f"{message}-{kind}", "event_type": f"message.{kind}", "payload": {
            "id": message, "messaging_profile_id": "profile", "from": {"phone_number": "+1"}, "to": [{"phone_number": "+2", "status": status}],
            "text": "hello", "cost": cost and {"amount": cost, "currency": "USD"}}}}, name)
    shop.open(extra=source("telnyx") + source("telnyx", "own", "account = fixed\n"))
    for request in (event("received", "m1", "webhook_delivered"), event("received", "m2", "webhook_delivered", "0.0040"),
                    event("finalized", "m3", "delivered", "0.0051"), event("sent", "m3", "sent", "0.0040"),
                    event("finalized", "m4", "sending_failed", "0.0000"), event("finalized", "m5", "delivery_failed", "0.0100"),
                    event("finalized", "m6", "delivery_unconfirmed", "0.0300", "own")):
        assert shop.send(request) in ("applied", "no_change"), request.body
        same(shop.send(request), "duplicate", "the repeat")
    same(shop.sql("SELECT status FROM paidonce.messages ORDER BY message_id").split(),
         ["received", "received", "delivered", "failed", "failed", "sent"], "statuses")
    same((shop.net("account = 'profile'"), shop.net("account = 'fixed'"), shop.count("ledger")), (Decimal("-0.0191"), Decimal("-0.03"), 4), "debits")
    shop.cli("audit")


GATEWAYS = {"payfast": "ZAR", "robokassa": "RUB", "nowpayments": "EUR", "cryptomus": "EUR", "checkout-com": "EUR", "cloudpayments": "EUR"}


def test_send_and_probe_work_from_each_providers_file(shop):
    shop.open(extra="".join(map(source, [*GATEWAYS, "twilio", "telnyx"])) + f"[source own]\nprovider = telnyx\nsecret = {b64(ED25519_PRIVATE)}\n")
    url = f"http://127.0.0.1:{shop.port}/hooks/"
    for name in [*GATEWAYS, "twilio", "own"]:
        assert "reached this database" in shop.cli("probe", name, url + name), name
    assert "Only the provider can sign" in shop.cli("probe", "telnyx", url + "telnyx")
    assert "wrong_path" in shop.cli("probe", "telnyx", url + "other", expect=1)
    same((shop.count("events", "decision <> 'ignored'"), shop.count("ledger"), shop.count("attention")), (0, 0, 0), "what probes leave")

    for name, currency in GATEWAYS.items():
        shop.order(name, "19.99", currency)
        shop.cli("send", name, url + name, "--order", name, "--amount", "19.99", "--live")
        same((shop.state(name), shop.net(f"source = '{name}'")), ("paid", Decimal("19.99")), name)
    for name in ("twilio", "own"):
        shop.cli("send", name, f"{url}{name}?batch=1", "--account", "acme", "--live")
    same(shop.count("messages", "account = 'acme' AND status = 'received'"), 2, "sample messages")
    assert "openssl genpkey" in shop.cli("send", "telnyx", url + "telnyx", "--account", "acme", "--live", expect=1)


def test_cloudpayments(shop):
    def notice(p, o, **more):
        return signers.cloudpayments(**{"TransactionId": p, "InvoiceId": o, "Amount": "10.00", "Currency": "EUR", "OperationType": "Payment",
                                        "DateTime": "2026-09-21 14:13:18", "TestMode": "0", **more})

    def refund(p, o, name, amount):
        return signers.cloudpayments(TransactionId=p + name, PaymentTransactionId=p, InvoiceId=o, Amount=amount, OperationType="Refund")
    answers = _tell(shop, "cloudpayments", lambda p, o: [
        notice(p + "0", o, Status="Declined", ReasonCode="5051"), notice(p, o, Status="Completed", GatewayName="Bank", write=json.dumps),
        refund(p, o, "1", "4.00"), refund(p, o, "2", "6.00")], "refunded", ["10", "-4", "-6"])
    same(answers, {("application/json", b'{"code":0}')}, "answers")

    def outcome(request):
        return deliver(shop, request)[0], shop.state("3"), shop.net()
    shop.order("3")
    same([outcome(request) for request in (
        notice("703", "3", Status="Completed"), notice("704", "3", Status="Completed", GatewayName="Bank", OperationType="CardPayout"),
        notice("705", "3", Status="Completed", GatewayName="Bank", TestMode="1"), refund("705", "3", "1", "10.00"))],
        [(decision, "pending", 0) for decision in ("ignored", "ignored", "wrong_mode", "applied")], "Check, a payout, a test and its refund")
    shop.cli("audit")
    same([outcome(notice("706", "3", Status=status, **more)) for status, more in (("Authorized", {"GatewayName": "Bank"}), ("Completed", {}))],
         [("applied", "pending", 0), ("applied", "paid", 10)], "a hold, and its Confirm")

    shop.order("4")
    same(deliver(shop, notice("707", "4", Status="Completed", AuthCode="A1"))[0], "needs_review", "a Confirm that outran its Pay")
    deliver(shop, notice("707", "4", Status="Authorized", GatewayName="Bank"))
    shop.run("paidonce", "reprocess", "cloudpayments", "--reason", "the Pay has come", expect=1)  # for the test payment
    same((shop.state("4"), shop.count("attention", "reason = 'review'")), ("paid", 0), "once it is reprocessed")
    shop.cli("reprocess", "--recheck")
    same(shop.net(), 20, "the money")

    shop.order("5")
    for request in (notice("708", "5", Status="Completed"), notice("708", "5", Status="Authorized", GatewayName="Bank")):
        deliver(shop, request)
    same((shop.state("5"), shop.count("attention", "reason = 'review'")), ("pending", 1), "an early Confirm that looked just like a Check")
    shop.run("paidonce", "reprocess", "cloudpayments", "--reason", "it was a Confirm", expect=1)
    same((shop.state("5"), shop.count("attention", "reason = 'review'"), shop.net()), ("paid", 0, 30), "once that is reprocessed")
    shop.cli("audit")


def test_init_and_check_work_from_each_providers_file(shop):
    url = shop.postgres.url(shop.postgres.new_database())
    for name, says, subscribes in (("robokassa", "put password no. 2 into", False), ("twilio", "StatusCallback", False),
                                   ("paypal", "put the webhook's id into", True), ("telnyx", "public key", False)):
        printed = shop.cli("init", "--yes", "--database", url, "--table", "none", "--provider", name, "--url", "https://shop.example/hooks")
        same((says in printed, "Subscribe" in printed), (True, subscribes), printed)
        shop.config.write_text(shop.config.read_text().replace("# secret =", "secret = " + b64(signers.ED25519_PUBLIC)))
        shop.cli("migrate")
        shop.cli("check")
        shop.config.unlink()
