"""An order's one job, as its money comes and goes; cancelling and purging."""
from rig import BUILD, same, wait_until
from scenes import gate, pay, reasons, recorder, seen
from senders import charge, inbound, intent, refund, session


def _fulfilled(shop):
    return [job["payment_id"] for job in shop.jobs() if job["topic"] == "order.paid"]


def test_refund_before_the_next_pass_stops_the_parcel(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.send(refund("pi_1", "a", 1000))
    shop.poll()
    same([job["topic"] for job in shop.jobs()], ["payment.refunded"], "jobs run")


def test_job_names_the_payment_that_stands(shop):
    shop.open("stripe")
    for order, sequence in (("o1", (0, 1, 2)), ("o2", (0, 2, 1)), ("o3", (1, 0, 2))):
        shop.order(order)
        events = [session(f"A_{order}", order), refund(f"A_{order}", "a", 1000), session(f"B_{order}", order, 1200)]
        for step in sequence:
            shop.send(events[step])
    shop.poll()
    same(sorted((job["payment_id"], job["amount"]) for job in shop.jobs() if job["topic"] == "order.paid"),
         [(f"B_o{n}", "12.00") for n in (1, 2, 3)], "fulfilments")
    same(reasons(shop), ["overpaid"] * 3, "items")


def test_paying_again_after_fulfilment_and_refund_asks_a_person(shop):
    shop.open("stripe").order("o1")
    for event in (session("A", "o1"), refund("A", "a", 1000), session("B", "o1")):
        shop.send(event)
        shop.poll()
    same((_fulfilled(shop), shop.sql("SELECT reason, payment_id FROM paidonce.attention"), shop.state("o1")), (["A"], "paid_again|B", "paid"), "outcome")
    same(shop.sql("SELECT payment_id FROM paidonce.outbox WHERE topic = 'order.paid'"), "A", "what was fulfilled")
    shop.send(refund("B", "a", 1000))
    same((reasons(shop), shop.state("o1")), ([], "refunded"), "once that is refunded too")
    shop.cli("audit")


def test_refund_stops_only_the_handlers_that_have_not_run(shop):
    shop.open("stripe", handler=recorder(shop, "ship", "order.paid", f"test -e {shop.dir}/go") + recorder(shop, "mail", "order.paid")).order("o1")
    shop.send(session("A", "o1"))
    shop.poll()
    shop.send(refund("A", "a", 1000))
    (shop.dir / "go").touch()
    shop.poll()
    same((len(seen(shop, "ship")), shop.count("outbox", "state = 'cancelled'")), (1, 1), "while refunded")
    shop.send(refund("A", "a", 1000, "failed", "failed"))
    shop.poll()
    same((len(seen(shop, "ship")), len(seen(shop, "mail")), reasons(shop)), (2, 1, []), "once the refund has failed")


def test_refund_stops_the_job_of_an_order_that_was_removed(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.sql("DELETE FROM orders")
    shop.send(charge("pi_1", kind="refunded", refunded=1000))
    same(shop.sql("SELECT state FROM paidonce.outbox WHERE topic = 'order.paid'"), "cancelled", "the job")
    shop.cli("audit")


def test_refunds_job_keeps_the_order_that_was_never_found(shop):
    shop.open("stripe").send(intent("pi_1", "absent"))
    shop.send(refund("pi_1", "a", 100))
    shop.poll()
    same(([job["order_id"] for job in shop.jobs()], shop.sql("SELECT order_id FROM paidonce.outbox")), (["absent"], "absent"), "the job")


def test_cancelled_job_stays_cancelled(shop):
    shop.open("stripe").order("o1")
    shop.send(session("A", "o1"))
    job = shop.sql("SELECT id FROM paidonce.outbox")
    assert "--reason" in shop.cli("cancel", job, expect=2) and "--before" in shop.cli("cancel", "--topic", "order.paid", "--reason", "x", expect=2)
    assert "no such job" in shop.cli("cancel", "job_x", "--reason", "x", expect=1)
    same([shop.cli("cancel", job, "--reason", "shipped by hand") for _ in range(2)], ["Jobs cancelled: 1\n", "Jobs cancelled: 0\n"], "answers")
    shop.send(refund("A", "a", 1000))
    shop.send(refund("A", "a", 1000, "failed", "failed"))
    shop.poll()
    same((_fulfilled(shop), shop.state("o1"), shop.count("actions")), ([], "paid", 1), "afterwards")
    assert "action cancel" in shop.cli("show", "o1")
    shop.cli("audit")


def test_cancel_takes_a_backlog_and_leaves_what_runs(shop):
    shop.open("stripe", handler=recorder(shop, "h", "order.paid, payment.refunded", gate(shop), "concurrency = 1"))
    for n in range(3):
        shop.order(f"o{n}")
        shop.send(session(f"pi_{n}", f"o{n}"))
        shop.send(refund(f"pi_{n}", "a", 100))
    poller = shop.spawn(BUILD / "paidonce-outbox")
    wait_until(lambda: seen(shop, "h"), "the first job")
    assert "is running" in shop.cli("cancel", seen(shop, "h")[0]["id"], "--reason", "x", expect=1)
    same([shop.cli("cancel", "--topic", "order.*", "--before", day, "--reason", "x") for day in ("2020-01-01", "2100-01-01")],
         ["Jobs cancelled: 0\n", "Jobs cancelled: 2\n"], "answers")
    (shop.dir / "go").touch()
    same(poller.wait(30), 0, "the poller")
    same(sorted(seen(shop, "h", "topic")), [("order.paid",)] + [("payment.refunded",)] * 3, "jobs that ran")


def test_purged_order_is_never_fulfilled_again(shop):
    shop.open("stripe", "prepaid", extra="[retention]\njobs = 1s")
    events = [session("A", "shipped"), session("C", "stopped"), refund("C", "a", 1000), inbound("acme", "m1")]
    for order in ("shipped", "stopped"):
        shop.order(order)
    for event in events:
        shop.send(event)
    wait_until(lambda: shop.poll() or shop.sql("SELECT order_id, state FROM paidonce.outbox") == "stopped|cancelled", "the purge")
    assert shop.count("attempts") == 0 and "fulfilment purged" in shop.cli("show", "shipped")
    shop.sql("UPDATE orders SET state = 'pending' WHERE id = 'shipped'")
    shop.send_together(events)
    for event in (refund("A", "a", 1000), session("B", "shipped"), refund("C", "a", 1000, "failed", "failed")):
        shop.send(event)
    shop.poll()
    same((_fulfilled(shop), reasons(shop)), (["A", "C"], ["overdrawn", "paid_again"]), "afterwards")
    shop.cli("audit")


def test_purge_spares_a_job_until_every_handler_has_ended(shop):
    pay(shop.open("qvard", handler=recorder(shop, "ship", "order.paid") + recorder(shop, "mail", "order.paid", "exit 1"), extra="[retention]\njobs = 1d"), 1)
    shop.poll()
    shop.sql("UPDATE paidonce.outbox_runs SET ended_at = ended_at - interval '2 days'; UPDATE paidonce.marks SET rewound_at = '2020-01-01'")
    shop.poll()
    same((shop.count("outbox", "state = 'pending'"), shop.count("attempts", "handler = 'ship'")), (1, 1), "rows")


def test_job_that_a_refund_stopped_can_be_cancelled_for_good(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.send(refund("pi_1", "a", 1000))
    shop.cli("cancel", shop.sql("SELECT id FROM paidonce.outbox WHERE topic = 'order.paid'"), "--reason", "fraud")
    shop.send(refund("pi_1", "a", 1000, "failed", "failed"))
    shop.poll()
    same((_fulfilled(shop), shop.state("o1")), ([], "paid"), "once the refund has failed")
