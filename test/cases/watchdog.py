"""The watchdog: each order's money against the shop's view of it, from WooCommerce, a PUT or the shop's table."""
import json
import re

from console_steps import read
from peers import peer
from rig import ORDERS_SECTION, same
from scenes import edit_config, reasons, recorder, requests, seen
from senders import charge, dispute, intent, refund
from woocommerce import KEY, SECRET, Delivery, WooCommerce, delivery, flagged

WATCH = "[orders]\nwatch_only = yes\n"
TOKEN = "example-only-token-0123456789abcdef"


def _open(shop, woo="", orders=""):
    shop.open("stripe", orders=WATCH + orders, extra=f"[source woo]\nprovider = woocommerce\nsecret = {SECRET}\n{woo}",
              handler=recorder(shop, "all", "alert, order.*, payment.*, event.*"))
    return WooCommerce()


def _tell(shop, *events):
    for event in events:
        shop.send(event)


def _pay(order, amount=1000, **fields):
    return intent(f"pi_{order}", order, amount, **fields)


def test_each_disagreement_has_a_plain_cause_and_closes_by_itself(shop):
    woo = _open(shop)
    _tell(shop, _pay("1"), woo.save("1", "processing"), woo.save("2", "processing", payment_method="cod"), woo.save("3", "pending"),
          woo.save("4", "cancelled"), _pay("4"), woo.save("5", "completed"),
          woo.save("6", "processing"), _pay("6"), intent("pi_again", "6"), woo.save("7", "processing", total="15.00"), _pay("7"),
          woo.save("8", "processing", payment_method="bacs"), _pay("8"), woo.save("9", "processing", refunds=["2.00", "1.00"]), _pay("9"),
          woo.save("10", "processing"), _pay("10"), refund("pi_10", "a", 1000), woo.save("11", "processing", currency="USD"), _pay("11"), _pay("12"))
    shop.poll()
    same((reasons(shop), seen(shop, "all")), ([], []), "within agree_within")
    same(flagged(shop), {
        "4": "charged 10.00 EUR, but the shop has cancelled the order",
        "5": "nothing was charged, but the shop has the order as completed, for 10.00 EUR",
        "6": "charged 20.00 EUR in 2 payments, but the shop has the order as processing, for 10.00 EUR",
        "7": "charged 10.00 EUR, but the shop has the order as processing, for 15.00 EUR",
        "8": "charged 10.00 EUR, but the shop has the order as processing, to be paid by bacs",
        "9": "charged 10.00 EUR, but the shop has the order as processing, for 10.00 EUR, with 3.00 refunded",
        "10": "charged 10.00 EUR and refunded 10.00, but the shop has the order as processing, for 10.00 EUR, with no refund",
        "11": "charged 10.00 EUR, but the shop has the order as processing, for 10.00 USD",
        "12": "charged 10.00 EUR, but the shop has no such order"}, "items")
    same(seen(shop, "all", "topic"), [("alert",)], "jobs")
    for page in (read(shop, ""), read(shop, "page=search&q=4"), shop.cli("status", expect=(0, 1)), shop.cli("show", "4")):
        assert "the shop has cancelled the order" in page
    assert "order:cancelled from woo" in shop.cli("show", "4")
    _tell(shop, refund("pi_4", "a", 1000), _pay("5"), refund("pi_again", "a", 1000), intent("pi_rest", "7", 500), refund("pi_8", "a", 1000),
          refund("pi_9", "a", 300), woo.save("10", "refunded", refunds=["10.00"]), woo.save("11", "processing", currency="EUR"), woo.save("12", "processing"))
    shop.poll()
    same((reasons(shop), shop.net()), ([], 72), "once they agree")
    shop.cli("audit")


def test_resolved_item_stays_so_until_the_difference_is_another(shop):
    woo = _open(shop)
    _tell(shop, woo.save("1", "processing"))
    same(list(flagged(shop)), ["1"], "at first")
    shop.cli("resolve", shop.sql("SELECT id FROM paidonce.attention"), "--reason", "paid in cash")
    _tell(shop, woo.save("1", "completed"))
    same(flagged(shop), {}, "once it is shipped")
    _tell(shop, _pay("1", 400))
    same(list(flagged(shop)), ["1"], "after a payment")


def test_order_on_hold_may_have_a_dispute_or_an_uncaptured_hold_but_no_other_money(shop):
    woo = _open(shop)
    _tell(shop, woo.save("held", "on-hold"), charge("pi_held", "held", captured=False), woo.save("missed", "on-hold"), _pay("missed"))
    for order in ("lost", "won", "unseen"):
        _tell(shop, _pay(order), woo.save(order, "processing"), dispute(f"pi_{order}", "created", "needs_response"))
    shop.poll()
    same(reasons(shop), [], "before the shop has had time")
    _tell(shop, woo.save("lost", "on-hold"), woo.save("won", "on-hold"), dispute("pi_won", "funds_withdrawn", "needs_response"))
    same(set(flagged(shop)), {"missed", "dispute"}, "while disputed")
    same(shop.sql("SELECT order_id FROM paidonce.attention WHERE reason = 'dispute'"), "unseen", "the dispute that the shop has missed")
    _tell(shop, dispute("pi_lost", "funds_withdrawn", "lost"), woo.save("lost", "failed"), dispute("pi_won", "funds_reinstated", "won"))
    same(set(flagged(shop)), {"missed", "dispute", "won"}, "once decided")


def test_newest_view_counts_through_repeats_trashing_and_renumbering(shop):
    woo = _open(shop)
    stale, failed, paid = woo.save("1", "pending"), woo.save("1", "failed"), woo.save("1", "processing", seconds=0)
    _tell(shop, _pay("1"), failed, paid, stale, failed, _pay("2"), woo.save("2", "processing"), woo.trash("2"), woo.save("2", "processing"),
          woo.save("3", "processing"), woo.save("N-3", "processing", id=3), _pay("N-3"), woo.save("4", "processing"), woo.trash("4"),
          delivery({"code": "woocommerce_rest_shop_order_invalid_id", "data": {"status": 404}}), delivery({"id": 77}), delivery({"id": 1, "sku": "mug"}))
    same(flagged(shop), {}, "items")
    _tell(shop, woo.trash("2"))
    same(flagged(shop), {"2": "charged 10.00 EUR, but the shop has deleted the order"}, "after a second trashing")
    _tell(shop, delivery({"id": 5, "number": "5", "status": "processing", "total": "ten", "currency": "EUR"}))
    assert "unreadable" in reasons(shop)


def test_order_keeps_the_number_under_which_it_was_paid(shop):
    woo = _open(shop)
    _tell(shop, _pay("1"), woo.save("1", "processing"), woo.save("2", "processing"), _pay("3"), woo.save("3", "processing"))
    same(list(flagged(shop)), ["2"], "at first")
    _tell(shop, woo.save("N-1", "completed", id=1), woo.save("N-2", "completed", id=2), woo.save("N-3", "cancelled", id=3))
    same(set(flagged(shop)), {"N-2", "3"}, "with a numbering plugin")


def test_draft_does_not_displace_a_paid_order_of_the_same_number(shop):
    woo = _open(shop)
    _tell(shop, _pay("500"), woo.save("500", "processing", id=7), woo.save("500", "checkout-draft", id=500), woo.save("501", "pending", id=500))
    same(flagged(shop), {}, "items")


def test_payment_that_names_no_order_counts_for_the_order_that_names_it(shop):
    woo = _open(shop)
    _tell(shop, intent("pi_1", latest_charge="ch_1"), woo.save("1", "processing", transaction_id="ch_1"),
          woo.save("2", "processing", transaction_id="pi_2"), intent("pi_2"),
          intent("pi_3", amount=400), woo.save("3", "processing", transaction_id="pi_3"),
          _pay("4"), woo.save("4", "pending"), woo.save("5", "processing", transaction_id="pi_4"),
          intent("pi_6"), woo.save("6", "processing", transaction_id="pi_6"), woo.save("7", "processing", transaction_id="pi_6"))
    same(set(flagged(shop)), {"3", "4", "5", "6", "7", "unknown_order"}, "items")
    same(shop.sql("SELECT payment_id FROM paidonce.attention WHERE reason = 'unknown_order'"), "pi_6", "the payment that two orders name")
    _tell(shop, refund("pi_1", "a", 100))
    same((flagged(shop)["1"].partition(",")[0], shop.net()), ("charged 10.00 EUR and refunded 1.00", 43), "after a refund")
    shop.cli("audit")


def test_order_from_before_watching_needs_no_money_but_its_later_refunds_are_compared(shop):
    woo = _open(shop)
    _tell(shop, woo.save("1", "completed", paid_days_ago=9), woo.save("2", "completed", refunds=["4.00"], paid_days_ago=9), _pay("2"),
          woo.save("3", "completed", refunds=["4.00", "1.00"], paid_days_ago=9), charge("pi_3", "3", kind="refunded", refunded=500),
          woo.save("4", "completed", paid_days_ago=9), charge("pi_4", "4", kind="refunded", refunded=500),
          woo.save("5", "cancelled", paid_days_ago=9), _pay("5"))
    same(set(flagged(shop)), {"4", "5"}, "items")


def test_paid_states_and_gateways_can_be_configured(shop):
    woo = _open(shop)
    _tell(shop, woo.save("1", "packed"), woo.save("2", "packed"), _pay("2"), woo.save("3", "quoted"), _pay("3"),
          woo.save("4", "processing", payment_method="stripe_sepa"), woo.save("5", "processing", payment_method="woopay"), _pay("5"))
    same(set(flagged(shop)), {"4", "5"}, "by default")
    assert re.search("^warn.*neither paid nor unpaid: packed, quoted$", shop.cli("check"), re.M | re.I)
    edit_config(shop, WATCH, WATCH + "paid_states = packed\n")
    edit_config(shop, "provider = woocommerce", "provider = woocommerce\ngateways = stripe, woo*")
    shop.cli("migrate")
    same(set(flagged(shop)), {"1", "3"}, "as configured")
    assert not re.search("^warn.*orders_", shop.cli("check"), re.M | re.I)
    edit_config(shop, "watch_only = yes", "")
    assert "watch_only = yes" in shop.cli("migrate", expect=2)


def test_silent_shop_raises_one_alert(shop):
    woo = _open(shop)
    _tell(shop, woo.save("1", "pending"), _pay("2"), _pay("3"), _pay("4"))
    same(list(flagged(shop)), ["shop_silent"], "after three payments")
    _tell(shop, _pay("5"))
    assert flagged(shop)["shop_silent"].startswith("4 orders were paid for, but the shop has reported none since")
    same(len(seen(shop, "all")), 1, "alerts")
    _tell(shop, *(woo.save(order, "processing") for order in "234"))
    same(list(flagged(shop)), ["5"], "once the shop is heard again")


def test_late_payments_of_orders_from_before_watching_are_no_silence(shop):
    woo = WooCommerce()
    with peer(woo.answer) as api:
        _open(shop, f"api_key = {KEY}\napi_url = {api.url}")
        for order in "123":
            woo.save(order, "processing", paid_days_ago=1)
        shop.poll()
        _tell(shop, *map(_pay, "123"))
        same((flagged(shop), seen(shop, "all")), ({}, []), "items and alerts")


def test_api_makes_up_for_lost_webhooks(shop):
    woo = WooCommerce()
    with peer(woo.answer) as api:
        _open(shop, f"api_key = {KEY}\napi_url = {api.url}/wp-json/wc/v3/")
        shop.poll()
        _tell(shop, woo.save("1", "pending"), _pay("1"), woo.save("2", "processing"), woo.save("3", "pending"), _pay("3"), _pay("N-4"),
              woo.save("5", "processing", refunds=["1.00"]), _pay("5"))
        woo.save("1", "processing", seconds=0)
        del woo.orders["2"]
        woo.save("N-4", "processing")
        woo.save("5", "processing", refunds=[], seconds=0)
        same(list(flagged(shop)), ["3"], "after reading again")
        woo.save("6", "processing")
        woo.trash("1")
        shop.sql("UPDATE paidonce.reconciliations SET next_at = now()")
        shop.poll()
        same(set(flagged(shop)), {"1", "3", "6"}, "after the daily sweep")
        same(shop.count("events", "via = 'api' AND position('buyer' IN body) > 0"), 0, "fetched bodies that name the buyer")

        edit_config(shop, "/wp-json/wc/v3/", "/wrong")
        _tell(shop, woo.save("7", "processing"))
        shop.poll()
        shop.sql("UPDATE paidonce.watched_orders SET waits_since = waits_since - interval '31 min'")
        shop.poll(expect=1)
        same(shop.sql("SELECT order_id FROM paidonce.attention ORDER BY 1").split(), ["1", "3", "6", "7"], "while the API is not found")


def test_shop_is_answered_200_for_its_ping_and_once_spooled(shop):
    woo = _open(shop)
    same([shop.request("woo", body)[0] for body in (b"webhook_id=12", b"{}")], [200, 400], "unsigned requests")
    same(shop.status(Delivery(b'{"id": 1}'), secret="another"), 400, "a forgery")
    _tell(shop, _pay("1"), woo.save("1", "pending"))
    with shop.postgres.stopped():
        same((shop.send(woo.save("1", "processing")), shop.status(_pay("1")), len(requests(shop))), ("spooled", 503, 2), "during an outage")
        (shop.dir / "spool").rename(shop.dir / "away")
        (shop.dir / "spool").touch()
        same(shop.status(woo.save("2", "pending")), 503, "without a spool")
        (shop.dir / "spool").unlink()
        (shop.dir / "away").rename(shop.dir / "spool")
    same((flagged(shop), shop.net()), ({}, 10), "afterwards")


def test_erase_drops_the_shop_s_bodies_also_later_ones(shop):
    woo = _open(shop)
    _tell(shop, woo.save("1", "pending"), woo.save("11", "pending"))
    shop.cli("erase", "--order", "1", "--reason", "asked")
    _tell(shop, woo.save("1", "cancelled"))
    same([shop.count("events", f"position('buyer-{order}@' IN body) > 0") for order in (1, 11)], [0, 1], "bodies")


def test_put_states_the_shop_s_view_and_events_are_forwarded(shop):
    def put(order, **members):
        body = json.dumps({"id": order, "amount": "10.00", "currency": "EUR", **members}).encode()
        return shop.request("orders", body, {"Authorization": f"Bearer {TOKEN}"}, "PUT")[0]

    shop.open("stripe", orders=WATCH, extra=f"[api]\ntoken = {TOKEN}\n", handler=recorder(shop, "all", "order.*, event.*"), serve=False)
    edit_config(shop, "provider = stripe", "provider = stripe\nforward = refund.created")
    shop.start_pool()
    shop.start_lighttpd()
    _tell(shop, _pay("a"), _pay("b"), refund("pi_b", "1", 250), _pay("c"), intent("pi_none"))
    same([put("a", state="paid"), put("b", state="paid"), put("c", state="paid"), put("c", state="refunded")], [200] * 4, "answers")
    same([put("a", **members) for members in ({"state": "shipped"}, {"refunded": "11"}, {"refunded": None}, {"paid": "1"})], [400] * 4, "bad orders")
    shop.poll()
    same(reasons(shop), [], "within agree_within")
    same(set(flagged(shop)), {"b", "c", "unknown_order"}, "items")
    same((put("b", state="paid", refunded=2.5), put("c", state="paid")), (200, 200), "answers")
    same((list(flagged(shop)), seen(shop, "all", "topic")), (["unknown_order"], [("event.refund.created",)]), "once they agree")


def test_table_is_compared_from_when_watching_begins_until_it_ends(shop):
    shop.open("stripe")
    shop.order("old", state="paid")
    shop.order("revived", state="cancelled")
    edit_config(shop, ORDERS_SECTION, ORDERS_SECTION + "watch_only = yes\n")
    shop.cli("migrate")
    for order, state in (("free", "shipped"), ("open", "pending"), ("cancelled", "cancelled"), ("part", "paid"), ("twice", "paid"), ("odd", "packed")):
        shop.order(order, state=state)
    _tell(shop, _pay("cancelled"), _pay("part"), refund("pi_part", "1", 100), _pay("twice"), intent("pi_again", "twice"), _pay("odd"), _pay("stray"))
    shop.sql("UPDATE orders SET state = 'paid' WHERE id = 'revived'")
    same(set(flagged(shop)), {"free", "cancelled", "twice", "revived", "stray"}, "items")
    shop.sql("UPDATE orders SET state = 'pending' WHERE id = 'revived'; DELETE FROM orders WHERE id = 'odd'")
    same(set(flagged(shop)), {"free", "cancelled", "twice", "odd", "stray"}, "after the shop's changes")
    edit_config(shop, "watch_only = yes\n", "")
    shop.cli("migrate")
    shop.poll()
    same(shop.sql("SELECT order_id, reason FROM paidonce.attention ORDER BY 1").split(),
         ["cancelled|disagreement", "free|disagreement", "odd|disagreement", "stray|unknown_order", "twice|already_paid"], "afterwards")
