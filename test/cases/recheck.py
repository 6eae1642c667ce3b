"""`reprocess --recheck`, on what the first release really booked."""
from decimal import Decimal

from gateways import (SIGNERS, adyen, adyen_about, adyen_item, btcpay, gocardless, gocardless_item, lemon, polar, polar_refund, razorpay,
                      shopify, shopify_dispute, source)
from release import first_release
from rig import BUILD, same
from scenes import edit_config
from senders import BEFORE_BASIL, charge, dispute, enveloped, intent, refund, session

UNCHECKED = "unchecked = amount\n"  # which the first release does not know
ROWS = "".join(f"TABLE {table} ORDER BY 1;" for table in ("orders", "paidonce.ledger", "paidonce.attention", "paidonce.outbox"))
FULFILMENTS = "SELECT order_id FROM paidonce.outbox WHERE topic = 'order.paid' ORDER BY 1"


def _old(*events):
    return [enveloped(event, api_version=BEFORE_BASIL) for event in events]


def _stories():
    """By the id of order and payment: the total, the events, and the order's state and net as they were booked and as they are right."""
    def authorised(p, *then):
        return [adyen(adyen_item("AUTHORISATION", p, 1000, p)), *(adyen_about(p, *step) for step in then)]

    return {
        "plain": ("10", [session("plain", "plain"), charge("plain"), refund("plain", "a", 100)], "paid 9", "paid 9"),
        "disagreed": ("10", [session("disagreed", "disagreed"), charge("disagreed", amount=900)], "paid 10", "paid 10"),
        "partial": ("3", _old(intent("partial", "partial", amount_received=300), refund("partial", "a", 700)), "refunded -4", "paid 3"),
        "hold": ("10", _old(refund("hold", "a", 1000), charge("hold", "hold", kind="refunded", refunded=1000, captured=False)),
                 "pending -10", "pending 0"),
        "coupon": ("10", [session("coupon", "coupon", 800, amount_subtotal=1000)], "pending 8", "paid 8"),
        "dispute": ("10", [session("dispute", "dispute"), dispute("dispute", "funds_withdrawn", "lost"),
                           dispute("dispute", "funds_reinstated", "lost", regained=400)], "paid 10", "paid 4"),
        "seller": ("10", [enveloped(session("seller", "seller"), account="acct_1")], "paid 10", "paid 0"),
        "undone": ("10", [enveloped(event, account="acct_1") for event in (session("undone", "undone"), refund("undone", "a", 1000))],
                   "refunded 0", "refunded 0"),
        "isk": ("1500 ISK", [polar("paid", "isk", "isk", 150000, currency="isk"),
                             polar("refunded", "isk", "isk", 150000, currency="isk", refunded_amount=50000)], "paid 100000", "paid 1000"),
        "cheap": ("150000 ISK", [polar("paid", "cheap", "cheap", 150000, currency="isk")], "paid 150000", "paid 1500"),
        "bounced": ("10", [polar("paid", "bounced", "bounced"), polar("refunded", "bounced", "bounced", refunded_amount=1000),
                           polar_refund("bounced", "a", "failed", 1000)], "refunded 0", "paid 10"),
        "captures": ("10", authorised("captures", ("CAPTURE", "a", 400), ("CAPTURE", "b", 600), ("CAPTURE_FAILED", "a", 400)),
                     "refunded 0", "paid 6"),
        "cancelled": ("10", authorised("cancelled", ("CANCELLATION", "c", 1000)), "refunded 0", "refunded 0"),
        "uncaptured": ("10", [razorpay("refund.processed", "uncaptured", "uncaptured", captured=False, refund={"amount": 1000})],
                       "pending -10", "pending 0"),
        "pos": ("10", [btcpay("InvoiceSettled", "pos", "pos", "https://pay.example/apps/a1/pos")], "paid 10", "paid 0"),
        "invoice": ("10", [btcpay("InvoiceSettled", "invoice", "invoice")], "paid 10", "paid 10"),
        "fraction": ("10", [lemon("order_created", "fraction", "fraction", total=1000.38)], "pending 0", "paid 10"),
        "edited": ("10", [shopify("edited", "edited", "paid"), shopify("edited", "edited", "paid", "15.00"),
                          shopify("edited", "edited", "partially_refunded", "15.00", [[("3.00", "success")]], total_outstanding="0.00"),
                          shopify_dispute("edited", "chargeback", "lost", "2.00")], "paid 10", "paid 10"),
    }


def _place(shop, stories):
    shop.open("stripe", extra="".join(map(source, SIGNERS)).replace(UNCHECKED, UNCHECKED * (shop.build == BUILD)))
    shop.sql("INSERT INTO orders VALUES " + ", ".join(
        f"('{order}', 'pending', {total.split()[0]}, '{(total + ' EUR').split()[1]}')" for order, (total, *_) in stories.items()))


def _upgrade(shop):
    shop.build = BUILD
    edit_config(shop, "[source btcpay]\n", f"[source btcpay]\n{UNCHECKED}")


def _standing(shop):
    rows = shop.sql("SELECT id, state, (SELECT coalesce(sum(amount), 0) FROM paidonce.ledger WHERE payment_id = o.id) FROM orders o")
    return {order: f"{state} {Decimal(net).normalize():f}" for order, state, net in (row.split("|") for row in rows.splitlines())}


def test_first_releases_mistakes_are_listed_and_then_corrected(shop):
    stories = _stories()
    shop.build = first_release()
    _place(shop, stories)
    for step in (slice(1), slice(1, None)):  # with the fulfilments in between
        for _, events, _, _ in stories.values():
            for event in events[step]:
                shop.send(event)
        shop.poll()
    _upgrade(shop)
    shop.cli("migrate")
    shop.restart_workers()
    entries, fulfilled = shop.sql("TABLE paidonce.ledger ORDER BY id"), shop.sql(FULFILMENTS).split()

    listed = shop.cli("reprocess", "--recheck", expect=1)
    same({line.split()[1].rstrip(":") for line in listed.splitlines() if " -> " in line},
         stories.keys() - {"plain", "disagreed", "cancelled", "invoice"}, listed)
    assert "polar isk: paid 150000 ISK, returned 50000 ISK, too much for order isk -> paid 1500.00 ISK, returned 500.00 ISK, for order isk\n" in listed
    same(_standing(shop), {order: story[2] for order, story in stories.items()}, "after only looking")
    same(shop.count("actions"), 0, "actions")

    shop.cli("reprocess", "--recheck", "--apply", "--reason", "upgrade")
    same(_standing(shop), {order: story[3] for order, story in stories.items()}, "after correcting")
    assert shop.sql("TABLE paidonce.ledger ORDER BY id").startswith(entries), "an old entry has changed"
    same(shop.sql("SELECT payment_id, reason FROM paidonce.attention ORDER BY 1").split(),
         ["cancelled|payment_reversed", "captures|payment_reversed", "cheap|conflict",
          "disagreed|conflict", "pos|review", "seller|review", "undone|review"], "open items")
    shop.poll()
    same(sorted(job["order_id"] for job in shop.jobs() if job["topic"] == "order.paid"), sorted(fulfilled + ["coupon", "fraction"]), "fulfilments")
    shop.cli("audit")

    entries = shop.count("ledger")
    same(shop.cli("reprocess", "--recheck", "--apply"), "Corrected: 0; could not be checked: 0.\n", "a second time")
    for _, events, _, _ in stories.values():
        for event in events:
            shop.send(event)
    same(shop.count("ledger"), entries, "entries after that, and after every event has come again")


def test_todays_bookings_need_no_correction(shop):
    stories = _stories()
    _place(shop, stories)
    for _, events, _, _ in stories.values():
        for event in events[::-1]:
            shop.send(event)
    before = shop.sql(ROWS)
    same(shop.cli("reprocess", "--recheck", "--apply"), "Corrected: 0; could not be checked: 0.\n", "findings")
    same(shop.sql(ROWS), before, "rows")
    shop.cli("audit")


def test_what_a_person_recorded_stays(shop):
    shop.open("stripe").order("o1")
    shop.cli(*"record stripe paid --payment pi_1 --order o1 --amount 10 --currency EUR --reason seen".split())
    shop.send(session("pi_1", "o1", 900))
    shop.cli(*"record stripe refund --payment pi_1 --id r --amount 2 --currency EUR --reason seen".split())
    same((shop.cli("reprocess", "stripe", "--recheck", "--apply"), shop.net()), ("Corrected: 0; could not be checked: 0.\n", 8), "result")


def test_named_event_of_a_batch_is_the_only_one_booked(shop):
    """The other's id starts with its own."""
    rules, usual = shop.dir / "own.ini", "[provider]\nformat = 1\nextends = gocardless\n"
    rules.write_text(usual + "[rule confirmed]\ntype = payments:confirmed\nfact = none\n")
    shop.open(extra=source("gocardless").replace("= gocardless", "= own.ini"))
    shop.order("o1")
    shop.order("o10")
    batch = gocardless(*({**gocardless_item("confirmed", f"PM{n}", f"o{n}"), "id": f"EV{n}"} for n in (1, 10)))
    same(shop.send(batch), "ignored", "the batch")
    rules.write_text(usual)
    shop.cli("reprocess", "gocardless", "EV1", "--recheck", "--apply")
    same(shop.sql(FULFILMENTS), "o1", "what is fulfilled")


def test_payment_with_neither_amount_nor_order_is_listed_too(shop):
    rules, usual = shop.dir / "own.ini", "[provider]\nformat = 1\nextends = gocardless\n"
    rules.write_text(usual + "[rule confirmed]\ntype = payments:confirmed\nfact = none\n")
    shop.open(extra=source("gocardless").replace("= gocardless", "= own.ini"))
    same(shop.send(gocardless(gocardless_item("confirmed", "PM1", None))), "ignored", "the event")
    rules.write_text(usual)
    assert "paid an unknown amount" in shop.cli("reprocess", "--recheck", expect=(0, 1))
    assert "Corrected: 1;" in shop.cli("reprocess", "--recheck", "--apply")


def test_payment_without_all_its_bodies_is_left_alone(shop):
    shop.open("stripe").order("o1")
    for event in (session("pi_1", "o1"), refund("pi_1", "a", 300)):
        shop.send(event)
    shop.sql("UPDATE paidonce.event_log SET body = NULL WHERE event_type = 'checkout.session.completed'")
    said = shop.cli("reprocess", "--recheck", "--apply")
    assert "stripe pi_1: not checked: event " in said and "has lost its body" in said, said
    same(shop.net(), 7, "net")
    assert "--apply goes with --recheck" in shop.cli("reprocess", "stripe", "--apply", "--reason", "x", expect=2)
    assert "name the SOURCE" in shop.cli("reprocess", "--reason", "x", expect=2)


def test_what_a_person_made_good_is_not_made_good_again(shop):
    shop.build = first_release()
    _place(shop, {"again": ("10",), "coupon": ("10",)})
    for event in (adyen(adyen_item("AUTHORISATION", "again", 1000, "again")), session("coupon", "coupon", 800, amount_subtotal=1000),
                  *(adyen_about("again", code, own, 1000) for code, own in (("CAPTURE", "a"), ("CAPTURE_FAILED", "a"), ("CAPTURE", "b")))):
        shop.send(event)
    shop.cli(*"record adyen paid --payment again-2 --order again --amount 10 --currency EUR --reason recaptured".split())
    shop.cli("resolve", shop.sql("SELECT id FROM paidonce.attention WHERE payment_id = 'coupon'"), "--reason", "shipped by hand")
    _upgrade(shop)
    shop.cli("migrate")
    told = shop.cli("reprocess", "--recheck", "--apply", "--reason", "upgrade")
    same((told.count("a person has dealt with it"), shop.net(), shop.sql(FULFILMENTS)), (2, 18, "again"), told)
