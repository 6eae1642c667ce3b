"""From each earlier release to this one: its database, its spool and its running programs.

STORIES=5000 SEED=7 pytest-3 test/cases/upgrade.py -k half_told   runs the seeded case long, or differently.
"""
import itertools
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from export_steps import SQUARE, book, square_refund_row
from gateways import square, square_refund
from release import first_release, second_release
from rig import BUILD, ENV, ORDERS_TABLE, same, tool, wait_until
from scenes import edit_config, expire_leases, gate, holding, new_role, reasons, recorder, refunded_by_month, requests, seen, spooled
from senders import charged, dispute, inbound, intent, qvard, refund, session, stripe, top_up
from story_makers import MAKERS, Paypal, Row
from story_model import PRICE
from story_telling import (ALL_TOPICS, SEED, STORIES, Order, differing, endings, in_rounds, job_faults, ledger_faults, natural,
                           open_shop, order_faults, require_none, run_jobs, shuffled, tell, tellings)
from views import public_rows, require_same_rows, view_columns

PARCELS = f"""{ORDERS_TABLE}; CREATE TABLE parcels (order_id text);
    CREATE FUNCTION ship(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO parcels VALUES (job->>'order_id'); SELECT pg_sleep(0.002) $$"""
# What the first release could read and tell. test/cases/recheck.py covers the payments that it misread.
FIRST_MAKERS = [maker for maker in MAKERS if maker is not Paypal]
FIRST_TOPICS = "order.paid, payment.refunded, payment.disputed"
# The second release reworded items of attention, and lets a fulfilment that is still to run name the payment that stands.
FIRST_COLUMNS = {"attention": "id, reason, source, scope, payment_id, order_id, event_id", "outbox": "id, topic, order_id, state, attempts, created_at, run_at"}


@pytest.fixture(autouse=True, params=[first_release, second_release])
def old(request, shop):
    """The folder of the release that the shop begins with."""
    shop.build = request.param()
    return shop.build


def _migrate(shop):
    shop.build = BUILD
    shop.cli("migrate")


def _fill(shop):
    """Jobs in every state, orders in every standing, and a request in the spool."""
    picky = """case $(tail -zn 1 "${0%.sh}") in *'"dead"'* | *'"failing"'*) test -e "${0%/*}/go" ;; esac"""
    shop.open("stripe", "qvard", "prepaid", handler=recorder(shop, "h", "order.paid, payment.refunded, account.low", picky),
              extra="[accounts]\nlow_balance = 15 USD\n[outbox]\nconcurrency = 1\nmax_attempts = 2")
    for order in "dead done shipped failing short stopped twice pending spooled".split():
        shop.order(order)
    for events in ([qvard("dead")], [qvard("done"), session("shipped", "shipped"), refund("shipped", "a", 100), top_up("acme"), inbound("acme", "m1")]):
        for event in events:
            shop.send(event)
        shop.sql(f"UPDATE paidonce.{'jobs' if shop.build == first_release() else 'outbox_runs'} SET run_at = now() - interval '1 s'")
        shop.poll()
    for event in (qvard("failing"), session("short", "short", 900), refund("shipped", "b", 900), dispute("shipped", "created", "needs_response")):
        shop.send(event)
    shop.poll()
    for event in (session("stopped", "stopped"), refund("stopped", "a", 1000), session("one", "twice"), session("two", "twice"), qvard("pending"),
                  session("late", "late"), intent("stray"), stripe("customer.created", {}), charged("acme", "m2"), qvard("done")):
        shop.send(event)
    spooled(shop, qvard("spooled"))
    same(set(shop.sql("SELECT state FROM paidonce.outbox").split()), {"pending", "done", "dead", "cancelled", "unhandled"}, "states before")


def test_stored_rows_and_jobs_carry_over(shop):
    _fill(shop)
    reader = new_role(shop, "reader")
    shop.sql(f"CREATE VIEW own_jobs AS TABLE paidonce.outbox; GRANT USAGE ON SCHEMA paidonce TO {reader}; GRANT SELECT ON paidonce.outbox TO {reader}")
    columns = view_columns(shop)
    before, ran = public_rows(shop, columns), len(seen(shop, "h"))
    owed = shop.sql("SELECT id FROM paidonce.outbox WHERE state IN ('pending', 'dead')").split()
    _migrate(shop)
    shop.restart_workers()
    require_same_rows(before, public_rows(shop, columns))
    same({view for view, rows in before.items() if not rows} - {"fees", "payouts", "subscriptions"}, set(), "empty views")
    same(shop.sql("SELECT count(*) FROM own_jobs"), shop.sql("SELECT count(*) FROM paidonce.outbox", role=reader), "a shop's own view and grant")
    shop.cli("audit")

    (shop.dir / "go").touch()
    shop.cli("retry", "--dead")
    shop.cli("retry", shop.sql("SELECT id FROM paidonce.outbox WHERE order_id = 'failing'"))
    shop.sql("UPDATE orders SET state = 'pending' WHERE id = 'done'")
    shop.send(session("second", "done"))
    shop.poll()
    same(sorted(job["id"] for job in seen(shop, "h")[ran:] if job["order_id"] != "spooled"), sorted(owed), "jobs that ran")
    same((requests(shop), shop.state("spooled"), shop.state("done")), ([], "paid", "pending"), "the spool, and a fulfilled order")

    for event in (refund("stopped", "a", 1000, "failed", "failed"), session("again", "shipped")):
        shop.send(event)
    shop.order("late")
    shop.poll()
    same(shop.sql("SELECT state FROM orders WHERE id IN ('stopped', 'shipped', 'late')").split(), ["paid"] * 3, "orders that go on")
    fulfilled = [job["order_id"] for job in seen(shop, "h") if job["topic"] == "order.paid"]
    same(([fulfilled.count(order) for order in ("stopped", "shipped", "late")], reasons(shop).count("paid_again")), ([1, 1, 1], 1), "their fulfilments")
    shop.cli("audit")


def test_upgraded_schema_is_a_fresh_one(shop):
    def dump():
        text = subprocess.check_output([tool("pg_dump"), "-sn", "paidonce", shop.postgres.url(shop.database)], env=ENV, encoding="utf-8")
        return [line for line in text.splitlines() if not line.startswith("\\")]
    shop.open("qvard", serve=False)
    _migrate(shop)
    upgraded = dump()
    shop.sql("DROP SCHEMA paidonce CASCADE")
    shop.cli("migrate")
    same(sorted(set(upgraded) ^ set(dump()))[:9], [], "lines that differ")


def _half_told_faults(payment, before, after, news, is_first):
    """A payment that hears nothing new stays as the old release left it, right or wrong.
    An export's row, or its order's arrival, may or may not be new to it."""
    faults = ledger_faults(payment, after) + (_first_release_job_faults if is_first else _second_release_job_faults)(payment, before, after)
    changes = differing(months_since_the_upgrade=(after.months, before.months), jobs_since_the_upgrade=(after.job_ids(), before.job_ids()))
    if payment.provider == "qvard" or any(not isinstance(step, (Row, Order)) for step in news):  # Qvard's is booked when its order comes
        return faults
    return faults if news and changes else changes


def _second_release_job_faults(payment, before, after):
    """That release took no false job back, and told of a refund's failure even if it had not told of the refund. Such jobs stay."""
    return job_faults(payment, after, mistold=before.refunds_told() - before.refunded)


def _first_release_job_faults(payment, before, after):
    """That release had no jobs for a failed refund, a chargeback or a won dispute, and they are not made up for."""
    failed = sum(refund.cents for refund in payment.refunds if refund.undone_by)
    told_before = sum(job["cents"] for job in before.of_topic("payment.refunded"))
    faults = differing(disputes=(len(after.of_topic("payment.disputed")), payment.disputes))
    for topic, kind in (("payment.charged_back", "chargeback"), ("payment.dispute_won", "chargeback_reversed")):
        faults += differing(**{kind: (len(after.of_topic(topic)), payment.dispute_jobs()[topic] - (kind in before.kinds))})
    if not 0 <= after.refunds_told() - payment.refunded() <= min(failed, told_before):
        faults.append(f"refunds told: got {after.refunds_told()}, want {payment.refunded()}")
    return faults


@pytest.mark.slow
def test_half_told_stories_end_as_if_nothing_had_come_between(shop, old):
    is_first = old == first_release()
    kinds = {"makers": FIRST_MAKERS, "features": frozenset()} if is_first else {}
    stories, step_lists = tellings(STORIES // 3, [natural, shuffled], **kinds)
    dice = random.Random(SEED)
    cuts = [dice.randint(2, len(steps)) if len(steps) > 1 else 1 for steps in step_lists]
    early = in_rounds([steps[:cut] for steps, cut in zip(step_lists, cuts)], 2)
    # The next export overlaps the last, since the old release kept nothing of a row that only knew a better date.
    late = [step for steps, cut in zip(step_lists, cuts) for n, step in enumerate(steps) if n >= cut or (isinstance(step, Row) and steps[cut:])]

    open_shop(shop, *((FIRST_MAKERS, FIRST_TOPICS) if is_first else ()))
    tell(shop, early[0])
    run_jobs(shop)
    tell(shop, early[1])  # whose jobs are still to run
    booked = shop.sql("SELECT DISTINCT order_id FROM paidonce.ledger WHERE order_id IS NOT NULL ORDER BY 1").split()
    for order in dice.sample(booked, len(booked) // 3):
        shop.cli("erase", "--order", order, "--reason", "the buyer asked")
    assert shop.count("events", "body IS NULL AND via = 'webhook'"), "nothing was erased"
    columns = view_columns(shop) | (FIRST_COLUMNS if is_first else {})
    before, at_cut = public_rows(shop, columns), endings(shop)

    if is_first:
        edit_config(shop, FIRST_TOPICS, ALL_TOPICS)
    _migrate(shop)
    shop.restart_workers()
    require_same_rows(before, public_rows(shop, columns))
    shop.cli("audit")
    tell(shop, late)
    run_jobs(shop)

    heard = {id(step) for steps in early for step in steps if not isinstance(step, Row)}
    new, at_end = {id(step) for step in late} - heard, endings(shop)
    faults = []
    for story in stories:
        late_order = [step for step in late if step == Order(story.order)]
        for payment in story.payments:
            news = late_order + [report for _, report in payment.reports if id(report) in new]
            faults += [(story, f"{payment.id}: {fault}")
                       for fault in _half_told_faults(payment, at_cut[payment.id], at_end[payment.id], news, is_first)]
    # The first release did not add up part payments.
    judged = [story for story in stories if not is_first or sum(payment.price < PRICE for payment in story.payments) < 2]
    require_none([*faults, *order_faults(shop, judged)], [*early, late])
    same(shop.sql("SELECT job->>'id' FROM handled GROUP BY 1 HAVING count(*) > 1"), "", "jobs that ran twice")
    same({row["id"] for row in before["outbox"]} - set(shop.sql("SELECT id FROM paidonce.outbox").split()), set(), "jobs that are gone")
    shop.cli("audit")


@pytest.mark.parametrize("old", [second_release], indirect=True)
def test_recheck_books_a_refund_that_was_taken_for_one_of_months_before(shop, old):
    open_shop(shop)
    for payment in ("row_first", "hook_first", "row_again"):
        shop.send(square(payment))
    shop.send(square_refund("hook_first", "R1", "03-10"))
    book(shop, "square", SQUARE + square_refund_row("row_first", "03-10") + square_refund_row("row_again", "03-10"))
    book(shop, "square", SQUARE + square_refund_row("hook_first", "05-20"))
    for payment in ("row_first", "row_again"):
        shop.send(square_refund(payment, f"R_{payment}", "05-20"))
    _migrate(shop)
    shop.restart_workers()
    shop.cli("audit")
    book(shop, "square", SQUARE + square_refund_row("row_again", "05-20"))
    same(refunded_by_month(shop, "row_again"), ["03|3", "05|3"], "after May's export")
    shop.cli("reprocess", "--recheck", "--apply")
    for payment in ("row_first", "hook_first", "row_again"):
        same(refunded_by_month(shop, payment), ["03|3", "05|3"], payment)
    shop.cli("audit")


def _booked(shop):
    return [shop.sql(f"TABLE {name} ORDER BY 1") for name in ("orders", "paidonce.events", "paidonce.ledger", "paidonce.outbox", "paidonce.attempts")]


@pytest.mark.parametrize("when", ["running", "started afresh"])
def test_old_responder_spools_for_the_new_programs(shop, old, when):
    shop.open("stripe", "qvard", serve=False)
    shop.start_pool(1)
    shop.start_lighttpd()
    for order in ("before", "plain", "refunded"):
        shop.order(order)
    shop.send(session("before", "before"))  # so that it is connected, and has prepared its statement
    _migrate(shop)
    if when == "started afresh":
        shop.build = old
        shop.restart_workers()
        shop.build = BUILD
    booked = _booked(shop)
    events = [qvard("plain"), session("pi", "refunded"), refund("pi", "a", 1000), refund("before", "a", 300)]
    same(([shop.status(event) for event in events], len(requests(shop))), ([503] * 4, 4), "answers, and spooled requests")
    same((shop.request("health", method="GET")[0], _booked(shop)), (503, booked), "its health, and what is booked")

    shop.poll()
    same((requests(shop), shop.state("plain"), shop.state("refunded"), shop.net()), ([], "paid", "refunded", 17), "after a new poller's pass")
    shop.restart_workers()
    same([shop.send(event) for event in events], ["duplicate"] * 4, "the provider's retries")
    shop.cli("audit")


@pytest.mark.parametrize("when", ["running", "started afresh"])
def test_old_poller_leaves_the_spool_to_the_new_one(shop, old, when):
    shop.open("qvard")
    for order in ("before", "due", "spooled"):
        shop.order(order)
    shop.send(qvard("before"))
    if when == "running":
        poller = shop.spawn(old / "paidonce-outbox", "--follow")
        wait_until(lambda: shop.count("outbox", "state = 'done'"), "the old poller")
    else:
        shop.poll()
    _migrate(shop)
    same(shop.status(qvard("spooled")), 503, "the old responder's answer")
    shop.restart_workers()
    shop.send(qvard("due"))
    shop.send(qvard("late"))
    shop.order("late")

    if when == "running":  # it may still run a job, as the new one would
        poller.terminate()
        assert poller.wait(20) in (0, 1), "the old poller crashed"
        shop.processes.remove(poller)
        expire_leases(shop)
    else:
        booked = _booked(shop)
        done = subprocess.run([old / "paidonce-outbox"], env=shop.env, capture_output=True, timeout=50)
        assert done.returncode == 1 and done.stderr, done
        same((_booked(shop), len(shop.jobs())), (booked, 1), "what is booked and run")
    same((len(requests(shop)), shop.state("spooled")), (1, "pending"), "the spool")

    shop.poll()
    shop.poll()
    same((requests(shop), sorted(order for order, _ in {(job["order_id"], job["id"]) for job in shop.jobs()})),
         ([], ["before", "due", "late", "spooled"]), "after the new poller")
    shop.cli("audit")


def test_job_that_an_old_poller_is_running_is_not_lost(shop, old):
    """If it can no longer record the end, the job runs again under the same id, as after any crash."""
    shop.open("qvard", handler=recorder(shop, "h", "order.paid", gate(shop))).order("o1")
    shop.send(qvard("o1"))
    poller = shop.spawn(old / "paidonce-outbox")
    wait_until(lambda: seen(shop, "h"), "the job")
    _migrate(shop)
    (shop.dir / "go").touch()
    assert poller.wait(50) in (0, 1), "the old poller crashed"
    expire_leases(shop)
    shop.poll()
    same(shop.sql("SELECT id, state FROM paidonce.outbox"), "{}|done".format(*{job["id"] for job in seen(shop, "h")}), "the job")
    same(len(set(seen(shop, "h", "id"))), 1, "ids that the handler got")
    shop.cli("audit")


def test_traffic_through_the_upgrade_is_booked_and_shipped_once(shop, old):
    shop.open("qvard", handler="[handler h]\ntopics = order.paid\nsql = public.ship\ntimeout = 1s", table=PARCELS)
    shop.sql("INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 20000) n")
    numbers, statuses, stop = itertools.count(1), [], threading.Event()

    def send():
        while not stop.wait(0.02):
            statuses.append(shop.status(qvard(f"o{next(numbers)}")))

    def more_traffic(status):
        wanted = statuses.count(status) + 30
        wait_until(lambda: statuses.count(status) > wanted, f"answers of {status}", 60)

    poller = shop.spawn(old / "paidonce-outbox", "--follow")
    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send) for _ in range(3)]
        try:
            more_traffic(200)
            with holding(shop, "SELECT FROM paidonce.outbox"):  # a shop's own long query
                migrating = pool.submit(_migrate, shop)
                wait_until(lambda: shop.sql("SELECT 1 FROM pg_stat_activity WHERE query LIKE 'BEGIN%' AND wait_event IN ('PgSleep', 'relation')") or
                           migrating.done(), "the upgrade")
            migrating.result()
            more_traffic(503)
            shop.restart_workers()
            more_traffic(200)
        finally:
            stop.set()
        for sender in senders:
            sender.result()
    poller.terminate()
    assert poller.wait(20) in (0, 1), "the old poller crashed"
    same(set(statuses), {200, 503}, "answers")
    expire_leases(shop)
    shop.spawn(BUILD / "paidonce-outbox", "--follow")
    wait_until(lambda: shop.count("outbox", "state = 'done'") == len(statuses), "every job", 60)
    same((shop.sql("SELECT count(*), count(DISTINCT order_id) FROM parcels"), requests(shop)), (f"{len(statuses)}|{len(statuses)}", []), "parcels")
    shop.cli("audit")


def test_order_rests_on_the_payment_that_stands(shop):
    shop.open("stripe")
    for order in ("o", "other"):
        shop.order(order)
    for event in (intent("first", "o"), intent("second", "o"), refund("first", "a", 1000)):
        shop.send(event)
    _migrate(shop)
    assert "one payment counts once" in shop.cli("attach", "stripe", "second", "other", "--reason", "x", expect=1)
    same(shop.sql("SELECT payment_id FROM paidonce.outbox WHERE topic = 'order.paid'"), "second", "the job that is still to run")
    shop.cli("audit")


def test_role_that_may_only_read_the_views_still_can(shop):
    _fill(shop)
    role, views = new_role(shop, "reader"), view_columns(shop)
    shop.sql(f"GRANT USAGE ON SCHEMA paidonce TO {role}; GRANT SELECT ON {', '.join('paidonce.' + view for view in views)} TO {role}")
    _migrate(shop)
    for view in views:
        same(sorted(shop.sql(f"TABLE paidonce.{view}", role=role).splitlines()), sorted(shop.sql(f"TABLE paidonce.{view}").splitlines()), view)
