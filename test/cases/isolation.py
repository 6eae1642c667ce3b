"""One bad order, handler or body holds up nothing else."""
import itertools
import re
import resource
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gateways import adyen, adyen_item, gocardless, gocardless_item, source
from rig import BUILD, ORDERS_SECTION, ORDERS_TABLE, RELEASE_BUILD, same, wait_until
from scenes import gate, holding, reasons, reconcile, recorder, requests, seen, spooled
from senders import qvard, refund, session

MIB = 1024 * 1024
DEFERRED = "CONSTRAINT TRIGGER rule AFTER UPDATE ON orders DEFERRABLE INITIALLY DEFERRED"


def _orders(shop, *ids):
    shop.sql(f"INSERT INTO orders SELECT unnest('{{{','.join(ids)}}}'::text[]), 'pending', 10, 'EUR'")
    return ids


def _paid(shop):
    return shop.sql("SELECT id FROM orders WHERE state = 'paid' ORDER BY 1").split()


def _on_update(shop, statement, trigger="TRIGGER rule BEFORE UPDATE ON orders"):
    shop.sql(f"CREATE OR REPLACE FUNCTION rule() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN NEW; END $$;"
             f"CREATE {trigger} FOR EACH ROW EXECUTE FUNCTION rule()")


def _serve(shop, size):
    shop.start_pool(size)
    shop.start_lighttpd()


def _memory(process, figure):
    return int(re.search(rf"{figure}:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


def test_refused_order_is_kept_and_shown_whatever_is_raised(shop):
    states = "P0001 P0004 08001 23505 25006 26000 40001 40P01 42501 53100 55P03 57014 57P01 PO001 PO003".split()
    shop.open("qvard", extra=source("gocardless"))
    for way, trigger in (("batch", "TRIGGER rule BEFORE UPDATE ON orders"), ("spool", DEFERRED), ("file", DEFERRED)):
        ids = _orders(shop, *(f"{way}-{state}" for state in states), f"{way}-sound")
        _on_update(shop, "IF NEW.id !~ 'sound' THEN RAISE 'out of stock' USING ERRCODE = right(NEW.id, 5); END IF", trigger)
        if way == "batch":
            shop.send(gocardless(*(gocardless_item("confirmed", order, order) for order in ids)))
        elif way == "spool":
            same([shop.status(qvard(order)) for order in ids], [503] * len(states) + [200], "answers")
        else:
            reconcile(shop, "id,status\n" + "".join(f"{order},completed\n" for order in ids), "--apply", "--skip-orders")
        shop.run("paidonce-outbox", expect=0)
        same(([order for order in _paid(shop) if way in order], requests(shop)), ([ids[-1]], []), f"paid by {way}, and left in the spool")
        same(shop.count("attention", "reason = 'order_refused' AND cause LIKE '%out of stock%'"), len(states), "items")
        assert "out of stock" in shop.cli("status")
        shop.cli("audit")
        shop.sql("DROP TRIGGER rule ON orders")
        shop.poll()
        same((reasons(shop), [job["order_id"] for job in shop.jobs()].count(ids[0])), ([], 1), "once the cause is gone")
    same((len(_paid(shop)), shop.net()), (48, 480), "in the end")


def test_refund_stops_the_fulfilment_although_the_order_refuses(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.sql("ALTER TABLE orders ADD CONSTRAINT stubborn CHECK (state <> 'refunded')")
    same(shop.status(refund("pi_1", "a", 1000)), 503, "status")
    shop.sql("UPDATE paidonce.outbox_runs SET run_at = now() + interval '1 h'")
    shop.poll()
    same((shop.net(), shop.state("o1"), reasons(shop), shop.count("outbox", "state = 'cancelled'")), (0, "paid", ["order_refused"], 1), "meanwhile")
    shop.sql("ALTER TABLE orders DROP CONSTRAINT stubborn")
    shop.poll()
    same((shop.state("o1"), reasons(shop)), ("refunded", []), "afterwards")
    shop.cli("audit")


def test_locked_row_delays_only_itself(shop):
    held = _orders(shop.open("qvard", extra=source("gocardless")), *(f"held{n}" for n in range(20)))
    _orders(shop, "a", "b")
    spooled(shop, *map(qvard, (*held[:10], "a")))
    with holding(shop, "SELECT FROM orders WHERE id LIKE 'held%' FOR UPDATE"):
        shop.send(gocardless(*(gocardless_item("confirmed", order, order) for order in (*held[10:], "b"))))
        shop.run("paidonce-outbox", expect=0)
        same((_paid(shop), reasons(shop)), (["a", "b"], ["order_refused"] * 20), "while they are locked")
    shop.poll()
    same((len(_paid(shop)), reasons(shop)), (22, []), "afterwards")


def test_slow_trigger_is_cancelled_and_leaves_no_backend(shop):
    _orders(shop.open("qvard", serve=False), "sound", *(f"slow{n}" for n in range(4)))
    _on_update(shop, "IF NEW.id <> 'sound' THEN PERFORM pg_sleep(600); END IF", DEFERRED)
    _serve(shop, 1)
    same([shop.status(qvard(order)) for order in ("slow0", "slow1", "sound", "slow2", "slow3")], [503, 503, 200, 503, 503], "answers")
    sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    wait_until(lambda: shop.sql(f"SELECT count(*) {sleepers}") == "1", "only the first backend to be left")
    shop.sql(f"SELECT pg_terminate_backend(pid) {sleepers}")
    shop.spawn(BUILD / "paidonce-outbox", "--follow")
    wait_until(lambda: shop.count("attention", "reason = 'order_refused'") >= 2, "the spool to get past a slow order", 30)
    shop.sql(f"SELECT pg_terminate_backend(pid) {sleepers}")


def test_answers_are_200_again_once_a_stall_has_ended(shop):
    shop.open("qvard", serve=False).sql("INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 5000) n")
    _on_update(shop, "PERFORM pg_sleep(0.04)")
    _serve(shop, 2)
    answers, numbers, stop = [], itertools.count(1), threading.Event()

    def send():
        while not stop.is_set():
            answers.append(shop.status(qvard(f"o{next(numbers)}")))

    with ThreadPoolExecutor(8) as pool:
        senders = [pool.submit(send) for _ in range(8)]
        try:
            wait_until(lambda: len(answers) > 8, "the first answers")
            with holding(shop, "LOCK orders"):
                wait_until(lambda: answers.count(503) >= 14, "the hurry", 30)
            ended = len(answers)
            wait_until(lambda: len(answers) > ended + 60, "later answers", 30)
        finally:
            stop.set()
        for sender in senders:
            sender.result()
    assert answers[ended:].count(503) <= 10, answers[ended:]


def test_hanging_handlers_starve_neither_jobs_nor_upkeep(shop):
    shop.open("stripe", extra="[outbox]\nconcurrency = 2", handler=recorder(shop, "hang", "payment.refunded", gate(shop)) +
              recorder(shop, "page", "alert", gate(shop)) + recorder(shop, "ship", "order.paid"))
    shop.send_together([event for n in range(4) for event in (session(f"pi_{n}", f"o{n}"), refund(f"pi_{n}", "a", 100))])
    shop.spawn(BUILD / "paidonce-outbox", "--follow")
    wait_until(lambda: len(seen(shop, "hang")) == 2 and seen(shop, "page"), "every worker and the alert to hang")
    _orders(shop, "o0", "spooled")
    with holding(shop, "LOCK orders"):
        same(shop.status(session("pi_9", "spooled")), 503, "status")
    wait_until(lambda: len(seen(shop, "ship")) == 2, "the waiting and the spooled payment to be fulfilled", 40)


def test_one_orders_queue_costs_no_more_than_its_length(shop):
    shop.open("stripe", handler="[handler h]\ntopics = payment.refunded\nsql = public.note", serve=False, table=ORDERS_TABLE + """;
        CREATE TABLE notes (place serial, item integer);
        CREATE FUNCTION note(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO notes (item) VALUES ((job->>'n')::integer) $$""")
    shop.sql("""INSERT INTO paidonce.payments (payment_id, scope, source, state) VALUES ('p', 's', 's', 'pending');
                SELECT paidonce.job_emit('payment.refunded', 's', 'p', n::text, 'o1', NULL, jsonb_build_object('n', n)) FROM generate_series(1, 1500) n""")
    shop.poll()
    same(shop.sql("SELECT count(*) FROM notes WHERE item = place"), "1500", "jobs that ran in their place")
    _few_runs_were_read(shop, 1500)


def _few_runs_were_read(shop, jobs):
    wait_until(lambda: shop.sql(f"SELECT n_tup_upd >= {jobs} FROM pg_stat_user_tables WHERE relname = 'outbox_runs'") == "t", "the statistics")
    rows_read = int(shop.sql("SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'outbox_runs'"))
    assert rows_read < 60 * jobs, f"{rows_read} rows were read"


def test_backlog_is_read_once_though_the_statistics_are_of_an_idle_queue(shop):
    shop.open("stripe", handler="[handler h]\ntopics = order.paid\nsql = public.note", serve=False,
              table=ORDERS_TABLE + "; CREATE FUNCTION note(jsonb) RETURNS void LANGUAGE sql AS ''")
    for first in (1, 5001):
        shop.sql(f"SELECT paidonce.job_emit('order.paid', '', n::text, '', n::text, NULL) FROM generate_series({first}, {first + 4999}) n")
        shop.poll()
        shop.sql("ANALYZE paidonce.outbox_runs" * (first == 1))
    _few_runs_were_read(shop, 10000)


def test_repeated_batch_sends_its_body_once(shop):
    shop.open(extra=source("gocardless"), serve=False)
    relay = shop.postgres.relay()
    shop.config.write_text(shop.config.read_text().replace(shop.postgres.url(shop.database), f"postgresql://shop@127.0.0.1:{relay.port}/{shop.database}"))
    _serve(shop, 1)
    items = [gocardless_item("resubmission_requested", f"p{n}") for n in range(101)]
    shop.send(gocardless(*items[:100]))
    before, grown = relay.bytes_sent, gocardless(*items)
    shop.send(grown)
    assert relay.bytes_sent - before < 5 * len(grown.body), f"{relay.bytes_sent - before} bytes for a body of {len(grown.body)}"
    same(shop.sql(f"SELECT length(body) FROM paidonce.events WHERE event_id = '{items[100]['id']}'"), str(len(grown.body)), "the new event's body")
    relay.close()


def test_unsigned_body_takes_bounded_memory(shop):
    shop.build = RELEASE_BUILD  # the sanitizers have memory of their own
    _serve(shop.open(extra=source("adyen"), serve=False), 1)
    for piece in (b"{}", b"[]", b"1", b'""', b"1.5", b'{"a":{"b":{}}}', b"[[[[1]]]]"):
        for size in (MIB // 16, MIB // 10, MIB // 4, MIB - 100):
            assert shop.request("adyen", b'{"notificationItems":[' + b",".join([piece] * (size // (len(piece) + 1))) + b"]}")[0] in (400, 413)
    assert _memory(shop.workers[0], "VmHWM") < 64 * MIB
    shop.send(adyen(*(adyen_item("REPORT_AVAILABLE", f"p{n}", 0) for n in range(300))))


def test_lack_of_memory_is_never_answered_200(shop):
    shop.build = RELEASE_BUILD
    _serve(shop.open("stripe", serve=False), 1)
    for spare in range(1, 9):
        large = session(f"pi_{spare}", *_orders(shop, f"o{spare}"), line_items=[{"n": n} for n in range(15000)])
        wait_until(lambda: shop.request("health", method="GET")[0] == 200, "the responder")
        resource.prlimit(shop.workers[0].pid, resource.RLIMIT_AS, (_memory(shop.workers[0], "VmSize") + spare * MIB,) * 2)
        assert shop.status(large) >= 500 or shop.state(f"o{spare}") == "paid", f"with {spare} MiB to spare"
        shop.workers[0].kill()
        assert shop.workers[0].wait() in (-signal.SIGKILL, -signal.SIGABRT)
        shop.workers[0] = shop.start_worker()
    assert len(_paid(shop)) < 8, "the memory never ran out"


def test_output_in_any_script_is_recorded_in_latin1(shop):
    shop.open("qvard", handler=recorder(shop, "ship", "order.paid", "echo '✓ да'"), serve=False)
    shop.postgres.sql("postgres", f"DROP DATABASE {shop.database}; CREATE DATABASE {shop.database} OWNER shop ENCODING LATIN1 TEMPLATE template0", role="admin")
    shop.sql(ORDERS_TABLE)
    shop.cli("migrate")
    _serve(shop, 1)
    shop.send(qvard(*_orders(shop, "o1")))
    shop.run("paidonce-outbox", expect=0)
    same(shop.sql("SELECT outcome, left(output, 4) FROM paidonce.attempts"), r"done|\342", "the attempt")


def test_many_distinct_faults_do_not_flood_the_log(shop):
    shop.open("qvard", serve=False)
    for n in range(150):
        (shop.dir / f"spool/qvard-{n:032}.request").write_text("damaged")
    told = shop.run("paidonce-outbox", "--follow", "--for", "3s", expect=0).stderr.decode().splitlines()
    same((len(told), len(set(told)), "not printed" in told[-1]), (101, 101, True), "lines")


def test_payments_can_be_swapped_at_the_same_time(shop):
    _orders(shop.open("stripe"), "a", "b")
    shop.sql("UPDATE orders SET state = 'cancelled'")
    shop.send_together([session("pa", "a"), session("pb", "b")])
    with ThreadPoolExecutor(2) as pool:
        with holding(shop, "SELECT FROM orders FOR UPDATE"):
            swaps = [pool.submit(shop.cli, "attach", "stripe", *pair, "--reason", "x", expect=1) for pair in (("pa", "b"), ("pb", "a"))]
            wait_until(lambda: any(swap.done() for swap in swaps) or shop.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "2", "both to wait")
        told = [swap.result() for swap in swaps]
    assert not any("deadlock" in text for text in told), told


def test_health_fails_while_the_database_is_read_only(shop):
    shop.open("qvard", serve=False).sql(f"ALTER DATABASE {shop.database} SET default_transaction_read_only = on")
    _serve(shop, 1)
    same((shop.status(qvard("o1")), shop.request("health", method="GET")[0]), (503, 503), "a delivery, and health")
    assert "FAIL writes: the database is read-only" in shop.cli("check", expect=1)


def test_health_fails_while_the_databases_disk_is_full(shop):
    shop.open("qvard", serve=False)
    disk = shop.dir / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=32m,mode=700,uid={shop.postgres.dir.stat().st_uid}", "disk", disk], capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system")
    try:
        shop.postgres.sql("postgres", f"CREATE TABLESPACE small LOCATION '{disk}'; ALTER DATABASE {shop.database} SET TABLESPACE small", role="admin")
        _serve(shop, 1)
        answers = [shop.request("health", method="GET")[0]]
        same(subprocess.run(["cp", "/dev/zero", disk / "filler"], capture_output=True).returncode, 1, "the status of filling the disk")
        answers += [shop.request("health", method="GET")[0], shop.status(qvard("o1"))]
        (disk / "filler").unlink()
        same([*answers, shop.request("health", method="GET")[0]], [200, 503, 503, 200], "health before and during, a delivery, and health after")
    finally:
        shop.postgres.sql("postgres", f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{shop.database}';"
                                      f"DROP DATABASE {shop.database}; DROP TABLESPACE IF EXISTS small", role="admin")
        subprocess.run(["umount", "-l", disk], check=True)


def test_trigger_that_skips_the_update_in_silence_is_a_refusal(shop):
    shop.open("qvard", table=ORDERS_TABLE + """; CREATE FUNCTION quiet() RETURNS trigger LANGUAGE plpgsql AS
        $$BEGIN IF NEW.id = 'null' THEN RETURN NULL; END IF; RETURN OLD; END$$;
        CREATE TRIGGER quiet BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION quiet()""")
    for order in ("null", "old"):
        shop.order(order)
        same(shop.status(qvard(order)), 503, order)
    shop.poll()
    same((reasons(shop), shop.count("outbox")), (["order_refused"] * 2, 0), "items, and jobs")
    shop.sql("DROP TRIGGER quiet ON orders")
    shop.poll()
    same((reasons(shop), shop.sql("SELECT DISTINCT state FROM orders"), shop.count("outbox")), ([], "paid", 2), "without the trigger")


def test_row_on_which_the_mapping_fails_keeps_no_other_waiting(shop):
    shop.open("qvard", table="CREATE TABLE orders (id text PRIMARY KEY, state text, total text, currency text, test text)",
              orders=ORDERS_SECTION + "where = NOT o.test::boolean\n")
    same([shop.send(qvard(order)) for order in ("bad test", "bad total", "good")], ["unknown_order"] * 3, "before their orders")
    shop.sql("""INSERT INTO orders VALUES ('bad test', 'pending', '10', 'EUR', 'maybe'), ('bad total', 'pending', '', 'EUR', 'no'),
                                          ('good', 'pending', '10', 'EUR', 'no')""")
    shop.poll()
    same((_paid(shop), reasons(shop), shop.count("attention", "cause LIKE '%numeric%'")), (["good"], ["order_refused"] * 2, 1), "afterwards")
