"""Each provider's lists, from a stand-in for its API to the ledger."""
import apis
from api_steps import account, deliver, reconciled, was_never_to_be_fulfilled
from apis import KEY, ago, daily_run, iso
from gateways import source
from peers import peer
from export_steps import net_by_payment
from rig import same
from scenes import reasons

MISSED = 125


def outage_is_made_good(shop, provider, api, name=lambda n: f"p{n}"):
    """Order n has payment n. Webhooks are lost for a day, while buyers go on paying, even during the run."""
    def pay(n, days=0.5):
        return api.pay(name(n), f"o{n}", ago(days) + n // 7)

    with account(shop, provider, api):
        pay(299, 45)  # from before the installation
        came = [pay(1, 35), pay(2, 30), pay(3), pay(4)]
        lost = [pay(n) for n in range(10, 10 + MISSED)]
        net = 10 * (4 + MISSED)
        if api.refund:
            came += [api.refund(name(3), "r3", 100, ago(0.4))]
            lost += [api.refund(name(1), "r1", 400, ago(0.4)), api.refund(name(3), "r3b", 200, ago(0.3)), pay(5), api.refund(name(5), "r5", 1000, ago(0.3))]
            net -= 1 + 4 + 2
        if hasattr(api, "lose_dispute"):
            lost += [api.lose_dispute(name(2), ago(0.2))]
            net -= 10
        deliver(shop, provider, came)
        before = shop.count("events"), shop.net()
        assert f"missing_here {name(10)}:" in reconciled(shop, provider, expect=1)
        same((shop.count("events"), shop.net()), before, "after the dry run")

        arrivals = iter(range(200, 206))

        def buyer_pays(call):
            is_paging = call.query.keys() & {"after", "page", "skip", "cursor", "offset"} or call.query.get("from", "").startswith("tr_")
            if is_paging and (n := next(arrivals, None)):
                lost.append(pay(n, 0.15))

        api.meanwhile = buyer_pays
        reconciled(shop, provider, "--apply")
        same(shop.count("payments", "state = 'paid' AND order_id ~ '^o(.|..|1..)$'"), 4 + MISSED + bool(api.refund), "payments after one run")
        api.meanwhile = lambda call: None
        reconciled(shop, provider, "--apply")
        net += 10 * (6 - len(list(arrivals)))
        same((shop.net(), shop.state("o10"), shop.state("o299")), (net, "paid", "pending"), "the outcome")
        assert not api.refund or was_never_to_be_fulfilled(shop, name(5))
        assert "Differences: 0." in reconciled(shop, provider)
        rows = net_by_payment(shop), shop.count("outbox")  # entries may still move to another month
        deliver(shop, provider, lost)
    same((net_by_payment(shop), shop.count("outbox"), reasons(shop)), (*rows, ["chargeback", "fulfilment_held"] * hasattr(api, "lose_dispute")),
         "after the late webhooks")
    shop.cli("audit")


def test_paddle(shop):
    outage_is_made_good(shop, "paddle", apis.Paddle())


def test_razorpay(shop):
    outage_is_made_good(shop, "razorpay", apis.Razorpay())


def test_paystack(shop):
    outage_is_made_good(shop, "paystack", apis.Paystack())


def test_square(shop):
    outage_is_made_good(shop, "square", apis.Square())


def test_polar(shop):
    outage_is_made_good(shop, "polar", apis.Polar())


def test_gocardless(shop):
    outage_is_made_good(shop, "gocardless", apis.GoCardless(), lambda n: f"PM{n}")


def test_mollie(shop):
    outage_is_made_good(shop, "mollie", apis.Mollie(), lambda n: f"tr_{n}")


def test_yookassa(shop):
    outage_is_made_good(shop, "yookassa", apis.YooKassa())


def test_mercado_pago(shop):
    outage_is_made_good(shop, "mercado-pago", apis.MercadoPago(), str)


def test_paypal(shop):
    outage_is_made_good(shop, "paypal", apis.PayPal())


def test_paypal_is_asked_for_no_more_than_it_gives_at_once(shop):
    api = apis.PayPal()
    with account(shop, "paypal", api):
        for n in range(1, 231):
            api.row("T0006", f"bought{n}", -100, ago(n / 20))
        for n, days in ((1, 70), (2, 35), (3, 6), (4, 0.2), (5, 0.1)):
            api.pay(f"p{n}", f"o{n}", ago(days))
        api.disputes += [{"id": f"D{n}", "dispute_id": f"D{n}", "disputed_transactions": [{"seller_transaction_id": "p1"}]} for n in range(52)]
        assert "Booked now: 4." in shop.cli("reconcile", "paypal", "--api", "--from", iso(ago(80)), "--apply")
        same(shop.count("outbox", "topic = 'payment.disputed'"), 52, "disputes")
        shop.sql("UPDATE paidonce.installation SET installed_at = now() - interval '1 hour'")
        api.days_late = 0
        api.pay("p6", "o6", ago(0.01))
        daily_run(shop)
    same((shop.state("o5"), shop.state("o6")), ("pending", "paid"), "the orders from just before and after the installation")
    same(shop.sql("SELECT error IS NULL, ran_at > now() - interval '1 minute' FROM paidonce.reconciliations"), "t|t", "a run in the first hours")


def test_payment_of_a_notice_is_forwarded_once_whichever_way_it_comes(shop):
    api = apis.Mollie()
    with account(shop, "mollie", api, "forward = payment.paid\n"):
        deliver(shop, "mollie", [api.pay("tr_1", "o1", ago(1))])
        api.pay("tr_2", "o2", ago(1))
        reconciled(shop, "mollie", "--apply")
    same(shop.sql("SELECT order_id FROM paidonce.outbox WHERE topic LIKE 'event.%' ORDER BY 1").split(), ["o1", "o2"], "forwarded")


def test_old_payment_that_changes_is_listed_with_its_old_refund(shop):
    paddle, square = apis.Paddle(), apis.Square()
    with peer(square) as server, account(shop, "paddle", paddle, f"{source('square')}api_key = {KEY}\napi_url = {server.url}\n"):
        for n, (provider, api) in enumerate((("paddle", paddle), ("square", square)), 1):
            api.pay(f"p{n}", f"o{n}", ago(39))
            api.refund(f"p{n}", f"r{n}", 1000, ago(38))
            api.payments[0]["updated_at"] = iso(ago(1))
            shop.sql("INSERT INTO paidonce.reconciliations (source, kind, ran_at) VALUES ('square', 'api', now()) ON CONFLICT DO NOTHING")
            reconciled(shop, provider, "--apply")
    same(shop.sql("SELECT kind FROM paidonce.ledger ORDER BY id").split(), ["refund", "payment"] * 2, "entries")


def test_razorpays_order_has_the_reference_and_the_total_before_an_offer(shop):
    api = apis.Razorpay()
    with account(shop, "razorpay", api) as server:
        api.pay("p1", "o1", ago(1))
        api.payments[0]["amount"], api.orders[0]["offer_id"] = 900, "offer_1"
        api.pay("held", "o2", ago(6), captured=False)
        api.refund("held", "r1", 1000, ago(1))
        assert "Differences: 1. Booked now: 1." in reconciled(shop, "razorpay", "--apply")
        asked = len(server.calls)
        reconciled(shop, "razorpay", "--apply")
        assert not any("/orders/" in call.path for call in server.calls[asked:]), "the order of a known payment was fetched"

        api.pay("p3", "o3", ago(30))
        same(shop.send(api.hook("payment.captured", payment=api.payments[-1])), "unknown_order", "a webhook without the order")
        shop.poll()
    same(([shop.state(f"o{n}") for n in (1, 2, 3)], shop.net(), shop.count("attention")), (["paid", "pending", "paid"], 19, 0), "the end")


def test_offsets_hold_when_many_rows_share_a_second(shop):
    api = apis.Razorpay()
    with account(shop, "razorpay", api):
        at = ago(1)
        for n in range(1, 261):
            api.pay(f"p{n}", f"o{n}", at + (n > 230), captured=n % 50 == 1)
        assert "Differences: 6." in reconciled(shop, "razorpay", expect=1)


def test_list_that_has_the_oldest_first_after_all_loses_no_page(shop):
    api = apis.Razorpay()
    with account(shop, "razorpay", api):
        for n in range(1, 251):
            api.pay(f"p{n}", f"o{n}", ago(1) + n, captured=n % 50 == 0)
        api.meanwhile = lambda call: call.path == "/v1/payments" and (200, {"items": apis.within(
            api.payments, "created_at", call.query["from"], call.query["to"])[int(call.query.get("skip", 0)):][:100]})
        assert "Differences: 5." in reconciled(shop, "razorpay", expect=1)


def test_history_that_is_cut_off_is_not_taken_up_by_the_poller(shop):
    api = apis.Polar()
    with account(shop, "polar", api):
        api.pay("p1", "o1", ago(60))
        past = ["reconcile", "polar", "--api", "--from", iso(ago(90)), "--apply", "--history"]
        api.meanwhile = lambda call: "orders" in call.path and (200, b"<html>")
        shop.cli(*past, expect=1)
        api.meanwhile = lambda call: None
        daily_run(shop)
        assert "Booked now: 1." in shop.cli(*past)
    same((shop.net(), shop.state("o1"), shop.count("outbox")), (10, "pending", 0), "the money, the order and the jobs")


def test_paystacks_reversed_payment_waits_for_its_refund(shop):
    api = apis.Paystack()
    with account(shop, "paystack", api):
        api.pay("p1", "o1", ago(1))
        api.refund("p1", "r1", 1000, ago(0.5))
        api.refunds[0]["status"] = "processing"
        assert "Differences: 0." in reconciled(shop, "paystack", "--apply")
        api.refunds[0]["status"] = "processed"
        reconciled(shop, "paystack", "--apply")
    assert was_never_to_be_fulfilled(shop, "p1")


def test_listed_object_undoes_no_newer_news_and_is_not_forwarded(shop):
    api = apis.Square()
    with account(shop, "square", api, "forward = payment.*\n"):
        shop.send(api.pay("p1", "o1", ago(1)))
        api.refund("p1", "r1", 400, ago(0.5))
        shop.send(api.hook("refund.updated", {**api.refunds[0], "status": "FAILED", "updated_at": iso(ago(0))}))
        assert "Differences: 0." in reconciled(shop, "square", "--apply")
    same((shop.net(), shop.count("outbox", "topic LIKE 'event.%'")), (10, 1), "money and forwarded events")


def test_daily_run_looks_back_but_not_past_the_installation(shop):
    api = apis.Polar()
    with account(shop, "polar", api) as server:
        shop.sql("UPDATE paidonce.installation SET installed_at = now() - interval '10 days'")
        api.pay("p1", "o1", ago(9))  # as a renewal is that was retried until today
        for n in range(2, 300):
            api.pay(f"p{n}", f"o{n}", ago(11))
        daily_run(shop)
    same((shop.state("o1"), shop.net(), sum("orders" in call.path for call in server.calls)), ("paid", 10, 1), "order, money and pages")


def test_long_retry_after_pauses_every_request_and_keeps_the_place(shop):
    api = apis.Razorpay()
    with account(shop, "razorpay", api) as server:
        for n in range(1, 151):
            api.pay(f"p{n}", f"o{n}", ago(1) + n, captured=n in (1, 150))
        api.meanwhile = lambda call: (429, b"{}", {"Retry-After": "600"}) if "skip" in call.query else None
        daily_run(shop, expect=1)
        same((shop.net(), shop.sql("SELECT error IS NULL, next_at > now() + interval '9 minutes' FROM paidonce.reconciliations")), (10, "t|t"), "paused")
        asked, api.meanwhile = len(server.calls), lambda call: None
        api.pay("late", "o200", ago(30))
        shop.send(api.hook("payment.captured", payment=api.payments[-1]))
        assert "asked for a pause until 20" in shop.cli("reconcile", "razorpay", "--api", "--from", iso(ago(1)), "--apply", expect=1)
        shop.poll()
        same((len(server.calls), shop.sql("SELECT max(lookups) FROM paidonce.attention_items")), (asked, "0"), "requests and look-ups in the pause")

        shop.sql("UPDATE paidonce.reconciliations SET paused_until = now()")
        daily_run(shop)
        lists = [call.target for call in server.calls[asked - 1:] if "count" in call.query]
        same((lists[1], shop.state("o1"), shop.state("o200")), (lists[0], "paid", "paid"), "where it went on, and the orders")


def test_run_goes_on_at_its_location_even_if_the_cursor_has_expired(shop):
    api = apis.Square()
    with account(shop, "square", api) as server:
        for n in range(1, 121):
            api.pay(f"p{n}", f"o{n}", ago(1) + n)
        troubles = [(200, b"<html>"), 400]
        api.meanwhile = lambda call: "cursor" in call.query and troubles and troubles.pop(0)
        since = iso(ago(2))
        shop.cli("reconcile", "square", "--api", "--from", since, "--apply", expect=1)
        asked = len(server.calls)
        assert "Booked now: 20." in shop.cli("reconcile", "square", "--api", "--from", since, "--apply")
    same([(call.query["location_id"], "cursor" in call.query) for call in server.calls[asked:asked + 3]],
         [("LA", True), ("LA", False), ("LA", True)], "requests")


def test_key_that_may_not_read_an_optional_list_reconciles_the_rest(shop):
    api = apis.Polar()
    with account(shop, "polar", api):
        api.pay("p1", "o1", ago(1))
        api.meanwhile = lambda call: "disputes" in call.path and 403
        report = reconciled(shop, "polar", "--apply")
        assert "HTTP 403 to this api_key: the list of disputes" in report and "Booked now: 1." in report, report
        api.meanwhile = lambda call: "orders" in call.path and 403
        assert "check the api_key" in reconciled(shop, "polar", expect=1)
        api.meanwhile = lambda call: (200, {"items": api.payments}) if "orders" in call.path else None
        assert "[list orders]: the list does not advance" in reconciled(shop, "polar", expect=1)
