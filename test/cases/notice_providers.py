"""Each provider that sends notices, from request to ledger, against a server that answers as its API does."""
import json
from decimal import Decimal

import notices
from notices import SECRET, api, decide, mollie_payment, money
from rig import same
from scenes import reasons


def _tell(shop, server, request, path, answer):
    """The API now gives this answer."""
    server.objects[path] = answer
    server.told.append(request)
    same(decide(shop, request), "noticed", "the answer")
    shop.run("paidonce-outbox", expect=0)


def _books(shop, order):
    entries = shop.sql(f"SELECT kind, amount FROM paidonce.ledger WHERE order_id = '{order}' ORDER BY id").splitlines()
    return shop.state(order), shop.fulfilments(order), [(kind, Decimal(amount)) for kind, amount in (entry.split("|") for entry in entries)]


def _ends_well(shop, server, open_items=()):
    """Every notice comes again, is fetched again, and adds no row."""
    rows = "SELECT " + ", ".join(f"(SELECT count(*) FROM paidonce.{table})" for table in ("deliveries", "ledger", "outbox", "attention"))
    before, fetches = shop.sql(rows), len(server.fetches())
    anew = [decide(shop, request) for request in server.told].count("noticed")
    shop.run("paidonce-outbox", expect=0)
    same((shop.sql(rows), len(server.fetches()) >= fetches + anew > fetches), (before, True), "rows and fetches")
    same(shop.count("notices", "misses = 0"), 0, "notices that were not fetched")
    same([reason for reason in reasons(shop) if reason != "fulfilment_held"], list(open_items), "open items")
    shop.cli("audit")
    assert "Would change: 0; could not be checked: 0" in shop.cli("reprocess", "--recheck")


def test_mollie_classic(shop):
    with api("mollie") as server:
        shop.open(extra=server.section.replace(f"secret = {SECRET}", ""))

        def tell(order, *status, **more):
            _tell(shop, server, notices.mollie(f"tr_{order}"), f"/v2/payments/tr_{order}", mollie_payment(f"tr_{order}", order, *status, **more))
            return _books(shop, order)

        def refund(name, value, status):
            return {"id": name, "amount": money(value), "status": status}

        for order in ("o1", "o2", "o3", "o4", "o5"):
            shop.order(order)
        same([tell("o1", "open"), tell("o1", "authorized")], [("pending", 0, [])] * 2, "before it is paid")
        same(tell("o1", refunds=[refund("re_1", "3.00", "pending")]), ("paid", 1, [("payment", 10)]), "with a refund that can be cancelled")
        tell("o1", refunds=[refund("re_1", "3.00", "processing"), refund("re_2", "3.00", "refunded")])
        refunds, back = [refund("re_1", "3.00", "failed"), refund("re_2", "3.00", "refunded")], {"id": "chb_1", "amount": money("7.00")}
        tell("o1", refunds=refunds, chargebacks=[{**back, "reversedAt": None}])
        same(tell("o1", refunds=refunds, chargebacks=[{**back, "reversedAt": "2026-04-01T10:00:00+00:00"}]),
             ("paid", 1, [("payment", 10), ("refund", -3), ("refund", -3), ("refund_reversed", 3), ("chargeback", -7), ("chargeback_reversed", 7)]), "o1")
        tell("o2", refunds=[refund("re_3", "10.00", "refunded")])
        same((shop.net("order_id = 'o2'"), [job["order_id"] for job in shop.jobs() if job["topic"] == "order.paid"]), (0, ["o1"]), "first seen refunded")
        same(tell("o3", metadata="o3"), ("paid", 1, [("payment", 10)]), "with the order as the whole metadata")
        same(tell("o4", amountCaptured=money("6.00")), ("pending", 0, [("payment", 6)]), "captured in part")
        same(tell("o5", mode="test", chargebacks=[{**back, "id": "chb_5"}]), ("pending", 0, []), "a test payment")
        same(shop.net(), 23, "all the money")
        _ends_well(shop, server, ["amount_mismatch", "wrong_mode", "wrong_mode"])


def test_mollie_signed_and_classic_are_the_same_money(shop):
    def event(kind, entity=None, **more):
        return notices.mollie_signed({"resource": "event", "id": f"event_{kind}{len(more)}", "type": kind, "createdAt": "2026-03-01T10:00:00.0Z",
                                      **({"entityId": entity["id"], "_embedded": {"entity": entity}} if entity else {}), **more})
    with api("mollie") as server:
        shop.open(extra=server.section).order("o1")
        shop.order("o2")
        shop.order("o3")
        server.objects |= {"/v2/payment-links/pl_1/payments": {"_embedded": {"payments": [{"id": "tr_3"}]}}, "/v2/payments/tr_3": mollie_payment("tr_3", "o3")}
        paid = {"id": "tr_1", "mode": "live", "amount": money("10.00"), "metadata": {"order_id": "o1"}, "description": "a&id=tr_other&b"}
        refund = {"id": "re_1", "paymentId": "tr_1", "amount": money("4.00"), "status": "refunded", "metadata": {"order_id": "other"}}
        same([decide(shop, request) for request in (
            event("payment.paid", paid), event("payment.paid", paid), event("refund.refunded", refund), event("payment-link.paid", {**paid, "id": "pl_1"}),
            event("chargeback.received", {"id": "chb_1", "paymentId": "tr_1", "amount": money("6.00")}),
            event("refund.refunded", entityId="re_2"), notices.mollie_signed({"id": "event_9"}, "other"), event("refund.refunded", refund)[:2])],
            ["applied", "duplicate", "applied", "ignored", "applied", "needs_review", 400, 400], "decisions")
        _tell(shop, server, notices.mollie("tr_1"), "/v2/payments/tr_1",
              mollie_payment("tr_1", "o1", refunds=[refund], chargebacks=[{"id": "chb_1", "amount": money("6.00")}]))
        same(_books(shop, "o1"), ("paid", 1, [("payment", 10), ("refund", -4), ("chargeback", -6)]), "o1")
        _tell(shop, server, event("payment.paid", entityId="tr_2"), "/v2/payments/tr_2", mollie_payment("tr_2", "o2"))
        same(_books(shop, "o2"), ("paid", 1, [("payment", 10)]), "after a simple payload")
        same(_books(shop, "o3"), ("paid", 1, [("payment", 10)]), "the payment of the link")
        _ends_well(shop, server, ["review"])


def test_yookassa(shop):
    name, refund_name = "2f1a7b3c-000f-5000-9000-1b68e7b15f3f", "2f1a7c00-0015-5000-8000-1d2b3c4d5e6f"
    payment = {"id": name, "status": "waiting_for_capture", "paid": True, "amount": money("990.00", "RUB"), "test": False,
               "created_at": "2026-03-01T10:00:00.123Z", "metadata": {"order_id": "o1"}}
    with api("yookassa") as server:
        shop.open(extra=server.section).order("o1", 990, "RUB")
        forged = notices.yookassa("payment.succeeded", name, status="succeeded", amount=money("1000000.00", "RUB"))
        _tell(shop, server, forged, f"/v3/payments/{name}", payment)
        same(_books(shop, "o1"), ("pending", 0, []), "while it is only held")
        payment |= {"status": "succeeded", "refunded_amount": money("0.00", "RUB")}
        _tell(shop, server, forged, f"/v3/payments/{name}", payment)
        _tell(shop, server, notices.yookassa("refund.succeeded", refund_name), f"/v3/refunds/{refund_name}",
              {"id": refund_name, "payment_id": name, "status": "succeeded", "amount": money("90.00", "RUB"), "created_at": "2026-03-02T10:00:00Z"})
        for total in ("90.00", "990.00"):
            _tell(shop, server, forged, f"/v3/payments/{name}", {**payment, "refunded_amount": money(total, "RUB")})
        same(_books(shop, "o1"), ("refunded", 1, [("payment", 990), ("refund", -90), ("refund", -900)]), "o1")
        same([decide(shop, request) for request in (notices.yookassa("payout.succeeded", "po-1"), ("yookassa", b"{}", {}))], ["ignored", 400], "others")
        _ends_well(shop, server)


def test_mercado_pago(shop):
    payment = {"id": 90000001001, "status": "in_process", "external_reference": "o1", "transaction_amount": 100.1, "currency_id": "BRL", "live_mode": True,
               "transaction_amount_refunded": 0, "refunds": [], "date_created": "2026-03-01T10:00:00.000-04:00", "date_approved": None}
    with api("mercado-pago") as server:
        shop.open(extra=server.section).order("o1", "100.10", "BRL")

        def tell(request=notices.mercado_pago(90000001001, data={"id": "666"}), **changes):
            payment.update(changes)
            _tell(shop, server, request, "/v1/payments/90000001001", payment)

        tell()
        same((_books(shop, "o1"), set(server.fetches())), (("pending", 0, []), {"/v1/payments/90000001001"}), "only the signed id counts")
        tell(status="approved")
        tell(transaction_amount_refunded=30.05, refunds=[{"id": 1, "amount": 30.05, "status": "approved"}, {"id": 2, "amount": 5, "status": "in_process"}])
        tell(status="in_mediation")
        server.objects["/v1/chargebacks/234000062890459000"] = {"id": "234000062890459000", "payments": [90000001001]}
        tell(notices.mercado_pago(234000062890459000, "topic_chargebacks_wh"), status="charged_back", status_detail="in_process")
        same(shop.net(), 0, "while it is charged back")
        tell(status_detail="reimbursed")
        same(_books(shop, "o1"), ("paid", 1, [("payment", Decimal("100.1")), ("refund", Decimal("-30.05")), ("chargeback", Decimal("-70.05")),
                                              ("chargeback_reversed", Decimal("70.05"))]), "o1")
        same(shop.count("outbox", "topic = 'payment.disputed'"), 2, "the mediation and the chargeback")
        shop.order("o2", "100.10", "BRL")
        _tell(shop, server, notices.mercado_pago(2), "/v1/payments/2",
              {"id": 2, "status": "refunded", "external_reference": "o2", "transaction_amount": 100.1, "currency_id": "BRL"})
        same((shop.net("order_id = 'o2'"), shop.state("o2") == "paid"), (0, False), "a refund that only the status tells of")
        same([decide(shop, request) for request in (notices.mercado_pago(7, "merchant_order"), notices.mercado_pago(7, secret="other"))],
             ["ignored", 400], "others")
        _ends_well(shop, server)


def test_midtrans(shop):
    with api("midtrans") as server:
        shop.open(extra=server.section)

        def tell(order, status, **more):
            _tell(shop, server, notices.midtrans(order, transaction_status="settlement"), f"/v2/{order}/status", {
                "status_code": "200", "transaction_id": f"t-{order}", "order_id": order, "gross_amount": "150000.00", "currency": "IDR",
                "transaction_time": "2026-03-01 17:00:00", "transaction_status": status, **more})
            return _books(shop, order)

        def parts(*amounts):
            return {"refund_amount": f"{sum(amounts)}.00",
                    "refunds": [{"refund_chargeback_id": n, "refund_amount": f"{amount}.00"} for n, amount in enumerate(amounts, 1)]}

        for order in ("#1/a", "o2", "o3"):
            shop.order(order, 150000, "IDR")
        same([tell("#1/a", "pending", status_code="201"), tell("#1/a", "capture", fraud_status="challenge")], [("pending", 0, [])] * 2, "not yet paid")
        tell("#1/a", "capture", fraud_status="accept")
        tell("#1/a", "partial_refund", **parts(50000))
        same(tell("#1/a", "refund", **parts(50000, 100000)), ("refunded", 1, [("payment", 150000), ("refund", -50000), ("refund", -100000)]), "refunds")
        same(shop.sql("SELECT occurred_at = '2026-03-01 10:00Z' FROM paidonce.ledger WHERE kind = 'payment'"), "t", "the time, from Jakarta's")
        tell("o2", "settlement")
        same(tell("o2", "deny", status_code="202"), ("refunded", 1, [("payment", 150000), ("payment_reversed", -150000)]), "denied after it settled")
        same(tell("o3", "chargeback", **parts(150000))[2], [("payment", 150000), ("chargeback", -150000)], "charged back")
        same((decide(shop, notices.midtrans("o2", "other")), decide(shop, notices.midtrans(".."))), (400, 400), "another key, and a step in the path")
        _ends_well(shop, server, ["payment_reversed"])


def test_midtrans_books_each_entry_once_whatever_the_status_calls_it(shop):
    with api("midtrans") as server:
        shop.open(extra=server.section)
        for order, statuses in (("o1", ["partial_chargeback", "partial_refund", "partial_chargeback", "refund"]),
                                ("o2", ["partial_refund", "partial_chargeback", "partial_refund", "chargeback"])):
            shop.order(order, 400, "IDR")
            for n, status in enumerate(statuses, 1):
                _tell(shop, server, notices.midtrans(order), f"/v2/{order}/status", {
                    "transaction_id": f"t-{order}", "order_id": order, "gross_amount": "400.00", "transaction_status": status,
                    "refunds": [{"refund_chargeback_id": entry, "refund_amount": "100.00"} for entry in range(n)]})
                same(shop.net(f"order_id = '{order}'"), 400 - 100 * n, f"{order} after {statuses[:n]}")
        _ends_well(shop, server, ["review"] * 2)


def test_flutterwave(shop):
    def answer(**data):
        return {"status": "success", "data": data}

    def v4(kind, **data):
        return decide(shop, notices.flutterwave_signed({"id": f"wbk_{kind}", "type": kind, "timestamp": 1789999998000, "data": data}))

    charge = {"id": 901, "tx_ref": "o1", "flw_ref": "FLW-1", "amount": 7500.5, "currency": "NGN", "created_at": "2026-03-01T10:00:00.000Z"}
    with api("flutterwave") as server:
        shop.open(extra=server.section).order("o1", "7500.50", "NGN")
        shop.order("o2", 20, "NGN")
        claim = notices.flutterwave({"event": "charge.completed", "data": {**charge, "tx_ref": "o2", "status": "successful"}})
        _tell(shop, server, claim, "/v3/transactions/901/verify", answer(**charge, status="failed"))
        same(shop.net(), 0, "while the API says that it failed")
        _tell(shop, server, claim, "/v3/transactions/901/verify", answer(**charge, status="successful"))
        _tell(shop, server, notices.flutterwave({"id": 77, "AmountRefunded": 9999, "TransactionId": 901}), "/v3/refunds/77",
              answer(id=77, amount_refunded=500.5, status="completed", transaction_id=901))
        for status in ("initiated", "lost"):
            _tell(shop, server, notices.flutterwave({"event": f"chargeback.{status}", "data": {"flw_ref": "FLW-1"}}), "/v3/chargebacks",
                  {"status": "success", "data": [{"id": 5, "amount": 7000, "status": status, "transaction_id": 901}]})
        same(_books(shop, "o1"), ("paid", 1, [("payment", Decimal("7500.5")), ("refund", Decimal("-500.5")), ("chargeback", -7000)]), "o1")

        signed = {"id": "chg_1", "reference": "o2", "amount": 20, "currency": "NGN", "status": "succeeded"}
        same([decide(shop, request) for request in (notices.flutterwave({"id": "wbk_1", "type": "charge.completed", "data": signed}),
                                                    notices.flutterwave({"event": "transfer.completed"}))] + [shop.state("o2")],
             [400, "ignored", "pending"], "a v4 body with only the token, and a transfer")
        same([v4("charge.completed", **signed), v4("refund.completed", id="rfd_1", charge_id="chg_1", amount_refunded=5, status="succeeded")],
             ["applied", "applied"], "signed bodies")
        same(_books(shop, "o2"), ("paid", 1, [("payment", 20), ("refund", -5)]), "o2")

        shop.order("o3", "7500.50", "NGN")
        _tell(shop, server, notices.flutterwave({"id": 902, "txRef": "o3", "event.type": "CARD_TRANSACTION"}), "/v3/transactions/902/verify",
              answer(**charge | {"id": 902, "tx_ref": "o3"}, status="successful"))
        same(shop.state("o3"), "paid", "after a webhook in the flat format of v2")
        _ends_well(shop, server)


def test_xendit(shop):
    invoice = {"id": "65f0c0ffee", "external_id": "o1", "amount": 150000, "currency": "IDR", "updated": "2026-03-01T10:00:00.000Z"}
    with api("xendit") as server:
        shop.open(extra=server.section).order("o1", 150000, "IDR")
        shop.order("o2", 500, "PHP")
        claim = notices.xendit({**invoice, "status": "PAID", "external_id": "o2"})
        for status, net in (("PENDING", 0), ("PAID", 150000), ("SETTLED", 150000)):
            _tell(shop, server, claim, "/v2/invoices/65f0c0ffee", {**invoice, "status": status, "paid_amount": net or None})
            same(shop.net(), net, status)
        _tell(shop, server, notices.xendit({"event": "payment.succeeded", "data": {"id": "py-1", "payment_request_id": "pr-1"}}), "/payment_requests/pr-1",
              {"id": "pr-1", "reference_id": "o2", "status": "SUCCEEDED", "amount": 500, "currency": "PHP"})
        for name, refund in (("rfd-1", {"invoice_id": "65f0c0ffee", "payment_request_id": "pr-0", "amount": 50000, "currency": "IDR"}),
                             ("rfd-2", {"invoice_id": None, "payment_request_id": "pr-1", "amount": 500, "currency": "PHP"})):
            _tell(shop, server, notices.xendit({"event": "refund.succeeded", "data": {"id": name}}), f"/refunds/{name}",
                  {"id": name, "reference_id": "its-own", "status": "SUCCEEDED", **refund})
        same([_books(shop, "o1"), _books(shop, "o2")],
             [("paid", 1, [("payment", 150000), ("refund", -50000)]), ("refunded", 1, [("payment", 500), ("refund", -500)])], "orders")
        same(decide(shop, notices.xendit(invoice, "other")), 400, "another token")
        _ends_well(shop, server)


def test_xendit_knows_an_invoices_payment_under_either_id_and_shows_what_it_cannot_book(shop):
    def tell(event, path, **data):
        _tell(shop, server, notices.xendit({"event": event, "data": data} if event else data), f"{path}/{data['id']}", {"currency": "IDR", **data})

    with api("xendit") as server:
        shop.open(extra=server.section).order("o1", 900, "IDR")
        tell(None, "/v2/invoices", id="65f0c0ffee", external_id="o1", status="PAID", amount=900, payment_id="ewc_1")
        tell("payment.succeeded", "/payment_requests", id="ewc_1", reference_id="o1", status="SUCCEEDED", amount=900)
        for name, invoice in (("rfd-1", "65f0c0ffee"), ("rfd-2", "")):
            tell("refund.succeeded", "/refunds", id=name, invoice_id=invoice, payment_id="ewc_1", status="SUCCEEDED", amount=100)
        same((_books(shop, "o1"), shop.net()), (("paid", 1, [("payment", 900), ("refund", -100), ("refund", -100)]), 700), "o1, and all the money")
        tell("payment.capture", "/payment_requests", id="pr-2", reference_id="o2", status="ACCEPTING_PAYMENTS")
        tell("dispute.lost", "/v1/disputes", id="dis-1", status="LOST")
        _ends_well(shop, server, ["review"] * 2)


def test_commands_work_from_each_file(shop):
    shop.configure("")
    url = shop.postgres.url(shop.database)
    (shop.dir / "secret").write_text(SECRET)
    shop.start_pool(1)
    shop.start_lighttpd()
    same(shop.request("absent")[0], 404, "the answer, once the responder has started")
    for provider, (key, _, _) in notices.APIS.items():
        with api(provider) as server:
            shop.config.unlink(missing_ok=True)
            secret = [] if provider in ("yookassa", "mollie") else ["--secret-file", shop.dir / "secret"]
            told = shop.cli("init", "--database", url, "--provider", provider, *secret, "--api-key-file", "-", stdin=key.encode())
            assert key not in told and "put the" not in told and "payment.open" not in told, told
            shop.config.write_text(shop.config.read_text().replace("\napi_key", f"\napi_url = {server.url}\napi_key"))
            shop.cli("migrate")
            assert f"what those of {provider} name" in shop.cli("check")
            hook = f"http://127.0.0.1:{shop.port}/hooks/{provider}"
            assert "reached this database" in shop.cli("probe", provider, hook)
            if provider != "flutterwave":  # whose v4 signs a whole sample
                assert '200 {"decision":"noticed"}' in shop.cli("send", provider, hook, "--order", "o1")
                shop.run("paidonce-outbox", expect=0)
                same(len(set(server.fetches())), 1, f"objects that {provider} was asked for")
            shop.config.write_text(shop.config.read_text().replace(key, "wrong"))
            assert "api_key" in shop.cli("probe", provider, hook, expect=1)


def test_explain_reads_a_notice_an_answer_and_a_stored_body(shop):
    with api("mollie") as server:
        shop.open(extra=server.section + "[source pago]\nprovider = mercado-pago\n" + f"secret = {SECRET}\napi_key = {notices.KEY}\n"
                  + f"api_url = {server.url}\n").order("o1")
        told = shop.cli("explain", "mollie", stdin=b"id=tr_1")
        assert "tr_1" in told and "/v2/payments/{id}" in told, told
        assert "pattern" in shop.cli("explain", "mollie", stdin=b"id=tr_../x", expect=1)
        assert "4711" in shop.cli("explain", "pago", "--url", "/pago?data.id=4711&type=payment", stdin=b"{}")
        answer = {"id": "tr_1", "status": "paid", "amount": money("10.00"), "metadata": {"order_id": "o1"},
                  "_embedded": {"refunds": [{"id": "re_1", "status": "refunded", "amount": money("4.00")}]}}
        explained = shop.cli("explain", "mollie", stdin=json.dumps(answer).encode())
        assert "fact      refund" in explained and "fact      paid" in explained, explained
        _tell(shop, server, notices.mollie("tr_1"), "/v2/payments/tr_1", answer)
        body = shop.sql("SELECT convert_from(body, 'UTF8') FROM paidonce.events WHERE event_type = 'payment.paid'")
        assert shop.cli("explain", "mollie", stdin=body.encode()) in explained
        assert "payment.paid" in shop.cli("show", "o1")
