"""Money as the providers really report it: each story has one right ending, whatever the order of arrival."""
import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations

from gateways import (SIGNERS, adyen, adyen_about, adyen_item, btcpay, coinbase, gocardless, gocardless_item, lemon, paddle, paystack, polar,
                      polar_refund, razorpay, request, shopify, shopify_dispute, source, square)
from rig import same
from scenes import reconcile
from senders import BASIL, BEFORE_BASIL, SECRETS, charge, dispute, enveloped, intent, refund, serial, session

ORDERINGS = 24  # of a story that has more, this many are tried


@dataclass
class Story:
    name: str
    events: callable  # takes a payment's id, which those of further payments start with, and an order's
    net: str
    state: str = "paid"
    shown: str = ""  # the reasons of its open items, sorted
    total: str = "10"
    currency: str = "EUR"


def _tell(shop, *stories):
    """Tells each story to a new order in each arrival order, with every event twice. An order is fulfilled once, unless it is pending."""
    shop.open("stripe", extra="".join(map(source, SIGNERS)))
    tellings = {}
    for story in stories:
        orderings = list(permutations(range(len(story.events("1", "o")))))
        for ordering in orderings if len(orderings) <= ORDERINGS else [orderings[0], *random.Random(1).sample(orderings, ORDERINGS - 1)]:
            tellings[str(10 ** 7 + next(serial))] = story, ordering
    shop.sql("INSERT INTO orders VALUES " + ", ".join(
        f"('{n}', 'pending', {story.total}, '{story.currency}')" for n, (story, _) in tellings.items()))

    def deliver(n):
        story, ordering = tellings[n]
        events = story.events(n, n)
        return [shop.send(events[index]) for index in ordering * 2]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(deliver, tellings))
    endings = shop.sql("""
        SELECT id, state, coalesce(net, 0), coalesce(shown, ''), coalesce(jobs, 0) FROM orders
        LEFT JOIN (SELECT left(payment_id, 8), sum(amount) FROM paidonce.ledger GROUP BY 1) l (id, net) USING (id)
        LEFT JOIN (SELECT left(payment_id, 8), string_agg(reason, ' ' ORDER BY reason) FROM paidonce.attention GROUP BY 1) a (id, shown) USING (id)
        LEFT JOIN (SELECT order_id, count(*) FROM paidonce.outbox WHERE topic = 'order.paid' GROUP BY 1) j (id, jobs) USING (id)""")
    for n, state, net, shown, jobs in (row.split("|") for row in endings.splitlines()):
        story, ordering = tellings.pop(n)
        same((state, Decimal(net), shown, int(jobs)), (story.state, Decimal(story.net), story.shown, int(story.state != "pending")),
             f"{story.name}, in the order {ordering}")
    same((tellings, shop.count("attention", "payment_id IS NULL AND reason <> 'fulfilment_held'")), ({}, 0), "stories without an ending, and items of no story")
    shop.cli("audit")


def _partial_capture(version, captured, *refunds):
    """A hold of 10.00, and what Stripe reports as refunds after the capture."""
    def events(p, o):
        return [enveloped(event, api_version=version) for event in (
            intent(p, o, amount_received=captured), *(refund(p, n, amount) for n, amount in enumerate(refunds)),
            charge(p, o, kind="refunded", refunded=sum(refunds), amount_captured=captured))]
    return events


def _authorised(*then):
    return lambda p, o: [adyen(adyen_item("AUTHORISATION", p, 1000, o)), *(adyen_about(p, *step) for step in then)]


def test_released_hold_is_no_refund(shop):
    _tell(shop,
          Story("the rest of a partial capture", _partial_capture(BEFORE_BASIL, 700, 300), "7", total="7"),
          Story("a rest that is more than the capture", _partial_capture(BEFORE_BASIL, 300, 700), "3", total="3"),
          Story("a rest and a true refund", _partial_capture(BEFORE_BASIL, 700, 300, 200), "5", total="7"),
          Story("a rest and a full refund", _partial_capture(BEFORE_BASIL, 700, 300, 700), "0", "refunded", total="7"),
          Story("the same numbers since basil", _partial_capture(BASIL, 700, 300), "4", total="7"),
          Story("a cancelled hold", lambda p, o: [enveloped(event, api_version=BEFORE_BASIL) for event in (
              intent(p, o, kind="canceled"), refund(p, "a", 1000), charge(p, o, kind="refunded", refunded=1000, captured=False))], "0", "pending"),
          Story("never captured", lambda p, o: [
              razorpay("payment.authorized", p, o, captured=False),
              razorpay("refund.processed", p, o, captured=False, refund={"amount": 1000})], "0", "pending"),
          Story("the rest is cancelled", _authorised(("CAPTURE", "a", 400), ("CANCELLATION", "c", 600)), "4"),
          Story("the rest expires", _authorised(("CAPTURE", "a", 400), ("EXPIRE", "c", 600)), "4"),
          Story("all is cancelled", _authorised(("CANCELLATION", "c", 1000)), "0", "refunded", "payment_reversed"))


def test_shop_is_told_of_the_true_refund_only(shop):
    shop.open("stripe").order("o1", "7")
    for event in _partial_capture(BEFORE_BASIL, 700, 300, 200)("pi_1", "o1"):
        shop.send(event)
    shop.poll()
    same([(job["topic"], job["amount"]) for job in shop.jobs()], [("order.paid", "7.00"), ("payment.refunded", "2.00")], "jobs")
    same(shop.sql("SELECT kind, amount FROM paidonce.ledger ORDER BY id").split(), ["payment|7.00", "refund|-2.00"], "entries")


def test_refund_that_equals_a_release_has_a_job_of_its_own(shop):
    shop.open("stripe").order("o1", "7")
    paid, release, true_refund, _ = _partial_capture(BEFORE_BASIL, 700, 300, 300)("pi_1", "o1")
    for event in (release, paid, true_refund):
        shop.send(event)
    same((shop.net(), shop.count("outbox", f"event_id = '{true_refund.id}'")), (4, 1), "net, and its jobs")


def test_part_is_not_the_whole(shop):
    first, second = ("CAPTURE", "a", 400), ("CAPTURE", "b", 600)
    _tell(shop,
          Story("two captures", _authorised(first, second), "10"),
          Story("one of them fails", _authorised(first, second, ("CAPTURE_FAILED", "a", 400)), "6", shown="payment_reversed"),
          Story("and is captured again", _authorised(first, second, ("CAPTURE_FAILED", "a", 400), ("CAPTURE", "c", 400)), "10"),
          Story("a refund of the whole capture", _authorised(first, ("REFUND", "r", 400)), "0", "refunded"),
          Story("an automatic capture fails", _authorised(("CAPTURE_FAILED", "a", 1000)), "0", "refunded", "payment_reversed"),
          Story("a failure that names no known capture", _authorised(("CAPTURE_FAILED", "a", 1000), ("CAPTURE", "b", 1000)), "10",
                shown="payment_reversed"),
          Story("gift card and card", lambda p, o: [adyen(adyen_item(code, p + own, value, o)) for code, own, value in (
              ("AUTHORISATION", "a", 300), ("AUTHORISATION", "b", 700), ("ORDER_CLOSED", "", 1000))], "10"),
          Story("captures that state their sum", lambda p, o: [
              charge(p, o, kind="captured", amount_captured=400), charge(p, o, kind="captured"), intent(p, o)], "10"),
          Story("parts of which one is discounted", lambda p, o: [
              session(p + "a", o, 400), session(p + "b", o, 500, amount_subtotal=600), charge(p + "b", o, 500)], "9"))


def test_ledger_holds_the_money_that_moved(shop):
    def disputed(status, regained, balance):
        return lambda p, o: [session(p, o), dispute(p, "funds_withdrawn", "needs_response", balance=balance),
                             dispute(p, "funds_reinstated", status, regained=regained, balance=balance)]

    def lost(deducted):
        return lambda p, o: [razorpay("payment.captured", p, o),
                             razorpay("payment.dispute.lost", p, o, dispute={"amount": 1000, "amount_deducted": deducted})]

    defended = ("CHARGEBACK", "d", 1000), ("CHARGEBACK_REVERSED", "d", 1000), ("PREARBITRATION_LOST", "d", 1000)
    _tell(shop,
          Story("a partly won dispute", disputed("lost", 400, "eur"), "4"),
          Story("that, in another currency", disputed("lost", 430, "usd"), "0", shown="review"),
          Story("a won one in another currency", disputed("won", 1080, "usd"), "10"),
          Story("a partly lost dispute", lost(300), "7"),
          Story("a lost one that took nothing yet", lost(0), "10", shown="review"),
          Story("lost at a later stage", _authorised(*defended), "10", shown="review"),
          Story("and taken again", _authorised(*defended, ("SECOND_CHARGEBACK", "d", 1000)), "0", shown="review"),
          Story("a failed refund", lambda p, o: [
              polar("paid", p, o), polar_refund(p, "a", "succeeded", 800, 200),
              polar("refunded", p, o, refunded_amount=800, refunded_tax_amount=200), polar_refund(p, "a", "failed", 800, 200)], "10"),
          Story("krónur", lambda p, o: [polar("paid", p, o, 150000, currency="isk")], "1500", total="1500", currency="ISK"),
          Story("ariary", lambda p, o: [polar("paid", p, o, 5000, currency="mga")], "5000", total="5000", currency="MGA"),
          Story("half a cent", lambda p, o: [lemon("order_created", p, o, total=999.5)], "10"),
          Story("less than half", lambda p, o: [lemon("order_created", p, o, total=999.49)], "9.99", "pending", "amount_mismatch"),
          Story("a fraction that is refunded", lambda p, o: [
              lemon("order_created", p, o, total=1000.38), lemon("order_refunded", p, o, refunded_amount=1000.38)], "0", "refunded"),
          Story("marked invalid after all", lambda p, o: [
              btcpay("InvoiceSettled", p, o), btcpay("InvoiceInvalid", p, o, manuallyMarked=True)], "0", "refunded", "payment_reversed"))


def test_shopify_order_is_read_for_its_totals(shop):
    three, mixed = [("3.00", "success")], [("1.00", "success"), ("5.00", "failure"), ("1.00", "success")]

    def swapped(p, o):
        order = json.loads(shopify(p, o, "paid", "20.00", [], current_total_price="10.00", total_outstanding="0.00").body)
        return request("shopify", order | {"refunds": [{"id": 9, "transactions": [], "refund_line_items": [{"id": 1}]}]})

    def disputed(kind, *statuses):
        return lambda p, o: [shopify(p, o, "paid"), *(shopify_dispute(p, kind, status) for status in statuses)]

    _tell(shop,
          Story("edited", lambda p, o: [shopify(p, o, "paid"), shopify(p, o, "partially_paid", "15.00"), shopify(p, o, "paid", "15.00")], "15"),
          Story("edited twice", lambda p, o: [shopify(p, o, "paid", total) for total in ("10.00", "15.00", "12.00")], "12"),
          Story("two refunds", lambda p, o: [shopify(p, o, "paid"), *(
              shopify(p, o, "partially_refunded", refunds=refunds) for refunds in ([three], [three], [three, [], mixed]))], "5"),
          Story("a refund that leaves it paid", lambda p, o: [shopify(p, o, "paid"), shopify(p, o, "paid", refunds=[three])], "7"),
          Story("edited after a refund", lambda p, o: [
              shopify(p, o, "paid"), shopify(p, o, "partially_refunded", "15.00", [three], total_outstanding="0.00")], "12"),
          Story("a refund in the buyer's currency", lambda p, o: [shopify(p, o, "paid"), *(
              shopify(p, o, "partially_refunded", refunds=[three], currency="CAD") for _ in range(2))], "10", shown="review"),
          Story("one that leaves it paid", lambda p, o: [
              shopify(p, o, "paid", refunds=[three], currency="CAD") for _ in range(2)], "10", shown="review"),
          Story("an item swapped for another", lambda p, o: [shopify(p, o, "paid"), swapped(p, o)], "10"),
          Story("a refund while more is owed", lambda p, o: [shopify(p, o, "paid"), shopify(p, o, "partially_paid", "15.00", [three])], "7"),
          Story("a refund that takes its time", lambda p, o: [shopify(p, o, "paid"), *(
              shopify(p, o, "partially_refunded", refunds=[[("3.00", status)]]) for status in ("pending", "success"))], "7"),
          Story("a lost chargeback", disputed("chargeback", "needs_response", "under_review", "lost"), "0"),
          Story("a won one", disputed("chargeback", "needs_response", "won"), "10"),
          Story("one that is only known as won", disputed("chargeback", "won"), "10"),
          Story("an inquiry", disputed("inquiry", "needs_response", "won"), "10"))


def test_what_counts_is_not_always_what_moved(shop):
    def checkout(subtotal, discount=0, tax=0, shipping=0):
        total = subtotal - discount + tax + shipping
        details = {"amount_discount": discount, "amount_tax": tax, "amount_shipping": shipping}
        return lambda p, o: [session(p, o, total, amount_subtotal=subtotal, total_details=details), intent(p, o, total), charge(p, None, total)]

    def paid_order(asked, charged, **order):
        return lambda p, o: [razorpay("payment.captured", p, o, charged),
                             razorpay("order.paid", p, o, charged, order_={"status": "paid", "amount": asked, "amount_paid": asked, **order})]

    _tell(shop,
          Story("a coupon", checkout(1000, discount=200), "8"),
          Story("tax", checkout(1000, tax=190), "11.90"),
          Story("a coupon, tax and shipping", checkout(700, 500, 38, 300), "5.38"),
          Story("tax on a total that has the discount", checkout(1200, 200, 190), "11.90"),
          Story("a coupon on too little", checkout(900, discount=200), "7", "pending", "amount_mismatch"),
          Story("tax on too much", checkout(1100, tax=209), "13.09", shown="overpaid"),
          Story("a coupon for everything", lambda p, o: [session(None, o, 0, id=p, amount_subtotal=1000)], "0"),
          Story("a discounted payment refunded", lambda p, o: [*checkout(1000, discount=200)(p, o)[:2], refund(p, "a", 800)], "0", "refunded"),
          Story("credit", lambda p, o: [paddle(p, o, credit=400)], "6"),
          Story("credit and included tax", lambda p, o: [paddle(p, o, 840, tax=160, credit=400)], "6"),
          Story("a discount and added tax", lambda p, o: [paddle(p, o, discount=300, tax=133)], "8.33"),
          Story("a customer's balance", lambda p, o: [polar("paid", p, o, balance=-400)], "6"),
          Story("a customer's debt", lambda p, o: [polar("paid", p, o, balance=30)], "10.30"),
          Story("Polar's tax", lambda p, o: [polar("paid", p, o, 1190, net_amount=1000)], "11.90"),
          Story("Lemon Squeezy's tax", lambda p, o: [lemon("order_created", p, o, subtotal=1000, tax=190, total=1190)], "11.90"),
          Story("an offer", paid_order(1000, 900, offer_id="offer_1"), "9"),
          Story("the last of an order's parts", paid_order(1000, 400), "4", "pending", "amount_mismatch"),
          Story("Razorpay's fee", paid_order(1000, 1024), "10.24"),
          Story("Paystack's fee", lambda p, o: [paystack(p, o, 1025)], "10.25"),
          Story("more than the fee", lambda p, o: [paystack(p, o, 2000)], "20", shown="overpaid"),
          Story("less than requested", lambda p, o: [paystack(p, o, 600)], "6", "pending", "amount_mismatch"),
          Story("a tip, by a payment link", lambda p, o: [square(p, 150, note=o)], "11.50"),
          Story("a note beside the reference", lambda p, o: [square(p, reference_id=o, note="thank you")], "10"))


def test_money_under_another_name_is_seen(shop):
    late, short = {"afterExpiration": True, "payment": {"id": "tx-0"}}, [("6.00", "CONFIRMED")]
    _tell(shop,
          Story("expiry", lambda p, o: [coinbase("charge:failed", p, o, "EXPIRED")], "0", "pending"),
          Story("underpaid", lambda p, o: [coinbase("charge:failed", p, o, "UNRESOLVED", short),
                                           coinbase("charge:resolved", p, o, "RESOLVED", short)], "0", "pending", "review"),
          Story("no price", lambda p, o: [coinbase("charge:confirmed", p, o, price=None, arrived=[
              *short, ("9.00", "FAILED"), ("4.00", "CONFIRMED")])], "10"),
          Story("late", lambda p, o: [btcpay("InvoiceExpired", p, o), btcpay("InvoiceReceivedPayment", p, o, **late),
                                      btcpay("InvoicePaymentSettled", p, o, **late)], "0", "pending", "review"),
          Story("partly paid", lambda p, o: [btcpay("InvoiceExpired", p, o, partiallyPaid=True), btcpay("InvoiceExpiredPaidPartial", p, o)],
                "0", "pending", "review"),
          Story("marked", lambda p, o: [btcpay("InvoiceSettled", p, o, manuallyMarked=True)], "0", "pending", "review"),
          Story("overpaid", lambda p, o: [btcpay("InvoiceSettled", p, o, overPaid=True)], "10", shown="review"),
          Story("Point of Sale", lambda p, o: [btcpay("InvoiceSettled", p, o, "https://pay.example/apps/a1/pos", overPaid=True)],
                "0", "pending", "review"),
          Story("the shop's own address", lambda p, o: [btcpay("InvoiceSettled", p, o, "https://shop.example/apps/art/posters")], "10"))


def test_ordinary_news_raises_no_alarm(shop):
    _tell(shop,
          Story("a renewal, and its refund", lambda p, o: [
              polar("paid", p, o, reason="subscription_create"),
              *(polar(kind, p + "b", o, reason="subscription_cycle", refunded_amount=400) for kind in ("created", "paid", "refunded"))], "16"),
          Story("a renewal and a new card", lambda p, o: [
              paddle(p, o), paddle(p + "b", o, origin="subscription_recurring"),
              paddle(p + "c", o, 0, origin="subscription_payment_method_change")], "20"),
          Story("a second purchase", lambda p, o: [paddle(p, o), paddle(p + "b", o)], "20", shown="already_paid"),
          Story("a card check", lambda p, o: [adyen(adyen_item("AUTHORISATION", p, 0, o))], "0", "pending"))


def test_one_cause_is_one_item_even_once_it_is_resolved(shop):
    def about(refund_id, action):
        shop.send(gocardless({**gocardless_item(action, None), "resource_type": "refunds", "links": {"refund": refund_id}}))
        return shop.count("attention")

    shop.open(extra=source("gocardless") + source("square")).order("o1")
    same([about("RF1", action) for action in ("paid", "failed", "funds_returned")], [1, 2, 2], "items after each event")
    for item in shop.sql("SELECT id FROM paidonce.attention").split():
        shop.cli("resolve", item, "--reason", "seen")
    same([about("RF1", "failed"), about("RF2", "failed")], [0, 1], "after the same cause, and after another")
    for tip in (0, 100, 100):
        shop.send(square("p1", tip, reference_id="o1"))
    same(shop.count("attention", "reason = 'conflict'"), 1, "items for one contradiction")


def test_connected_account_is_shown_until_it_is_admitted(shop):
    shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n# more").order("o1")
    events = [intent("pi_1", "o1", kind="processing"), session("pi_1", "o1"), charge("pi_1"), refund("pi_1", "a", 300)]
    same([shop.send(enveloped(event, account="acct_1")) for event in events], ["ignored"] + ["needs_review"] * 3, "decisions")
    shop.send(enveloped(session("pi_2", "o1"), account="acct_2"))
    same((shop.state("o1"), shop.count("ledger"), shop.count("attention")), ("pending", 0, 2), "before")
    assert "connected_accounts = acct_1 " in shop.sql("SELECT remedy FROM paidonce.attention WHERE payment_id = 'pi_1'")
    shop.sql("SELECT paidonce.forget_bodies(now())")  # which spares all that waits to be admitted

    shop.config.write_text(shop.config.read_text().replace("# more", "connected_accounts = acct_1"))
    shop.cli("reprocess", "stripe", events[1].id, "--reason", "ours")
    same(shop.count("attention", "payment_id = 'pi_1'"), 1, "items while its refund is not booked")
    shop.cli("reprocess", "stripe", "--reason", "ours", expect=1)
    same((shop.state("o1"), shop.net(), shop.sql("SELECT payment_id FROM paidonce.attention")), ("paid", 7, "pi_2"), "after")
    shop.cli("audit")
    shop.config.write_text(shop.config.read_text().replace("provider = stripe", "provider = paddle"))
    assert "name no account" in shop.cli("explain", "stripe", expect=2)


def test_shopify_swap_and_refund_is_shown(shop):
    shop.open(extra=source("shopify")).order("o1")
    order = json.loads(shopify("1", "o1", "partially_refunded", "20.00", [[("3.00", "success")]], total_outstanding="0.00").body)
    shop.send(shopify("1", "o1", "paid"))
    shop.send(request("shopify", order | {"refunds": [{"id": 9, "transactions": [], "refund_line_items": [{"id": 1}]}, *order["refunds"]]}))
    assert "items were removed without a refund" in shop.cli("attention")


def test_attempts_at_one_capture_do_not_add_up(shop):
    (shop.dir / "manual.ini").write_text("[provider]\nformat = 1\nextends = adyen\n[rule authorised]\ntype = AUTHORISATION\nfact = pending\n"
                                         "payment = /pspReference\norder = /merchantReference\n")
    shop.open(extra=source("adyen").replace("provider = adyen", "provider = manual.ini")).order("o1")
    attempts = [(code, own, 500) for own in "ab" for code in ("CAPTURE", "CAPTURE_FAILED")]
    for event in _authorised(*attempts, ("CAPTURE", "c", 500))("p1", "o1"):
        shop.send(event)
    same((shop.state("o1"), shop.net(), shop.count("outbox")), ("pending", 5, 0), "half of the total, at the third attempt")


def test_failed_refund_of_a_payment_that_was_taken_back_is_shown(shop):
    shop.open(extra=source("adyen")).order("o1")
    for event in _authorised(("CANCEL_OR_REFUND", "r", 0), ("REFUND_FAILED", "r", 1000))("p1", "o1"):
        shop.send(event)
    assert "if the money is here again" in shop.cli("attention")


def test_file_does_not_decide_whether_a_failure_came_first(shop):
    shop.open(extra=source("gocardless")).order("o1")
    shop.send(gocardless(gocardless_item("failed", "p1", "o1", day=3)))
    assert "state_differs p1" in reconcile(shop, "id,status,order,created at\np1,confirmed,o1,2020-01-01\n", "--apply", source="gocardless")
    shop.cli(*"record gocardless paid --payment p1 --order o1 --amount 10 --currency EUR --reason collected".split())
    same((shop.state("o1"), shop.net()), ("paid", 10), "once a person has said so")


def test_payment_that_is_collected_again_asks_a_person(shop):
    shop.open(extra=source("gocardless")).order("o1")
    for day, action in enumerate(("confirmed", "failed", "confirmed"), 1):
        shop.send(gocardless(gocardless_item(action, "p1", "o1", day=day)))
    same(shop.sql("SELECT reason FROM paidonce.attention ORDER BY id").split(), ["payment_reversed", "conflict"], "items")


def test_exponents_are_the_providers(shop):
    shop.open("stripe")
    for currency, sent, total in [("eur", 59980, "599.80"), ("jpy", 500, "500"), ("isk", 500, "5"), ("kwd", 5120, "5.120")]:
        shop.order(currency, total, currency.upper())
        same(shop.send(session(f"pi_{currency}", currency, sent, currency=currency)), "applied", currency)
        same(shop.net(f"currency = '{currency.upper()}'"), Decimal(total), currency)
