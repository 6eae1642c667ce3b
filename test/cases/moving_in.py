"""Watching beside a shop's old handler, importing its past, and adding a handler late."""
import re

from rig import ORDERS_SECTION, same
from scenes import edit_config, pay, reasons, reconcile, recorder, seen
from senders import dispute, intent, refund, session
from woocommerce import flagged


def _states(shop):
    return shop.sql("SELECT state FROM orders ORDER BY id").split()


def test_what_was_paid_while_watching_is_never_fulfilled(shop):
    shop.open("stripe", orders=ORDERS_SECTION + "watch_only = yes\n", handler=recorder(shop, "all", "order.*, payment.*"))
    for order, state in (("a-missed", "pending"), ("b-agreed", "shipped"), ("c-short", "paid"), ("d-refunded", "paid")):
        shop.order(order, state=state)
    for event in (session("a", "a-missed"), session("b", "b-agreed"), session("c", "c-short", 50), session("d", "d-refunded"), refund("d", "1", 1000),
                  session("e", "e-late"), intent("f", "f-part", 400), dispute("b", "created", "needs_response")):
        shop.send(event)
    shop.poll()
    same((_states(shop), shop.count("outbox"), shop.net()), (["pending", "shipped", "paid", "paid"], 0, 34.5), "while watching")
    same(sorted(flagged(shop)), ["a-missed", "c-short", "d-refunded", "dispute", "e-late", "f-part"], "disagreements")
    assert "only watches" in shop.cli("check")
    shop.cli("audit")

    edit_config(shop, "watch_only = yes\n", "")
    shop.cli("migrate")
    shop.order("e-late")
    shop.order("f-part")
    shop.poll()
    same([shop.send(event) for event in (intent("a", "a-missed"), intent("a2", "a-missed"), intent("f2", "f-part", 600), refund("b", "1", 1000))],
         ["no_change", "already_paid", "applied", "applied"], "decisions afterwards")
    shop.poll()
    same(sorted(seen(shop, "all", "topic", "order_id")), [("order.paid", "f-part"), ("order.refunded", "b-agreed"), ("payment.refunded", "b-agreed")], "jobs")
    same(_states(shop), ["pending", "refunded", "paid", "paid", "pending", "paid"], "states")
    shop.cli("audit")


def test_history_is_booked_quietly_and_its_later_refunds_are_not(shop):
    shop.open("stripe", handler=recorder(shop, "all", "*"))
    for n, state in enumerate(("shipped", "paid", "pending", "cancelled", "paid")):
        shop.order(f"o{n}", state=state)
    rows = [(0, 10, 0, "o0"), (1, 10, 10, "o1"), (2, 10, 4, "o2"), (3, 10, 0, "o3"), (4, 5, 0, "o4"), (5, 10, 0, "o0"), (6, 10, 0, "absent"), (7, 10, 0, "")]
    export = "id,status,amount,amount refunded,currency,order\n"
    export += "".join(f"pi_{n},paid,{amount}.00,{back}.00,eur,{order}\n" for n, amount, back, order in rows)
    reconcile(shop, export, "--apply", "--history", "--skip-orders", source="stripe", expect=0)
    shop.order("absent")
    shop.send(intent("pi_7"))
    shop.poll()
    same((shop.net(), shop.count("outbox"), reasons(shop), _states(shop)),
         (61, 0, [], ["pending", "shipped", "paid", "pending", "cancelled", "paid"]), "after the import")
    shop.cli("audit")
    shop.send(refund("pi_3", "a", 100))
    shop.poll()
    same(seen(shop, "all", "topic", "order_id"), [("payment.refunded", "o3")], "a later refund")


def test_backlog_is_warned_of_before_a_late_handler_ships_it(shop):
    pay(shop.open("qvard", handler="# none"), 3)
    shop.poll()
    shop.config.write_text(shop.config.read_text() + recorder(shop, "ship", "order.paid"))
    told = shop.cli("check")
    assert "3 order.paid jobs" in told, told
    shop.cli(*re.search("paidonce (cancel .*)", told)[1].split())
    shop.poll()
    assert seen(shop, "ship") == [] and "backlog" not in shop.cli("check")


def test_order_that_an_import_left_unpaid_is_named_and_can_be_attached(shop):
    shop.open("stripe")
    for order in ("whole", "parts"):
        shop.order(order)
    shop.send(intent("pi_live", "parts", 400))
    reconcile(shop, "id,status,amount,currency,order\npi_1,paid,10.00,eur,whole\npi_2,paid,6.00,eur,parts\n",
              "--apply", "--history", "--skip-orders", source="stripe", expect=1)
    assert re.search("2 orders .* still unpaid in the shop", shop.cli("check")) and reasons(shop) == ["amount_mismatch"]
    for payment, order in (("pi_1", "whole"), ("pi_live", "parts")):
        shop.cli("attach", "stripe", payment, order, "--reason", "nobody has shipped it")
    same((_states(shop), shop.count("outbox"), reasons(shop)), (["paid", "paid"], 2, []), "afterwards")
    shop.cli("audit")


def test_poller_tells_of_a_backlog_and_of_a_mapping_that_is_not_installed(shop):
    pay(shop.open("qvard", handler="# none"), 3)
    same(shop.run("paidonce-outbox").stderr, b"", "an ordinary pass")
    shop.sql("UPDATE paidonce.outbox_runs SET run_at = now() - interval '30 days'")
    shop.config.write_text(shop.config.read_text().replace("[orders]", "[orders]\nwatch_only = yes") + recorder(shop, "ship", "order.paid"))
    told = shop.run("paidonce-outbox", expect=0).stderr
    assert b"a new handler now gets 3 order.paid jobs" in told and b"[orders] has changed" in told, told
