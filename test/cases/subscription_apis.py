"""What a subscription's events leave open, or never bring, is fetched from stand-ins for the providers' APIs."""
import contextlib
import json
import time

from gateways import source
from paypal import paypal_shop
from peers import peer
from rig import same
from scenes import edit_config, recorder, seen
from senders import SECRETS, stripe
from subscribers import DAY, MONTH, START, LemonSqueezy, Paddle, Polar, Razorpay, State, Stripe, iso, plain_life, stored_rows

NEW, OLD = Stripe(basil=True), Stripe(basil=False)
BEGAN = int(time.time()) - MONTH - 3600  # so the second month began an hour ago


@contextlib.contextmanager
def _account(shop, provider, answers, otherwise=404, settings="subscriptions = yes"):
    """`answers` has the JSON for each path."""
    section = f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n" if provider == "stripe" else source(provider)

    def answer(call):
        is_later_page = int(call.query.get("page", 1)) > 1 or int(call.query.get("skip", 0)) > 0
        return (200, answers[call.path]) if call.path in answers and not is_later_page else otherwise

    with peer(answer) as server:
        shop.open(extra=f"{section}{settings}\napi_key = key_example:only\napi_url = {server.url}\n")
        shop.sql("UPDATE paidonce.installation SET installed_at = now() - interval '20 days'")
        yield server


def _send(shop, *events):
    for event in events:
        shop.send(event)


def _page(*objects):
    return {"data": list(objects), "has_more": False}


def _object(event):
    return {**json.loads(event.body)["data"]["object"], "livemode": True}


def test_poller_asks_stripe_what_the_events_leave_open(shop):
    tied, unnamed, linked, moneyless = lives = [plain_life(f"sub_{n}", months=1, start=BEGAN) for n in range(4)]
    tied.states += [State(BEGAN + 99, status, "basic", tied.states[0].period) for status in ("active", "past_due")]
    answers = {"/v1/events": _page(), "/v1/subscriptions/sub_0": NEW.subscription(tied, tied.states[2]),
               "/v1/invoice_payments": _page(NEW.link(unnamed.bills[0])), "/v1/invoices/in_sub_1_0": NEW.invoice(unnamed, unnamed.bills[0]),
               "/v1/invoices/in_sub_2_0": OLD.invoice(linked, linked.bills[0]),
               "/v1/payment_intents/pi_sub_3_0": _object(NEW.money(moneyless, moneyless.bills[0])[0])}
    with _account(shop, "stripe", answers) as server:
        _send(shop, *NEW.tell(tied), *NEW.money(unnamed, unnamed.bills[0]), *OLD.money(linked, linked.bills[0]),
              stripe("invoice.paid", NEW.invoice(moneyless, moneyless.bills[0])), stripe("invoice_payment.paid", NEW.link(moneyless.bills[0])))
        same((stored_rows(shop)["sub_0"][2], shop.count("attention_items"), shop.net()), ("active", 4, 87), "before")
        shop.run("paidonce-outbox", expect=0)
        same([call.query["payment[payment_intent]"] for call in server.calls if call.path == "/v1/invoice_payments"], ["pi_sub_1_0"], "asked for")
    same((stored_rows(shop), shop.count("attention_items"), shop.net()), ({life.id: life.row() for life in lives}, 0, 116), "after")


def _missed_renewal(shop, teller, answers, otherwise=404):
    """answers(life) is what the API has. The webhooks of the second month were lost, but for one that said past_due."""
    life = plain_life(start=BEGAN)
    with _account(shop, teller.source, answers(life), otherwise):
        _send(shop, *teller.state(life, life.states[0]), *teller.bill(life, life.bills[0]),
              *teller.state(life, State(BEGAN + MONTH + 5, "past_due", "basic", life.bills[1].period)))
        assert "missing_here" in shop.cli("reconcile", teller.source, "--api", expect=1)
        same(stored_rows(shop)[life.id][4], BEGAN + MONTH, "after a dry run")
        shop.cli("reconcile", teller.source, "--api", "--apply")
        same((stored_rows(shop)[life.id], shop.net(), shop.count("attention_items")), (life.row(), 58, 0), "once applied")
        _send(shop, *teller.tell(life))
        same((stored_rows(shop)[life.id], shop.net(), shop.count("attention_items")), (life.row(), 58, 0), "and once the webhooks have come")
        shop.cli("reconcile", teller.source, "--api")
    shop.cli("audit")


def test_stripe_lists_a_missed_renewal(shop):
    _missed_renewal(shop, NEW, lambda life: {"/v1/events": _page(*(
        json.loads(event.body) for event in [*NEW.state(life, life.states[1]), *NEW.bill(life, life.bills[1])][::-1]))})


def test_paddle_lists_a_missed_renewal(shop):
    paddle, last = Paddle(), {"meta": {"pagination": {"has_more": False}}}
    _missed_renewal(shop, paddle, lambda life: {
        "/transactions": {"data": [paddle.transaction(life, bill) for bill in life.bills[::-1]], **last},
        "/subscriptions": {"data": [paddle.subscription(life, life.states[1])], **last}}, (200, {"data": [], **last}))


def test_polar_lists_a_missed_renewal(shop):
    polar = Polar()
    _missed_renewal(shop, polar, lambda life: {
        "/v1/orders/": {"items": [polar.order(life, bill, life.states[1]) for bill in life.bills[::-1]]},
        "/v1/subscriptions/": {"items": [polar.subscription(life, life.states[1])]}}, (200, {"items": []}))


def test_razorpay_lists_a_missed_renewal(shop):
    razorpay = Razorpay()
    _missed_renewal(shop, razorpay, lambda life: {
        "/v1/payments": {"items": [razorpay.payment(life.bills[1])]}, "/v1/subscriptions/sub_1": razorpay.subscription(life, life.states[1]),
        "/v1/invoices/inv_sub_1_1": {"id": "inv_sub_1_1", "status": "paid", "subscription_id": "sub_1", "payment_id": "pay_sub_1_1", "amount_paid": 2900,
                                     "currency": "EUR", "billing_start": BEGAN + MONTH, "billing_end": BEGAN + 2 * MONTH}}, (200, {"items": []}))


def test_lemon_squeezy_lists_a_missed_renewal(shop):
    lemon = LemonSqueezy()
    _missed_renewal(shop, lemon, lambda life: {
        "/v1/subscription-invoices": {"data": [json.loads(next(lemon.bill(life, bill)).body)["data"] for bill in life.bills[::-1]]},
        "/v1/subscriptions": {"data": [json.loads(lemon.state(life, life.states[1])[0].body)["data"]]}})


def test_api_is_not_asked_about_subscriptions_without_the_setting(shop):
    with _account(shop, "paddle", {}, (200, {"data": []}), settings="") as server:
        shop.cli("reconcile", "paddle", "--api", "--apply")
    same({call.path for call in server.calls}, {"/adjustments", "/transactions"}, "paths")


def test_paypal_is_asked_until_when_a_sale_has_paid(shop):
    def resource(status="ACTIVE", at=BEGAN, next_bill=None, **billing):
        return {"id": "I-1", "status": status, "plan_id": "P-1", "custom_id": "o1", "subscriber": {"payer_id": "PAYER"}, "update_time": iso(at),
                "start_time": iso(BEGAN - 7 * DAY), "billing_info": {"next_billing_time": iso(next_bill), **billing}}

    def sale(name, at):
        return {"id": name, "billing_agreement_id": "I-1", "create_time": iso(at), "amount": {"total": "10.00", "currency": "EUR"}}

    def after(*events):
        for kind, body in events:
            request = paypal.event(kind, body)
            same(shop.request("paypal", request.body, request.headers())[0], 200, kind)
        shop.poll()
        shop.poll()
        row = stored_rows(shop)["I-1"]
        return row[2], row[4] and row[4] - BEGAN, shop.net(), shop.count("attention_items")

    paid = {"last_payment": {"time": iso(BEGAN)}}
    answers = {"/v1/oauth2/token": {"access_token": "token", "expires_in": 999}}
    with peer(lambda call: (200, answers.get(call.path, {}))) as server, paypal_shop(shop) as paypal:
        edit_config(shop, "fetches_per_second = 1000", f"fetches_per_second = 1000\nsubscriptions = yes\napi_key = id:secret\napi_url = {server.url}\n"
                                                       + recorder(shop, "told", "subscription.paid, subscription.payment_failed"))
        shop.cli("migrate")
        shop.order("o1")
        first = paypal.capture("certificate", "PENDING")
        shop.request("paypal", first.body, first.headers())
        shop.poll()
        trial = resource(at=START + 60, next_bill=BEGAN, cycle_executions=[{"tenure_type": "TRIAL"}, {"tenure_type": "REGULAR"}])
        created = {"id": "I-1", "status": "APPROVAL_PENDING", "create_time": iso(START)}
        same(after(("BILLING.SUBSCRIPTION.ACTIVATED", trial), ("BILLING.SUBSCRIPTION.CREATED", created)), ("trialing", 0, 0, 0), "a free trial")
        over = resource(at=BEGAN - 1, next_bill=BEGAN + MONTH, cycle_executions=[{"tenure_type": "TRIAL"}, {"cycles_completed": 1}])
        same(after(("BILLING.SUBSCRIPTION.UPDATED", over)), ("active", 0, 0, 0), "its end, before any money")
        same(after(("PAYMENT.SALE.COMPLETED", sale("S1", BEGAN)), ("BILLING.SUBSCRIPTION.UPDATED", resource(next_bill=BEGAN + MONTH, **paid))),
             ("active", MONTH, 10, 0), "the first sale")
        failed = resource(next_bill=BEGAN + 2 * MONTH, last_failed_payment={"time": iso(BEGAN + MONTH)}, **paid)
        same(after(("BILLING.SUBSCRIPTION.PAYMENT.FAILED", failed)), ("past_due", MONTH, 10, 0), "a failed renewal")
        answers["/v1/billing/subscriptions/I-1"] = resource(next_bill=BEGAN + 2 * MONTH, **paid)
        same(after(("PAYMENT.SALE.COMPLETED", sale("S2", BEGAN + MONTH + 600))), ("active", 2 * MONTH, 20, 0), "its sale, which comes alone")
        same(after(("PAYMENT.SALE.REVERSED", {"id": "S2", "amount": {"total": "-10.00", "currency": "EUR"}}),
                   ("BILLING.SUBSCRIPTION.CANCELLED", resource("CANCELLED", **paid))), ("ended", MONTH, 10, 1), "its chargeback, which is shown, and the end")
    same([(job["topic"][13:], job["period_end"]) for job in seen(shop, "told")],
         [("paid", iso(BEGAN, "")), ("paid", iso(BEGAN + MONTH, "")), ("payment_failed", None), ("paid", iso(BEGAN + 2 * MONTH, ""))], "jobs")
    same((shop.state("o1"), shop.net("order_id = 'o1'")), ("paid", 10), "the order")
