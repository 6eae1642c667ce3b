"""From the first release to this one: its database, its spool and its running programs."""
import itertools
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from release import first_release
from rig import BUILD, ENV, ORDERS_TABLE, same, tool, wait_until
from scenes import gate, holding, new_role, reasons, recorder, requests, seen, spooled
from senders import charged, dispute, inbound, intent, qvard, refund, session, stripe, top_up

VIEWS = "deliveries events ledger outbox attempts accounts messages attention".split()
PARCELS = f"""{ORDERS_TABLE}; CREATE TABLE parcels (order_id text);
    CREATE FUNCTION ship(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO parcels VALUES (job->>'order_id'); SELECT pg_sleep(0.002) $$"""


def _open_old(shop, *providers, **options):
    shop.build = first_release()
    return shop.open(*providers, **options)


def _migrate(shop):
    shop.build = BUILD
    shop.cli("migrate")


def _fill(shop):
    """Jobs in every state, orders in every standing, and a request in the spool."""
    picky = """case $(tail -zn 1 "${0%.sh}") in *'"dead"'* | *'"failing"'*) test -e "${0%/*}/go" ;; esac"""
    _open_old(shop, "stripe", "qvard", "prepaid", handler=recorder(shop, "h", "order.paid, payment.refunded, account.low", picky),
              extra="[accounts]\nlow_balance = 15 USD\n[outbox]\nconcurrency = 1\nmax_attempts = 2")
    for order in "dead done shipped failing short stopped twice pending spooled".split():
        shop.order(order)
    for events in ([qvard("dead")], [qvard("done"), session("shipped", "shipped"), refund("shipped", "a", 100), top_up("acme"), inbound("acme", "m1")]):
        for event in events:
            shop.send(event)
        shop.sql("UPDATE paidonce.jobs SET run_at = now() - interval '1 s'")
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
    columns = {view: shop.sql(f"SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'paidonce.{view}'::regclass")
               for view in VIEWS}

    def views():
        return {view: sorted(shop.sql(f"SELECT ({names}) FROM paidonce.{view}").splitlines()) for view, names in columns.items()}

    before, ran = views(), len(seen(shop, "h"))
    owed = shop.sql("SELECT id FROM paidonce.outbox WHERE state IN ('pending', 'dead')").split()
    _migrate(shop)
    for view, rows in views().items():
        assert rows, f"{view} is empty"
        same(rows, before[view], view)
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
    _open_old(shop, "qvard", serve=False)
    _migrate(shop)
    upgraded = dump()
    shop.sql("DROP SCHEMA paidonce CASCADE")
    shop.cli("migrate")
    same(sorted(set(upgraded) ^ set(dump()))[:9], [], "lines that differ")


def test_old_poller_finishes_the_job_that_it_has(shop):
    _open_old(shop, "qvard", handler=recorder(shop, "h", "order.paid", gate(shop), "[outbox]\nconcurrency = 1")).order("o1")
    shop.order("o2")
    shop.send(qvard("o1"))
    old = shop.spawn(shop.build / "paidonce-outbox", "--follow")
    wait_until(lambda: seen(shop, "h"), "the job")
    _migrate(shop)
    shop.send(qvard("o2"))
    (shop.dir / "go").touch()
    wait_until(lambda: shop.count("outbox", "state = 'done'"), "its end")
    shop.poll()
    done = subprocess.run([first_release() / "paidonce-outbox"], env=shop.env, capture_output=True)
    same((seen(shop, "h", "order_id"), old.poll(), done.returncode, done.stderr), ([("o1",), ("o2",)], None, 0, b""), "jobs, and old pollers")


def test_traffic_and_old_pollers_go_on_through_the_upgrade(shop):
    _open_old(shop, "qvard", handler="[handler h]\ntopics = order.paid\nsql = public.ship\ntimeout = 1s", table=PARCELS)
    shop.sql("INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 50000) n")
    numbers, statuses, stop = itertools.count(1), [], threading.Event()

    def send():
        while not stop.is_set():
            statuses.append(shop.status(qvard(f"o{next(numbers)}")))

    def more_traffic():
        wanted = statuses.count(200) + 150
        wait_until(lambda: statuses.count(200) > wanted, "traffic", 60)

    shop.spawn(shop.build / "paidonce-outbox", "--follow")
    with ThreadPoolExecutor(5) as pool:
        senders = [pool.submit(send) for _ in range(4)]
        try:
            more_traffic()
            with holding(shop, "SELECT FROM paidonce.outbox"):  # which the upgrade must wait for, and the traffic need not
                migrating = pool.submit(_migrate, shop)
                wait_until(lambda: shop.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE 'BEGIN%'"), "the upgrade", 30)
                more_traffic()
                same(set(statuses), {200}, "answers while the upgrade waits")
            migrating.result()
            shop.spawn(BUILD / "paidonce-outbox", "--follow")
            more_traffic()
        finally:
            stop.set()
        for sender in senders:
            sender.result()
    assert statuses.count(503) <= 8 and set(statuses) <= {200, 503}, "more were refused than were under way"
    wait_until(lambda: time.sleep(0.2) or shop.count("outbox", "state = 'done'") == len(statuses), "every job", 60)
    same(shop.sql("SELECT count(*), count(DISTINCT order_id) FROM parcels"), f"{len(statuses)}|{len(statuses)}", "parcels")
    shop.cli("audit")


def test_order_rests_on_the_payment_that_stands(shop):
    _open_old(shop, "stripe")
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
    role = new_role(shop, "reader")
    shop.sql(f"GRANT USAGE ON SCHEMA paidonce TO {role}; GRANT SELECT ON {', '.join('paidonce.' + view for view in VIEWS)} TO {role}")
    _migrate(shop)
    for view in VIEWS:
        assert shop.sql(f"TABLE paidonce.{view}", role=role), view
