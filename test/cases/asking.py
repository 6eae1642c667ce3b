"""What a webhook leaves out, and the provider's API states."""
import contextlib
import json
import time

import notices
from gateways import btcpay, gocardless, gocardless_item, lemon, source
from notices import api, decide, money
from peers import peer
from rig import same
from scenes import edit_config, reasons
from senders import BASIL, BEFORE_BASIL, SECRETS, Event, charge, dispute, event, qvard, serial
from story_makers import PAYPAL_BY_HMAC

NOW, DAY = int(time.time()), 86400


def iso(moment):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


@contextlib.contextmanager
def keyed(shop, section, lists, headers=None):
    """Opens the shop with a source whose API answers by path. Yields those answers."""
    answers = dict(lists)
    with peer(lambda call: (200, answers[call.path], headers or {}) if call.path in answers else 404) as server:
        shop.open(extra=f"{section}api_key = id:example\napi_url = {server.url}\n")
        shop.poll()
        shop.calls = server.calls
        yield answers


def test_btcpay_needs_a_key_and_settles_at_the_invoices_amount(shop):
    def invoice(name, order, amount):
        return {"id": name, "status": "Settled", "amount": amount, "currency": "EUR", "createdTime": NOW, "metadata": {"orderId": order}}

    with keyed(shop, source("btcpay").replace("unchecked = amount\n", ""), {"/api/v1/stores": [{"id": "s"}], "/api/v1/stores/s/invoices": []}) as answers:
        for n, amount in enumerate(("1.00", "10.00", "10.00", "10.00")):
            shop.order(f"o{n}")
            answers[f"/api/v1/stores/s/invoices/i{n}"] = invoice(f"i{n}", f"o{n}", amount)
        for n in (0, 1):
            shop.send(btcpay("InvoiceSettled", f"i{n}", f"o{n}", storeId="s"))
        same((shop.net(), reasons(shop)), (0, []), "before the poller has asked")
        shop.poll()
        same((shop.net(), shop.state("o0"), shop.state("o1"), reasons(shop)), (11, "pending", "paid", ["amount_mismatch"]), "afterwards")
        same(shop.calls[-1].headers["Authorization"], "token id:example", "the key")
        pages = iter([[invoice("i2", "o2", "10.00")], []])
        with peer(lambda call: (200, next(pages) if call.path.endswith("invoices") else [{"id": "s"}])) as lister:
            text = shop.config.read_text()
            shop.config.write_text(text[:text.index("api_url")] + f"api_url = {lister.url}\n")
            shop.cli("reconcile", "btcpay", "--api", "--apply", expect=(0, 1))
        same(shop.state("o2"), "paid", "an invoice whose webhook was lost")
    edit_config(shop, "api_key = id:example\n", "")
    assert "unchecked = amount" in shop.cli("migrate", expect=2)
    shop.restart_workers()
    same((shop.send(btcpay("InvoiceSettled", "i3", "o3")), shop.state("o3")), ("needs_review", "pending"), "without the key")


def test_gocardless_debits_and_refunds_are_booked_as_the_api_states_them(shop):
    end = {"meta": {"cursors": {"after": None}}}
    with keyed(shop, source("gocardless"), {"/events": {"events": [], **end}, "/payouts": {"payouts": [], **end}}) as answers:
        shop.order("o1")
        answers["/payments/PM1"] = {"payments": {"id": "PM1", "status": "confirmed", "amount": 1000, "currency": "EUR", "charge_date": "2026-03-01",
                                                 "metadata": {"order_id": "o1"}}}
        answers["/events"]["events"] = [gocardless_item("confirmed", "PM1", "o1")]
        shop.cli("reconcile", "gocardless", "--api", "--apply", expect=(0, 1))
        same((shop.state("o1"), shop.sql("SELECT amount, amount_basis FROM paidonce.ledger")), ("paid", "10.00|reported"), "a lost webhook")
        for status, net in (("paid", 6), ("bounced", 10)):
            answers["/refunds/RF1"] = {"refunds": {"id": "RF1", "status": status, "amount": 400, "currency": "EUR", "links": {"payment": "PM1"}}}
            shop.send(gocardless(gocardless_item(status, "") | {"resource_type": "refunds", "links": {"refund": "RF1"}}))
            shop.poll()
            same((shop.net(), reasons(shop)), (net, []), f"a refund that is {status}")


def test_qvard_price_is_compared_by_the_reconciliation(shop):
    with keyed(shop, f"[source qvard]\nprovider = qvard\nsecret = {SECRETS['qvard']}\n", {}) as answers:
        for order, price in (("cheap", 1), ("right", 10), ("lost", 1)):
            shop.order(order)
            answers[f"/api/v1/payment/{order}"] = {"id": order, "status": "completed", "price": price, "currency": "EUR"}
        shop.send_together([qvard("cheap"), qvard("right")])
        for _ in range(2):
            shop.calls.clear()
            shop.cli("reconcile", "qvard", "--api", "--apply", expect=(0, 1))
        same(shop.sql("SELECT payment_id, reason FROM paidonce.attention ORDER BY 1").split(), ["cheap|conflict", "lost|amount_mismatch"], "items")
        assert sum("cheap" in call.path or "right" in call.path for call in shop.calls) <= 1, "each price is asked for once"


def test_thin_events_end_like_snapshots_in_an_old_api_version(shop):
    def thin(sent, **more):
        document = json.loads(sent.body)
        thing = document["data"]["object"]
        answers[path := f"/v1/{thing['object']}s/{thing['id']}"] = thing
        answers[f"/v1/events/{sent.id}"] = document | {"api_version": BASIL}
        shop.send(event("stripe", "", {"id": f"thin_{next(serial)}", "type": "v1." + document["type"], "related_object": {"url": path}, **more}))
        shop.poll()

    lists = dict.fromkeys(("/v1/events", "/v1/balance_transactions", "/v1/payouts"), {"data": []})
    with keyed(shop, f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n", lists, {"Stripe-Version": BEFORE_BASIL}) as answers:
        shop.order("o1", "7")
        shop.order("o2")
        thin(charge("pi_1", "o1", kind="captured", refunded=300, amount_captured=700))
        same((shop.net(), shop.state("o1")), (7, "paid"), "the rest of a hold is no refund")
        thin(dispute("pi_1", "won", "won", 700))
        same(shop.sql("SELECT kind FROM paidonce.ledger WHERE kind LIKE 'charge%' ORDER BY id").split(), ["chargeback", "chargeback_reversed"], "a dispute")
        snapshot = charge("pi_2", "o2")
        thin(snapshot, snapshot_event=snapshot.id)
        same((shop.state("o2"), shop.send(snapshot), reasons(shop)), ("paid", "duplicate", []), "an event that names its snapshot")
    shop.cli("audit")


def test_mercado_pago_chargeback_has_its_own_amount_and_follows_the_latest_status(shop):
    with api("mercado-pago") as server:
        shop.open(extra=server.section).order("o1")
        payment = {"id": 1, "external_reference": "o1", "transaction_amount": 10, "currency_id": "EUR", "date_approved": iso(NOW - 99)}
        chargeback = {"amount": 4, "payments": [1]}
        server.objects |= {"/v1/payments/1": payment, "/v1/chargebacks/search": {"results": [chargeback]}}
        for n, (status, covered, net) in enumerate((("approved", None, 10), ("charged_back", None, 6), ("approved", None, 10), ("charged_back", False, 6),
                                                    ("charged_back", False, 6), ("charged_back", True, 10))):
            payment |= {"status": status, "date_last_updated": iso(NOW - 50 + n)}
            chargeback["coverage_applied"] = covered
            same(decide(shop, ("mercado-pago?topic=payment&id=1", b"{}", {"X-Signature": "ts=1,v1=00"})), "noticed", "an IPN")
            shop.poll()
            same(shop.net(), net, f"step {n}, {status}")
        same((shop.fulfilments("o1"), reasons(shop)), (1, []), "fulfilments and items")
        shop.cli("audit")
        assert "Would change: 0; could not be checked: 0" in shop.cli("reprocess", "--recheck")


def test_midtrans_is_asked_by_the_transaction_that_is_of_the_signed_order(shop):
    with api("midtrans") as server:
        shop.open(extra=server.section)
        for order, name in (("a:1", "T1"), ("b", "T2")):
            shop.order(order, "10", "IDR")
            server.objects[f"/v2/{name}/status"] = {"order_id": order, "transaction_id": name, "transaction_status": "settlement", "gross_amount": "10.50",
                                                    "metadata": {"extra_info": {"gross_amount_info": {"customer_imposed_payment_fee": "0.50"}}}}
        for name in ("T2", "T1"):
            decide(shop, notices.midtrans("a:1", transaction_id=name))
        shop.poll()
        same((shop.state("a:1"), shop.state("b"), reasons(shop)), ("paid", "pending", []), "orders and items")


def test_mollie_order_names_its_payment_and_captures_add_up(shop):
    with api("mollie") as server:
        shop.open(extra=server.section).order("o1")
        payment = {"id": "tr_1", "mode": "live", "status": "authorized", "orderId": "ord_1", "amount": money("10.00"), "createdAt": iso(NOW)}
        server.objects |= {"/v2/payments/tr_1": payment,
                           "/v2/orders/ord_1": {"id": "ord_1", "orderNumber": "o1", "_embedded": {"payments": [payment]}}}
        for name, captured, state in (("ord_1", 4, "pending"), ("tr_1", 10, "paid")):
            payment["amountCaptured"] = money(f"{captured}.00")
            decide(shop, notices.mollie(name))
            shop.poll()
            same((shop.net(), shop.state("o1")), (captured, state), f"after {name}")
        same(reasons(shop), [], "items")


def test_xendit_books_one_payment_once_whichever_ids_it_has(shop):
    stories = {"by-payment": ({"payment_id": "qrpy_by-payment"}, {}, 10, []),
               "by-method": ({"payment_method_id": "pm-1"}, {"id": "pm-1", "reusability": "ONE_TIME_USE"}, 10, []),
               "saved-method": ({"payment_method_id": "pm-2"}, {"id": "pm-2", "reusability": "MULTIPLE_USE"}, 10, ["review"]),
               "no-id": ({}, {}, 10, ["review"])}
    with api("xendit") as server:
        shop.open(extra=server.section)
        for step in (1, -1):
            for name, (invoice, method, net, items) in stories.items():
                order = f"{name}{step}"
                invoice, method = (json.loads(json.dumps(part).replace("pm-", f"pm{step}-").replace(name, order)) for part in (invoice, method))
                shop.order(order)
                common = {"amount": 10, "currency": "EUR"}
                server.objects[f"/v2/invoices/i{order}"] = {"id": f"i{order}", "external_id": order, "status": "PAID", **common, **invoice}
                server.objects[f"/payment_requests/pr-{order}"] = {"id": f"pr-{order}", "reference_id": order, "status": "SUCCEEDED", **common,
                                                                   "payment_method": method}
                for body in [{"id": f"i{order}"}, {"event": "payment.succeeded", "data": {"id": f"qrpy_{order}", "payment_request_id": f"pr-{order}"}}][::step]:
                    decide(shop, notices.xendit(body))
                    shop.poll()
                same((shop.net(f"order_id = '{order}'"), shop.sql(f"SELECT reason FROM paidonce.attention WHERE order_id = '{order}'").split()),
                     (net, items), order)
        server.objects["/refunds/r"] = {"id": "r", "status": "SUCCEEDED", "payment_request_id": "pr-by-method1", "amount": 4, "currency": "EUR"}
        decide(shop, notices.xendit({"event": "refund.succeeded", "data": {"id": "r"}}))
        shop.poll()
        same((shop.net("order_id = 'by-method1'"), shop.net()), (6, 76), "a refund under the other id")
        shop.cli("audit")


def _paypal(shop, kind, resource):
    shop.send(Event("qvard", "paypal", "", json.dumps({"id": f"WH-{next(serial)}", "event_type": kind, "resource": resource}).encode()))
    shop.poll()


def _subscription(name, began, changed, status="ACTIVE", **billing):
    return {"id": name, "custom_id": name, "status": status, "create_time": iso(began), "start_time": iso(began), "update_time": iso(changed),
            "billing_info": billing}


def _sale(name, subscription, at):
    return {"id": name, "billing_agreement_id": subscription, "custom": subscription, "create_time": iso(at), "amount": {"total": "10.00", "currency": "EUR"}}


def _paid_through(shop, name):
    return int(shop.sql(f"SELECT extract(epoch FROM paid_through)::bigint FROM paidonce.subscriptions WHERE subscription_id = '{name}'"))


def test_paypal_trials_last_cycles_and_older_subscriptions(shop):
    (shop.dir / "paypal.ini").write_text(PAYPAL_BY_HMAC)
    lists = {"/v1/oauth2/token": {"access_token": "example", "expires_in": 999}, "/v1/reporting/transactions": {}, "/v1/customer/disputes": {}}
    with keyed(shop, f"[source paypal]\nprovider = paypal.ini\nsecret = {SECRETS['qvard']}\nsubscriptions = yes\n", lists) as answers:
        trial = {"cycle_executions": [{"tenure_type": "TRIAL"}]}
        answers["/v1/billing/subscriptions/T"] = _subscription("T", NOW - 60, NOW - 50, next_billing_time=iso(NOW + 7 * DAY), **trial)
        _paypal(shop, "BILLING.SUBSCRIPTION.ACTIVATED", _subscription("T", NOW - 60, NOW - 50, next_billing_time=iso(NOW - 60), **trial))
        same(_paid_through(shop, "T"), NOW + 7 * DAY, "a trial whose event was early")

        january, february, march = 1767261600, 1769940000, 1772359200  # the first of each in 2026, at 10:00 UTC
        _paypal(shop, "BILLING.SUBSCRIPTION.ACTIVATED", _subscription("F", january, january, next_billing_time=iso(february)))
        _paypal(shop, "PAYMENT.SALE.COMPLETED", _sale("F1", "F", january))
        answers["/v1/billing/subscriptions/F"] = _subscription("F", january, february + 9, "EXPIRED")
        _paypal(shop, "PAYMENT.SALE.COMPLETED", _sale("F2", "F", february + 5))
        same(_paid_through(shop, "F"), march, "a fixed plan's last cycle")

        for name, earlier in (("older", ["S0"]), ("second", [])):
            shop.order(name, state="paid")
            answers[f"/v1/billing/subscriptions/{name}"] = _subscription(name, NOW - 90 * DAY, NOW - 60, next_billing_time=iso(NOW + 30 * DAY))
            answers[f"/v1/billing/subscriptions/{name}/transactions"] = {
                "transactions": [{"id": sale, "status": "COMPLETED", "time": iso(NOW - 60)} for sale in (*earlier, f"S{name}")]}
            _paypal(shop, "PAYMENT.SALE.COMPLETED", _sale(f"S{name}", name, NOW - 60))
        same(shop.sql("SELECT reason, payment_id FROM paidonce.attention_items WHERE reason <> 'unknown_order'"), "already_paid|Ssecond", "items")
    shop.cli("audit")


def test_lemon_squeezy_upgrade_in_the_last_hour_is_of_the_period_that_ends(shop):
    shop.open(extra=source("lemon-squeezy") + "subscriptions = yes\n")
    end = NOW - DAY
    for at, renews in ((end - 1800, end), (end + 5, end + 30 * DAY)):
        shop.send(lemon("subscription_updated", "7", "u", status="active", order_id=1, updated_at=iso(at), renews_at=iso(renews)))
    shop.send(lemon("subscription_payment_success", "12", "u", subscription_id=7, billing_reason="updated", total=60, created_at=iso(end - 1800)))
    same(_paid_through(shop, "7"), end, "paid_through")
