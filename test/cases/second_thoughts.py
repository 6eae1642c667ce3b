"""Payments that are taken back, and orders that the shop has changed meanwhile."""
from itertools import permutations

from gateways import adyen, adyen_item, gocardless, gocardless_item, source
from rig import ORDERS_SECTION, same
from scenes import reconcile
from senders import charge, qvard, refund, session


def reversal_and_refund_are_the_same_money(shop):
    shop.open(extra=source("adyen"))
    for n, steps in enumerate(permutations(range(3))):
        shop.order(f"o{n}")
        story = [adyen_item("AUTHORISATION", f"p{n}", 1000, f"o{n}"), adyen_item("REFUND", f"r{n}", 400, original=f"p{n}"),
                 adyen_item("CANCEL_OR_REFUND", f"c{n}", 1000, original=f"p{n}")]
        for step in steps:
            shop.send(adyen(story[step]))
        same((shop.net(), shop.state(f"o{n}")), (0, "refunded"), f"after {steps}")
    reconcile(shop, "id,status,amount,currency\n" + "".join(f"p{n},refunded,10.00,EUR\n" for n in range(6)), "--apply", source="adyen", expect=0)
    shop.send(adyen(adyen_item("REFUND_FAILED", "r0", 400, original="p0")))
    same(shop.net(), 0, "in the end")
    shop.cli("audit")


def file_does_not_decide_whether_a_failure_came_first(shop):
    shop.open(extra=source("gocardless")).order("o1")
    shop.send(gocardless(gocardless_item("failed", "p1", "o1", day=3)))
    assert "state_differs p1" in reconcile(shop, "id,status,order,created at\np1,confirmed,o1,2020-01-01\n", "--apply", source="gocardless")
    shop.cli(*"record gocardless paid --payment p1 --order o1 --amount 10 --currency EUR --reason collected".split())
    same((shop.state("o1"), shop.net()), ("paid", 10), "once a person has said so")


def payment_that_is_collected_again_asks_a_person(shop):
    shop.open(extra=source("gocardless")).order("o1")
    for day, action in enumerate(("confirmed", "failed", "confirmed"), 1):
        shop.send(gocardless(gocardless_item(action, "p1", "o1", day=day)))
    same(shop.sql("SELECT reason FROM paidonce.attention ORDER BY id").split(), ["payment_reversed", "conflict"], "items")


def batch_that_repeats_an_ignored_event_keeps_its_own_body(shop):
    shop.open(extra=source("gocardless"))
    ignored = gocardless_item("resubmission_requested", "p1")
    second = gocardless(ignored, {**gocardless_item("confirmed", "p2"), "links": {}})
    shop.send(gocardless(ignored))
    shop.send(second)
    same(shop.sql("SELECT convert_from(body, 'UTF8') FROM paidonce.events WHERE decision = 'unreadable'"), second.body.decode(), "its body")


def refund_stops_the_job_of_an_order_that_was_removed(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.sql("DELETE FROM orders")
    shop.send(charge("pi_1", kind="refunded", refunded=1000))
    same(shop.sql("SELECT state FROM paidonce.outbox WHERE topic = 'order.paid'"), "cancelled", "the job")
    shop.cli("audit")


def failed_refund_leaves_a_shipped_order_shipped(shop):
    shop.open("stripe", orders=ORDERS_SECTION.replace("refunded = refunded", "payable = *")).order("o1")
    shop.send(session("pi_1", "o1"))
    shop.sql("UPDATE orders SET state = 'shipped'")
    shop.send(refund("pi_1", "a", 1000))
    shop.send(refund("pi_1", "a", 1000, "failed", "failed"))
    same(shop.state("o1"), "shipped", "the order")


def order_that_cannot_be_read_holds_up_no_other_match(shop):
    shop.open("qvard", table="CREATE TABLE orders (id text PRIMARY KEY, state text, total text, currency text)").send_together([qvard("o1"), qvard("o2")])
    shop.order("o1", "''")
    shop.order("o2")
    shop.poll()
    assert "numeric" in shop.sql("SELECT cause FROM paidonce.attention WHERE reason = 'order_refused'")
    same((shop.state("o1"), shop.state("o2")), ("pending", "paid"), "the orders")


def record_refuses_a_slip(shop):
    shop.open("qvard", serve=False).order("o1", "19.99")
    for slip in ("--amount 1999 --currency EUR", "--amount 19.99 --currency EUO", "--amount 19.99 --currency EUR --at 2999-01-01"):
        assert "nothing was recorded" in shop.cli(*f"record manual paid --payment b --order o1 --reason transfer {slip}".split(), expect=1)
    same(shop.count("ledger"), 0, "entries")
