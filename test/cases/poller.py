"""The poller: overlapping runs, leases, retries, sequence and modes."""
import json
import os
import random
import signal
import time

from rig import BUILD, ORDERS_TABLE, ended, same, wait_until
from scenes import attempts, expire_leases, gate, make_due, pay, with_script
from senders import charge, qvard, refund, session


def gated(shop, then="exit 0"):
    """A script that logs its job, and then waits until the file `go` exists."""
    return f'printf "%s\\0" "$(cat)" >> {shop.dir}/jobs; {gate(shop)}; {then}'


def test_overlapping_runs_share_the_work(shop):
    pay(shop.open("qvard"), 200)
    for poller in [shop.spawn(BUILD / "paidonce-outbox") for _ in range(3)]:
        ended(poller)
    same(sorted(job["order_id"] for job in shop.jobs()), sorted(f"o{n}" for n in range(1, 201)), "jobs")
    same(shop.count("outbox", "state = 'done'"), 200, "done")


def test_one_bad_job_blocks_no_other(shop):
    script = shop.script("picky", "! grep -q '\"o1\"'")
    pay(shop.open("qvard", handler=f"[handler picky]\ntopics = order.paid\nexec = {script}"), 30)
    shop.poll()
    same(shop.count("outbox", "state = 'done'"), 29, "done")
    same(shop.sql("SELECT state, attempts FROM paidonce.outbox WHERE order_id = 'o1'"), "pending|1", "the bad job")


def test_job_is_retried_for_three_days_and_then_waits_for_a_person(shop):
    pay(with_script(shop, f"test -e {shop.dir}/mended"), 1)
    waits = []
    while shop.poll() or shop.count("outbox", "state = 'pending'"):
        waits.append(float(shop.sql("SELECT extract(epoch FROM run_at - max(finished_at)) FROM paidonce.outbox, paidonce.attempts GROUP BY run_at")))
        make_due(shop)
    assert len(waits) == 23 and waits[0] < 7 and max(waits) < 7.3 * 3600 and 2.5 < sum(waits) / 86400 < 3.5, waits
    assert len({round(wait) for wait in waits[-8:]}) > 1, "no jitter"
    job, = map(json.loads, shop.cli("jobs", "--state", "dead", "--json").splitlines())
    same(shop.sql("SELECT reason, order_id, remedy FROM paidonce.attention"), f"dead_job|o1|paidonce retry {job['id']}", "attention")
    shop.cli("retry", job["id"])
    shop.poll()
    same((shop.sql("SELECT state, attempts FROM paidonce.outbox"), shop.count("attention"), shop.count("actions")), ("pending|25", 0, 1), "afresh")
    (shop.dir / "mended").touch()
    shop.cli("retry", job["id"])
    shop.poll()
    assert "is done" in shop.cli("retry", job["id"], expect=1) and "no such job" in shop.cli("retry", "job_x", expect=1)
    assert "No job" in shop.cli("jobs", "--state", "dead") and "o1" in shop.cli("jobs", "--order", "o1", "--topic", "order.paid")
    assert "pending" in shop.cli("jobs", "--state", "late", expect=2)


def test_job_that_kills_its_poller_ends_up_dead(shop):
    pay(with_script(shop, "grep -q '\"o1\"' && kill -9 $PPID; true", "[outbox]\nmax_attempts = 3"), 5)
    for status in (1, 1, 1, 0):
        shop.poll(expect=status)
        expire_leases(shop)
    same(shop.sql("SELECT state, count(*), max(attempts) FROM paidonce.outbox GROUP BY 1 ORDER BY 1").split(), ["dead|1|3", "done|4|1"], "jobs")
    same((shop.count("attempts", "outcome = 'lost'"), shop.cli("retry", "--dead")), (3, "Jobs due again: 1\n"), "lost attempts")


def test_poller_that_lost_its_lease_cannot_finish(shop):
    pay(with_script(shop, f'[ "$PAIDONCE_ATTEMPT" = 1 ] || exit 7; {gated(shop)}'), 1)
    stalled = shop.spawn(BUILD / "paidonce-outbox")
    wait_until(shop.jobs, "the first attempt")
    os.killpg(stalled.pid, signal.SIGSTOP)
    expire_leases(shop)
    shop.poll()
    (shop.dir / "go").touch()
    os.killpg(stalled.pid, signal.SIGCONT)
    ended(stalled)
    same((attempts(shop), shop.count("outbox", "state = 'done'")), (["lost|its poller died or stalled", "failed|exit 7"], 0), "attempts")
    assert "lease is lost" in shop.log()


def test_killed_pollers_lose_nothing_and_double_no_sql_effect(shop):
    script = shop.script("h", f'sleep 0.05; printf "%s\\0" "$(cat)" >> {shop.dir}/jobs; sleep 0.05')
    shop.open("stripe", handler=f"[handler a]\ntopics = order.paid\nsql = public.ship\n[handler b]\ntopics = payment.refunded\nexec = {script}",
              table=ORDERS_TABLE + """; CREATE TABLE parcels (order_id text);
        CREATE FUNCTION ship(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO parcels VALUES (job->>'order_id'); SELECT pg_sleep(0.02) $$;
        INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 100) n""")
    shop.send_together([session(f"pi_{n}", f"o{n}") for n in range(1, 101)])
    shop.send_together([refund(f"pi_{n}", "a", 100) for n in range(1, 101)])
    dice = random.Random(4)
    for _ in range(12):
        before, pollers = shop.count("attempts"), [shop.spawn(BUILD / "paidonce-outbox", "--follow") for _ in range(2)]
        wait_until(lambda: shop.count("attempts") > before or not shop.count("outbox", "state = 'pending'"), "work")
        time.sleep(dice.uniform(0, 0.1))
        for poller in pollers:
            os.killpg(poller.pid, signal.SIGKILL)
        expire_leases(shop)
    wait_until(lambda: expire_leases(shop) or shop.poll() or shop.count("outbox", "state = 'done'") == 200, "every job", 60)
    same(shop.sql("SELECT count(*), count(DISTINCT order_id) FROM parcels"), "100|100", "parcels")
    same({f"{job['order_id']}|{job['id']}" for job in shop.jobs()},
         set(shop.sql("SELECT order_id, id FROM paidonce.outbox WHERE topic = 'payment.refunded'").split()), "ids")
    assert shop.count("attempts", "outcome = 'lost'") > 0, "no kill landed within a job"


def test_one_orders_jobs_run_in_sequence_and_other_orders_beside_them(shop):
    shop.open("stripe", handler=f"[handler h]\ntopics = order.paid, payment.refunded\nexec = {shop.script('h', gated(shop))}\n[outbox]\nconcurrency = 6")
    for n in range(3):
        shop.order(f"o{n}")
        shop.send(session(f"pi_{n}", f"o{n}"))
        shop.send(refund(f"pi_{n}", "a", 100))
    poller = shop.spawn(BUILD / "paidonce-outbox")
    wait_until(lambda: len(shop.jobs()) >= 3, "three at once")
    time.sleep(0.4)
    same([job["topic"] for job in shop.jobs()], ["order.paid"] * 3, "running")
    (shop.dir / "go").touch()
    ended(poller)
    for n in range(3):
        same([job["topic"] for job in shop.jobs() if job["order_id"] == f"o{n}"], ["order.paid", "payment.refunded"], "sequence")


def test_concurrency_caps_the_jobs_at_once(shop):
    pay(with_script(shop, gated(shop), "[outbox]\nconcurrency = 2"), 5)
    shop.spawn(BUILD / "paidonce-outbox")
    wait_until(lambda: len(shop.jobs()) >= 2, "two at once")
    time.sleep(0.4)
    same(len(shop.jobs()), 2, "running")
    (shop.dir / "go").touch()
    wait_until(lambda: shop.count("outbox", "state = 'done'") == 5, "the rest")


def test_refund_during_a_failing_attempt_cancels_the_job(shop):
    shop.open("stripe", handler=f"[handler h]\ntopics = order.paid\nexec = {shop.script('h', gated(shop, 'exit 1'))}").order("o1")
    shop.send(session("pi_1", "o1"))
    poller = shop.spawn(BUILD / "paidonce-outbox")
    wait_until(shop.jobs, "the attempt")
    shop.send(charge("pi_1", kind="refunded", refunded=1000))
    (shop.dir / "go").touch()
    ended(poller)
    same(shop.sql("SELECT state FROM paidonce.outbox WHERE topic = 'order.paid'"), "cancelled", "the fulfilment")
    shop.cli("audit")


def test_unhandled_job_holds_up_none_and_runs_once_it_has_a_handler(shop):
    shop.open("stripe")
    whole = shop.config.read_text()
    shop.config.write_text(whole.replace("order.paid, ", ""))
    shop.spawn(BUILD / "paidonce-outbox", "--follow")
    shop.order("o1")
    shop.send(session("pi_1", "o1"))
    shop.send(refund("pi_1", "a", 100))
    wait_until(lambda: shop.sql("SELECT state FROM paidonce.outbox ORDER BY seq").split() == ["unhandled", "done"], "the refund's job")
    shop.config.write_text(whole + "nonsense\n")
    wait_until(lambda: "keeping the last good" in shop.log(), "the complaint")
    shop.config.write_text(whole)
    wait_until(lambda: len(shop.jobs()) == 2, "the fulfilment")


def test_follow_survives_a_restart_and_finishes_its_job_on_sigterm(shop):
    with_script(shop, gated(shop)).order("o1")
    poller = shop.spawn(BUILD / "paidonce-outbox", "--follow")
    wait_until(lambda: shop.count("heartbeats"), "the poller")
    with shop.postgres.stopped():
        same(shop.status(qvard("o1")), 503, "status")
        time.sleep(1.5)
    wait_until(shop.jobs, "the spooled payment's job")
    poller.terminate()
    time.sleep(0.3)
    (shop.dir / "go").touch()
    same((poller.wait(20), attempts(shop)), (0, ["done|exit 0"]), "the end")


def test_time_budget_ends_a_pass_and_a_follow(shop):
    pay(with_script(shop, "sleep 0.7", "[outbox]\nconcurrency = 1"), 20)
    shop.run("paidonce-outbox", "--for", "1s", expect=0)
    shop.run("paidonce-outbox", "--follow", "--for", "1s", expect=0)
    assert 0 < shop.count("outbox", "state = 'done'") == shop.count("attempts") < 10
    shop.run("paidonce-outbox", "--for", "14", expect=2)
