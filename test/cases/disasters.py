"""Restores, moves, neighbours, wrong clocks, and things that change under a running installation."""
import contextlib
import glob
import json
import os
import re
import subprocess
import textwrap
import time
from unittest import mock

import pytest

import rig
from peers import peer
from rig import BUILD, ORDERS_SECTION, ORDERS_TABLE, ROOT, same, tool
from scenes import edit_config, is_denied, new_role, reasons, reconcile, requests, spooled, with_script
from senders import SECRETS, enveloped, qvard, refund, session

NUMBERED = "CREATE TABLE orders (id serial PRIMARY KEY, state text DEFAULT 'pending', total numeric DEFAULT 10, currency text DEFAULT 'EUR')"


def _steps(heading):
    """The fenced blocks of a section of the page, each with its language."""
    section = (ROOT / "docs/restoring.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return [(language, textwrap.dedent(code)) for language, code in re.findall(r"```(\w+)\n(.*?) *```", section, re.S)]


def _follow(shop, steps, /, **databases):
    for language, code in steps:
        for name, database in databases.items():
            code = code.replace(f"postgresql:///{name}", f"'{shop.postgres.url(database)}'")
        if language == "sql":
            shop.sql(code)
        else:
            path = f"{BUILD}:{os.path.dirname(tool('psql'))}:{os.environ['PATH']}"
            subprocess.run(["sh", "-ec", code], cwd=shop.dir, env=shop.env | {"PATH": path}, check=True, capture_output=True)


def _dump(shop, *flags):
    return subprocess.run([tool("pg_dump"), *flags, shop.postgres.url(shop.database)], check=True, capture_output=True, text=True).stdout


def _move(shop):
    old, shop.database = shop.database, shop.postgres.new_database()
    edit_config(shop, f"/{old}?", f"/{shop.database}?")


def _conditions(shop):
    return [row["condition"] for row in json.loads(shop.run("paidonce", "status", "--json", expect=(0, 1)).stdout)["conditions"]]


def _health(shop):
    return shop.request("health", method="GET")[0]


def test_restoring_as_the_manual_says_ships_each_parcel_once(shop):
    events = []
    with peer(lambda call: (200, {"has_more": False, "data": [json.loads(e.body) for e in events[::-1] if "/events" in call.target]})) as api:
        shop.open(table=NUMBERED, extra=f"[source shop]\nprovider = stripe\nsecret = {SECRETS['stripe']}\napi_key = key\napi_url = {api.url}\n")

        def buy(order=None):
            order = order or shop.sql("INSERT INTO orders DEFAULT VALUES RETURNING id")
            events.append(enveloped(session(f"pi_{len(events)}", order), created=int(time.time())))
            events[-1].source = "shop"
            shop.send(events[-1])
            shop.poll()

        shop.sql("INSERT INTO orders DEFAULT VALUES")
        (shop.dir / "shop.sql").write_text(_dump(shop))
        buy("1")
        buy()
        _move(shop)
        _follow(shop, _steps("Restoring a backup"), shop=shop.database)
        same(shop.sql("SELECT reason, order_id FROM paidonce.attention"), "unknown_order|2", "items")
        shop.sql("INSERT INTO orders (id) VALUES (2)")
        shop.cli("attach", "shop", "pi_1", "2", "--reason", "lost in the restore")
        buy()
    same(sorted({job["id"]: job["payment_id"] for job in shop.jobs()}.values()), ["pi_0", "pi_1", "pi_2"], "what a handler with a list of ids ships")
    same((shop.net(), shop.sql("SELECT DISTINCT state FROM orders")), (30, "paid"), "the ledger and the orders")


def test_staging_copy_runs_no_job_of_production(shop):
    shop.open("qvard").order("o1")
    shop.send(qvard("o1"))
    live = shop.database
    _move(shop)
    _follow(shop, _steps("Making a staging copy"), shop=live, staging=shop.database)
    edit_config(shop, "[database]", "[database]\nmode = test")
    shop.cli("migrate")
    shop.poll()
    same((shop.state("o1"), shop.jobs(), shop.count("events")), ("paid", [], 0), "staging")


def test_moved_database_gets_its_privileges_and_its_spool(shop):
    shop.open("qvard").order("o1")
    dump, reader = _dump(shop, "--no-owner", "--no-acl"), new_role(shop, "reader")
    spooled(shop, qvard("o1"))
    _move(shop)
    shop.sql(f"{dump}; GRANT USAGE ON SCHEMA paidonce TO {reader}")
    assert "FAIL privileges" in shop.cli("check", expect=1) and "privileges_lost" in _conditions(shop) and _health(shop) == 503
    shop.poll()
    assert is_denied(shop, reader, "SELECT paidonce.payment_attach('a', 'b', 'c')") and is_denied(shop, reader, "SELECT paidonce.order_get('o1')")
    same((shop.state("o1"), _health(shop)), ("paid", 200), "afterwards")


@pytest.mark.parametrize("mode", ["live", "test"])
def test_neighbour_leaves_the_spool_alone(shop, mode):
    shop.open("qvard").order("o1")
    database, other = shop.postgres.new_database(shop.postgres.template()), shop.dir / "other.ini"
    shop.postgres.sql(database, f"{ORDERS_TABLE}; INSERT INTO orders VALUES ('o1', 'pending', 10, 'EUR')")
    other.write_text(shop.config.read_text().replace(f"/{shop.database}?", f"/{database}?").replace("[database]", f"[database]\nmode = {mode}"))
    shop.cli("migrate", "--config", other)
    spooled(shop, qvard("o1"))
    shop.run("paidonce-outbox", "--config", other)
    same((len(requests(shop)), shop.postgres.sql(database, "SELECT state FROM orders")), (1, "pending"), "after the neighbour's pass")
    (shop.dir / "poller.ini").write_text(shop.config.read_text())
    shop.run("paidonce-outbox", "--config", shop.dir / "poller.ini")
    same((requests(shop), shop.state("o1")), ([], "paid"), "after a pass under another file for the same database")


def test_renamed_source_keeps_its_spool_and_its_items(shop):
    shop.open("stripe").order("o1", "10.50")
    shop.order("o2")
    shop.send(session("pi_1", "o1"))
    spooled(shop, session("pi_2", "o2"))
    edit_config(shop, "[source stripe]", "[source cards]")
    shop.poll()
    assert shop.state("o2") == "paid" and "attach --reason WHY cards pi_1 o1" in shop.cli("attention")
    shop.cli("attach", "stripe", "pi_1", "o1", "--reason", "under its old name")
    same((shop.status(session("pi_3", "o3")), _conditions(shop)), (404, ["unknown_source"] * 2), "a webhook to the old URL")
    edit_config(shop, "[source cards]", "[alerts]\nwindow = 1s\n[source cards]")
    time.sleep(2.1)
    same(_conditions(shop), ["unknown_source"], "after a quiet window")


@pytest.mark.parametrize("summed_up", [False, True])
def test_scope_of_a_source_with_events_stays(shop, summed_up):
    shop.open("stripe", "qvard").order("o1")
    paid = session("pi_1", "o1")
    shop.send(paid)
    if summed_up:
        shop.sql("UPDATE paidonce.event_log SET received_at = received_at - interval '1 hour'")
        shop.poll()
    (shop.dir / "mine.ini").write_text("[provider]\nformat = 1\nname = mine\nextends = stripe\n")
    edit_config(shop, "provider = stripe", "provider = mine.ini")
    assert "write scope = stripe under [source stripe]" in shop.cli("migrate", expect=2) and "FAIL scope" in shop.cli("check", expect=1)
    same((shop.status(paid), shop.status(qvard("o2"))), (503, 200), "answers of that source and of another")
    shop.poll(expect=1)
    assert "scope_changed" in _conditions(shop)
    edit_config(shop, "provider = mine.ini", "provider = mine.ini\nscope = stripe")
    shop.poll()
    same((shop.net("scope <> 'qvard'"), requests(shop), "scope_changed" in _conditions(shop)), (10, [], False), "with the line added")


@pytest.mark.parametrize("change, named", [("ALTER id TYPE bigint", "id of public.orders has changed"), ("RENAME total TO sum", "no column total"),
                                           ("DROP paid_at", "no column paid_at"), ("RENAME TO sales", "public.orders is gone")])
def test_changed_orders_table_is_not_healthy(shop, change, named):
    shop.open("stripe", table=NUMBERED.replace("'EUR'", "'EUR', paid_at timestamptz, note text"), orders=ORDERS_SECTION + "set_paid = paid_at = now()")
    shop.sql("ALTER TABLE orders DROP note, ADD colour text")
    same(_health(shop), 200, "after changes that the mapping does not mind")
    shop.sql(f"ALTER TABLE orders {change}")
    found = shop.cli("check", expect=1)
    assert named in found and "paidonce migrate" in found and _health(shop) == 503 and "orders_changed" in _conditions(shop)
    if "bigint" in change:
        shop.cli("migrate")
        same(_health(shop), 200, "after migrate")


@pytest.mark.parametrize("provider, line", [("razorpay", "secret = x\napi_key = rzp_test_Example:only"), ("paypal", "secret = WEBHOOK_ID"),
                                            ("xendit", "secret = x\napi_key = xnd_development_example"), ("mollie", "api_key = test_example")])
def test_live_mode_refuses_a_test_key(shop, provider, line):
    shop.configure(f"[source s]\nprovider = {provider}\n{line}\n")
    refusal = shop.cli("migrate", "--print", expect=2)
    assert "test mode" in refusal and line.rpartition("= ")[2] not in refusal
    edit_config(shop, "[database]", "[database]\nmode = test")
    shop.cli("migrate", "--print")


@contextlib.contextmanager
def _clock_ahead(shop):
    """By three days, also if the whole run is under a FAKETIME of some seconds."""
    shop.postgres.stop()
    with mock.patch.dict(rig.ENV, LD_PRELOAD=glob.glob("/usr/lib/*/faketime/libfaketime.so.1")[0], FAKETIME=f"+{3 * 86400 + int(rig.ENV.get('FAKETIME', 0))}",
                         FAKETIME_DONT_FAKE_MONOTONIC="1"):
        shop.postgres.start()
    try:
        yield
    finally:
        shop.postgres.stop()
        shop.postgres.start()


def test_clock_that_was_ahead_hides_nothing_and_stalls_nothing(shop):
    with_script(shop, f"test -e {shop.dir}/mended", f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}")
    for n in range(1, 5):
        shop.order(f"o{n}")
    with _clock_ahead(shop):
        shop.send_together([qvard("o1"), qvard("o2")])
        shop.poll()
        shop.sql("UPDATE paidonce.outbox_runs SET run_at = now() WHERE order_id = 'o2'")
        shop.sql("SELECT paidonce.run_claim('h', 0, 'infinity')")  # as a poller that then died
        shop.send_together([qvard("o3"), refund("pi_9", "a", 100)])
    same(_health(shop), 503, "health, with a heartbeat from the future")
    reconcile(shop, "id,status,amount,currency,order id,created\npi_4,paid,10.00,EUR,o4,2025-03-15T12:00:00Z\n", "--apply", source="stripe", expect=0)
    (shop.dir / "mended").touch()
    rig.wait_until(lambda: shop.poll() or shop.count("outbox", "state <> 'done'") == 0, "every job")
    same((_health(shop), reasons(shop)), (200, ["unknown_payment"]), "health and items")
    same(json.loads(shop.cli("report", "--month", "2025-03", "--json"))["payments"], "10.00", "the month")
    shop.cli("audit")
