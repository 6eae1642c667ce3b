"""The lists of BTCPay, Checkout.com, CloudPayments, Lemon Squeezy, Flutterwave, Xendit and Shopify, from a stand-in for the API to the ledger."""
import json
import re

import notices
import signers
from api_steps import account, reconciled
from apis import DAY, ago, iso, numbered
from export_steps import net_by_payment
from gateways import btcpay, lemon, request
from rig import same
from scenes import reasons

AT = ago(1)


def made_good(shop, provider, ledger, paid):
    reconciled(shop, provider, "--apply")
    same(net_by_payment(shop), {payment: f"{amount} EUR" for payment, amount in ledger.items()}, "the ledger")
    same(shop.sql("SELECT order_id FROM paidonce.outbox WHERE topic = 'order.paid' AND state = 'pending' ORDER BY 1").split(), paid, "orders to fulfil")
    events = shop.count("events")
    assert "Differences: 0." in reconciled(shop, provider, "--apply")
    same(shop.count("events"), events, "events after a second run")


def test_checkout_com(shop):
    actions = {"1": (("Capture", 600, True), ("Capture", 400, True), ("Authorization", 1000, True)), "2": (("Capture", 1000, True), ("Refund", 1000, True)),
               "3": (("Capture", 1000, False), ("Authorization", 1000, True))}

    def api(call):
        if call.path == "/payments":
            name = call.query["reference"][1:]
            return (200, {"data": [{"id": name, "reference": f"o{name}", "currency": "EUR", "approved": True}]}) if name in actions else 404
        name = call.path.split("/")[2]
        return 200, [{"id": f"act_{name}{n}", "type": kind, "amount": amount, "approved": approved, "processed_on": iso(AT)}
                     for n, (kind, amount, approved) in enumerate(actions[name])]

    with account(shop, "checkout-com", api):
        shop.sql("DELETE FROM orders WHERE id NOT IN ('o1', 'o2', 'o3', 'o4')")
        shop.config.write_text(re.sub("(?m)^secret = .*(?=\napi_key)", f"secret = {signers.SECRET}", shop.config.read_text()))
        shop.restart_workers()
        made_good(shop, "checkout-com", {"1": 10, "2": 0}, ["o1"])
        shop.send(signers.checkout_com({"id": "evt_1", "type": "payment_captured", "data": {
            "id": "1", "action_id": "act_10", "reference": "o1", "amount": 600, "currency": "EUR"}}))
    same((shop.net(), reasons(shop)), (10, []), "after the late webhook")


def test_cloudpayments(shop):
    def row(name, order, kind=0, **more):
        return {"TransactionId": name, "InvoiceId": order, "Type": kind, "Status": "Completed", "Amount": 10, "Currency": "EUR", "TestMode": False,
                "CreatedDate": f"/Date({AT}123)/", "TotalFee": 0, **more}

    def claim(kind, operation, amount):
        return {"ChargeBackId": f"{kind}1", "TransactionId": 3, "Type": kind, "Operation": operation, "Amount": amount, "Currency": "EUR",
                "Date": f"/Date({AT + 60}000)/"}

    lists = {"/v2/payments/list": [row(1, "o1"), row(2, "o2"), row(3, "o3"), row(4, "o4", TestMode=True), row(5, "o5", Status="Authorized"),
                                   row(6, "o6", 2), row(7, "o2", 1, OriginalTransactionId=2)],
             "/chargebacks/list": [claim("Chargeback", "Presentment", 10), claim("Fee", "Presentment", 15), claim("Chargeback", "Representment", 10)]}

    def api(call):
        asked = json.loads(call.body)
        assert (call.headers["Content-Type"], call.query, type(asked["PageNumber"])) == ("application/json", {}, int)
        assert asked["CreatedDateGte"] < iso(AT) < asked["CreatedDateLte"]
        return 200, {"Success": True, "Model": numbered(lists[call.path], asked["PageNumber"], 2)}

    with account(shop, "cloudpayments", api):
        made_good(shop, "cloudpayments", {"1": 10, "2": 0, "3": 0}, ["o1"])
    assert "review" in reasons(shop)
    same(shop.sql("SELECT trim_scale(amount), extract(epoch FROM occurred_at)::bigint FROM paidonce.fees"), f"-15|{AT + 60}", "the fine")


def test_lemon_squeezy(shop):
    def api(call):
        orders = [{"id": name, "attributes": {"status": status, "total": 1000, "refunded_amount": back, "currency": "EUR", "test_mode": False,
                                              "created_at": iso(at), "updated_at": iso(AT), "urls": {"receipt": f"?expires={call.at}"}}}
                  for name, status, back, at in (("4", "pending", 0, AT), ("3", "paid", 0, AT), ("2", "partial_refund", 400, AT - 34 * DAY),
                                                 ("1", "paid", 0, ago(45)))]
        return 200, {"data": orders if call.path == "/v1/orders" else [], "links": {}}

    with account(shop, "lemon-squeezy", api):
        shop.send(lemon("order_created", "2", "o2", total=1000))
        made_good(shop, "lemon-squeezy", {"2": 6, "3": 10}, ["o2"])
        same(reasons(shop), ["unknown_order"], "items")
        shop.send(lemon("order_created", "3", "o3", total=1000))
    same((shop.state("o3"), shop.net(), reasons(shop)), ("paid", 16, []), "after the late webhook")


def test_lemon_squeezy_books_only_the_store_that_sends_the_webhooks(shop):
    def api(call):
        rows = [{"id": str(n), "attributes": {"store_id": store, "status": "paid", "total": 1000, "currency": "EUR", "created_at": iso(AT),
                                              "billing_reason": "renewal"}} for n, store in enumerate((7, 8, 7), 1)]
        return 200, {"data": [{"id": "7"}, {"id": "8"}] if call.path == "/v1/stores" else rows, "links": {}}

    with account(shop, "lemon-squeezy", api):
        assert "several stores" in reconciled(shop, "lemon-squeezy", "--apply", expect=2) and shop.net() == 0
        shop.send(lemon("order_created", "1", "o1", total=1000, store_id=7))
        made_good(shop, "lemon-squeezy", {"1": 10, "3": 10, "invoice:1": 10, "invoice:3": 10}, ["o1"])


def test_btcpay_books_what_arrived_in_its_own_store_and_shows_the_rest(shop):
    def invoice(n, store="ours", status="Settled", **more):
        return {"id": f"i{n}", "storeId": store, "status": status, "amount": "10", "currency": "EUR", "createdTime": AT,
                "metadata": {"orderId": f"o{n}"}, **more}

    stores = {"ours": [invoice(1, paidAmount="10.001"), invoice(2, paidAmount="9"), invoice(3, additionalStatus="Marked"),
                       invoice(4, status="Expired", additionalStatus="PaidLate"), invoice(5, status="Expired", additionalStatus="None")]}

    def api(call):
        store = call.path.split("/")[-2]
        return 200, [{"id": name} for name in stores] if store == "v1" else stores[store][int(call.query.get("skip", 0)):]

    with account(shop, "btcpay", api):
        reconciled(shop, "btcpay", "--apply")
        stores["theirs"] = [invoice(6, "theirs")]
        shop.send(btcpay("InvoiceCreated", "i9", "o9", storeId="ours"))
        made_good(shop, "btcpay", {"i1": 10, "i2": 9}, ["o1"])
    same(shop.sql("SELECT order_id, reason FROM paidonce.attention ORDER BY 1").split(), ["o2|amount_mismatch", "o3|review", "o4|review"], "items")


def test_flutterwave_v4_payment_and_its_refund_count_once_beside_the_lists_of_v3(shop):
    money, rows, lists = {"currency": "EUR", "created_at": iso(AT)}, {}, {"transactions": [], "refunds": [], "chargebacks": []}

    def api(call):
        _, _, name, *rest = call.path.split("/")
        return 200, {"data": rows[int(rest[0])] if rest else lists[name]}

    def signed(kind, **data):
        notices.decide(shop, notices.flutterwave_signed({"id": f"{kind}{data['id']}", "type": kind, "timestamp": AT * 1000,
                                                         "data": {"status": "succeeded", **money, **data}}))

    def listed(n, order):
        rows[n] = {"id": n, "tx_ref": order, "status": "successful", "amount": 10, **money}
        lists["transactions"].append(rows[n])
        lists["refunds"].append({"id": 70 + n, "transaction_id": n, "amount_refunded": 3, "status": "completed", **money})
        reconciled(shop, "flutterwave", "--apply")

    steps = (lambda n: signed("charge.completed", id=f"chg_{n}", reference=f"o{n}", amount=10), lambda n: listed(n, f"o{n}"),
             lambda n: signed("refund.completed", id=f"rfd_{n}", charge_id=f"chg_{n}", amount_refunded=3))
    with account(shop, "flutterwave", api):
        shop.config.write_text(re.sub("(?m)^secret = .*(?=\napi_key)", f"secret = {notices.SECRET}", shop.config.read_text()))
        shop.restart_workers()
        for n, order in enumerate(((0, 1, 2), (0, 2, 1), (1, 0, 2)), 1):
            for step in order:
                steps[step](n)
            same((shop.net(), shop.state(f"o{n}"), reasons(shop)), (7 * n, "paid", []), f"in the order {order}")
        listed(8, "o8")
        listed(9, "o8")
    same((shop.net(), reasons(shop)), (35, ["already_paid"]), "two payments of v3 with one tx_ref")
    assert "Would change: 0;" in shop.cli("reprocess", "--recheck")
    shop.cli("audit")


def test_flutterwave(shop):
    rows = [{"id": n, "tx_ref": f"o{n}", "status": status, "amount": 10, "currency": "EUR", "created_at": iso(AT)}
            for n, status in enumerate(("successful", "successful", "failed", "successful"), 1)]
    lists = {"transactions": rows, "refunds": [{"id": 9, "transaction_id": 2, "amount_refunded": 10, "status": "completed", "created_at": iso(AT)}],
             "chargebacks": [{"id": 8, "transaction_id": 4, "amount": 10, "status": "lost", "created_at": iso(AT)}]}

    def api(call):
        _, _, name, *rest = call.path.split("/")
        if rest:
            return 200, {"data": rows[int(rest[0]) - 1]}
        assert call.query["from"] < iso(AT)[:10] and call.query["to"] > iso(ago(0))[:10] and len(call.query["to"]) == 10
        page = int(call.query.get("page", 1))
        return 200, {"data": numbered(lists[name], page, 1), "meta": {"page_info": {"current_page": page, "total_pages": len(lists[name])}}}

    with account(shop, "flutterwave", api):
        made_good(shop, "flutterwave", {"1": 10, "2": 0, "4": 0}, ["o1"])


def test_xendit(shop):
    money = {"amount": 10, "currency": "EUR", "created": iso(AT), "updated": iso(AT)}
    invoices = [{"id": f"inv{n}", "external_id": f"o{n}", "status": "PAID", "paid_at": iso(AT), **money} for n in (1, 2)]
    requests = [{"id": f"pr-{n}", "reference_id": f"o{n}", "status": "SUCCEEDED", **money} for n in (1, 3)]  # the first is its invoice's

    def api(call):
        return 200, {"/v2/invoices": invoices, "/v2/invoices/inv2": invoices[1],
                     "/refunds": {"data": [{"id": "rfd-1", "invoice_id": "inv2", "status": "SUCCEEDED", **money}], "has_more": False},
                     "/payment_requests": {"data": [row for row in requests if row["reference_id"] == call.query.get("reference_id")]}}[call.path]

    with account(shop, "xendit", api):
        shop.sql("DELETE FROM orders WHERE id NOT IN ('o1', 'o2', 'o3', 'o4')")
        made_good(shop, "xendit", {"inv1": 10, "inv2": 0, "pr-3": 10}, ["o1", "o3"])


def test_shopify(shop):
    orders = [{"id": n, "name": f"o{n}", "financial_status": status, "total_price": "10.00", "currency": "EUR", "updated_at": iso(AT), "test": n == 4}
              for n, status in enumerate(("paid", "pending", "paid", "paid"), 1)]

    def api(call):
        if call.headers["X-Shopify-Access-Token"] is None or call.target.count("since_id") != 1 or "disputes" in call.path:
            return 404
        return 200, {"orders": [order for order in orders if order["id"] > int(call.query["since_id"])][:2]}

    with account(shop, "shopify", api):
        made_good(shop, "shopify", {"1": 10, "3": 10}, ["o1", "o3"])
        shop.send(request("shopify", orders[0]))
    same((shop.net(), reasons(shop)), (20, []), "after the late webhook")
    shop.config.write_text(re.sub("api_url = .*", "", shop.config.read_text()))
    assert "api_url: is missing" in shop.cli("migrate", expect=2)
