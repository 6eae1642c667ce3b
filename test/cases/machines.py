"""Least privilege, and more than one machine."""
import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

from rig import BUILD, ORDERS_TABLE, Postgres, Shop, free_port, listening, same, tool, wait_until
from scenes import is_denied, new_role
from senders import intent, qvard, session

ORDERS = "INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 600) n"


def test_responders_role_can_only_hand_in_events(shop):
    shop.open("qvard").order("o1")
    role = new_role(shop, "hooks")
    shop.cli("grant", "responder", role)
    shop.cli("migrate")
    assert "no role" in shop.cli("grant", "responder", "nobody", expect=1)
    shop.config.write_text(shop.config.read_text().replace("//shop@", f"//{role}@"))
    same((shop.send(qvard("o1")), shop.state("o1"), shop.request("health", method="GET")[0]), ("applied", "paid", 200), "the main job")
    for query in ("TABLE paidonce.events", "TABLE orders", "DELETE FROM paidonce.outbox_jobs", "SELECT paidonce.order_read('o1')"):
        assert is_denied(shop, role, query), query


def test_two_pools_share_one_database(shop):
    shop.open("stripe").sql(ORDERS)
    with contextlib.closing(Shop(shop.postgres)) as other, ThreadPoolExecutor(2) as pool:
        (other.dir / "spool").mkdir(mode=0o700)
        other.config.write_text(shop.config.read_text().replace(f"{shop.dir}/spool", f"{other.dir}/spool"))
        other.start_pool()
        other.start_lighttpd()
        events = [make(f"pi_{n}", f"o{n}") for n in range(1, 201) for make in (session, intent)]
        for host in (shop, other):
            host.spawn(BUILD / "paidonce-outbox", "--follow")
        decisions = sum(pool.map(lambda host: host.send_together(events), (shop, other)), [])
        wait_until(lambda: shop.count("outbox", "state = 'done'") == 200, "the jobs", 60)
    same((decisions.count("applied"), decisions.count("duplicate"), len(shop.jobs()), shop.net()), (200, 400, 200, 2000), "the end")


def test_everything_works_through_pgbouncer_in_transaction_mode(shop):
    shop.open("stripe", handler="[handler h]\ntopics = order.paid\nsql = public.ship", table=f"""{ORDERS_TABLE}; {ORDERS}; CREATE TABLE parcels (id text);
              CREATE FUNCTION ship(jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO parcels VALUES ($1->>'order_id') $$""")
    port = free_port()
    (shop.dir / "users").write_text('"shop" ""\n')
    (shop.dir / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={shop.postgres.dir} port=5432\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = {shop.dir}/users\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n")
    shop.spawn(tool("pgbouncer"), *(["-u", "postgres"] if os.geteuid() == 0 else []), shop.dir / "pgbouncer.ini")
    wait_until(lambda: listening(port), "PgBouncer")
    shop.config.write_text(shop.config.read_text().replace(shop.postgres.url(shop.database), f"postgresql://shop@127.0.0.1:{port}/{shop.database}"))
    shop.cli("migrate")
    shop.spawn(BUILD / "paidonce-outbox", "--follow")
    shop.send_together([make(f"pi_{n}", f"o{n}") for n in range(1, 301) for make in (session, intent)])
    wait_until(lambda: shop.count("outbox", "state = 'done'") == 300, "the jobs", 60)
    same(shop.sql("SELECT count(*), count(DISTINCT id) FROM parcels"), "300|300", "parcels")
    assert "paidonce-outbox:" not in shop.log()
    for command in (["audit"], ["check"], ["export", "ledger"], ["show", "o1"]):
        shop.cli(*command)


def test_failover_to_a_synchronous_standby_keeps_every_acknowledged_event(shop):
    parent = shop.postgres.dir.parent
    with contextlib.closing(Postgres(parent=parent)) as primary, contextlib.closing(Postgres(primary, parent)) as standby:
        primary.sql("postgres", "ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()", role="admin")
        wait_until(lambda: primary.sql("postgres", "SELECT sync_state FROM pg_stat_replication", role="admin") == "sync", "the standby")
        shop.postgres = primary
        shop.open("qvard", handler="[handler h]\ntopics = order.paid\nsql = public.ship").sql(f"""{ORDERS}; CREATE TABLE parcels (order_id text);
            CREATE FUNCTION ship(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO parcels VALUES (job->>'order_id') $$""")
        shop.config.write_text(shop.config.read_text().replace(f"host={primary.dir}", f"host={standby.dir},{primary.dir}"))
        with ThreadPoolExecutor(8) as pool:
            sending = [pool.submit(lambda event: time.sleep(0.02) or shop.status(event), qvard(f"o{n}")) for n in range(1, 600)]
            sending[150].result()
            primary.crash()
            standby.sql("postgres", "SELECT pg_promote()", role="admin")
        statuses = [delivery.result() for delivery in sending]
        shop.postgres = standby
        stored = set(shop.sql("SELECT order_id FROM paidonce.ledger").split())
        assert set(statuses) == {200, 503} and {f"o{n}" for n, status in enumerate(statuses, 1) if status == 200} <= stored
        same(shop.send(qvard("o600")), "applied", "on the new primary")
        shop.poll()
        same((shop.count("ledger"), shop.sql("SELECT count(*), count(DISTINCT order_id) FROM parcels")), (600, "600|600"), "with the spool")
        shop.cli("audit")
