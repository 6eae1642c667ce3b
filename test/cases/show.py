"""One order's, payment's or account's story."""
import json

from rig import ORDERS_SECTION, same
from senders import dispute, prepaid, qvard, refund, session


def lines(shop, *args):
    return [(line["kind"], line["what"]) for line in json.loads(shop.cli("show", *args, "--json"))["timeline"]]


def test_order_payment_and_event_lead_to_the_same_story(shop):
    shop.open("stripe").order("o1")
    paid = session("pi_1", "o1")
    for sent in (paid, paid, session("pi_2", "o2")):
        shop.send(sent)
    shop.poll()
    assert "in all: paid\n" in shop.cli("show", "o1")
    shop.send(refund("pi_1", "a", 250))
    story = [("delivery", "applied"), ("ledger", "payment"), ("job", "done"), ("delivery", "duplicate"), ("attempt", "done"),
             ("delivery", "applied"), ("ledger", "refund"), ("job", "pending")]
    same([lines(shop, key) for key in ("o1", "pi_1", paid.id)], [story] * 3, "timelines")
    assert shop.cli("show", "o1").startswith("order o1: paid, 10.00 EUR\n  payment pi_1 from stripe: paid, 10.00 EUR, 2.50 refunded")
    shop.send(dispute("pi_1", "funds_withdrawn", "lost", 750))
    assert "2.50 refunded, 7.50 charged back" in shop.cli("show", "o1")
    assert "paidonce attach" in shop.cli("show", "o2")
    shop.order("o3")
    shop.send(session("pi_3", "o3", 400))
    assert ", 6.00 EUR missing" in shop.cli("show", "o3")
    shop.send(refund("pi_3", "a", 400))
    assert "in all: refunded\n" in shop.cli("show", "o3")


def test_times_are_in_utc_whatever_the_zone_of_the_database(shop):
    shop.open("stripe", serve=False)
    same(shop.sql("SET timezone = 'UTC+3'; SELECT paidonce.utc(to_timestamp(1790000000))"), "2026-09-21T14:13:20Z", "the time")


def test_order_without_a_payment_and_odd_ids(shop):
    shop.open("qvard", table="CREATE TABLE orders (id int PRIMARY KEY, state text, total numeric, currency text)", orders=ORDERS_SECTION).order("7")
    assert "No delivery" in shop.cli("show", "7") and "no order" in shop.cli("show", "8", expect=1)
    shop.send_together([qvard("007"), qvard("\033[2J")])
    assert "ledger payment" in shop.cli("show", "07") and "\033" not in shop.cli("show", "\033[2J")


def test_account_is_shown_a_page_at_a_time(shop):
    shop.open("prepaid").send_together([prepaid("message.charged", "acme", message_id=f"m{n}", amount="1") for n in range(70)])
    first = json.loads(shop.cli("show", "acme", "--json"))
    pages = lines(shop, "acme") + lines(shop, "acme", "--before", first["earlier"][0]["before"])
    same((first["balances"][0]["balance"], pages.count(("ledger", "debit"))), ("-70", 70), "balance and debits")
    same(lines(shop, "m1"), [("delivery", "applied"), ("ledger", "debit"), ("message", "queued")], "one message")
