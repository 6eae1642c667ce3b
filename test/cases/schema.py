"""migrate, and the shop's own orders table."""
import uuid
from concurrent.futures import ThreadPoolExecutor

from rig import ORDERS_SECTION, ORDERS_TABLE, same
from scenes import edit_config
from senders import SECRETS, qvard, refund, session

QVARD = f"[source qvard]\nprovider = qvard\nsecret = {SECRETS['qvard']}\n"


def _serve(shop):
    shop.start_pool(1)
    shop.start_lighttpd()


def test_concurrent_runs_install_once(shop):
    shop.configure(QVARD)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: shop.cli("migrate"), range(4)))
    same(shop.count("installation"), 1, "installations")


def test_printed_sql_installs_and_repeats(shop):
    shop.configure(QVARD + ORDERS_SECTION.replace("paid = paid", "paid = it's $json$ paid"))
    shop.sql(ORDERS_TABLE)
    shop.order("o1")
    with shop.postgres.stopped():
        script = shop.cli("migrate", "--print")
    assert SECRETS["qvard"] not in script and str(shop.postgres.dir) not in script
    shop.sql(script + script)
    _serve(shop)
    same((shop.send(qvard("o1")), shop.state("o1")), ("applied", "it's $json$ paid"), "a payment")
    shop.cli("migrate")


def test_plain_role_uses_the_schema_that_it_was_given(shop):
    shop.configure(QVARD)
    shop.postgres.sql(shop.database, f'ALTER DATABASE {shop.database} OWNER TO admin; CREATE SCHEMA "Pay Once" AUTHORIZATION shop', "admin")
    assert "[database] schema: role shop may not create" in shop.cli("migrate", expect=2)
    edit_config(shop, "[spool]", 'schema = "Pay Once"\n[spool]')
    shop.cli("migrate")
    shop.sql('INSERT INTO "Pay Once".orders (id, amount, currency) VALUES (\'paidonce.x\', 10, \'EUR\')')
    _serve(shop)
    same(shop.send(qvard("paidonce.x")), "applied", "decision")
    same(shop.sql('SELECT order_id, amount, amount_basis FROM "Pay Once".ledger'), "paidonce.x|10|order", "ledger")
    shop.cli("audit")


def test_migrate_refuses_another_history(shop):
    shop.open("qvard", serve=False)
    shop.sql("CREATE TABLE kept AS TABLE paidonce.migrations")
    for change, said in (("UPDATE paidonce.migrations SET sha256 = 'x' WHERE name = '0003_ledger'", "0003_ledger has another checksum"),
                         ("INSERT INTO paidonce.migrations VALUES ('9999_future', 'x')", "newer"),
                         ("UPDATE paidonce.migrations SET revision = revision + 1", "newer"),
                         ("UPDATE paidonce.migrations SET sha256 = 'x' WHERE name = 'functions'", "REVISION")):
        shop.sql(f"DELETE FROM paidonce.migrations; INSERT INTO paidonce.migrations TABLE kept; {change}")
        assert said in shop.cli("migrate", expect=1)


def test_responder_spools_until_the_schema_is_new_enough(shop):
    shop.configure(QVARD)
    _serve(shop)
    same(shop.status(qvard("o1")), 503, "without a schema")
    shop.cli("migrate")
    shop.sql("UPDATE paidonce.migrations SET revision = revision - 1")
    same(shop.status(qvard("o2")), 503, "with an old one")
    same(shop.log().count("paidonce migrate"), 2, "remedies in the log")
    shop.cli("migrate")
    shop.poll()
    same((shop.count("events", "via = 'spool'"), shop.send(qvard("o1"))), (2, "duplicate"), "afterwards")


def test_shops_own_table_is_used_as_it_is(shop):
    shop.open("qvard", table="""
        CREATE TYPE phase AS ENUM ('new', 'settled', 'void');
        CREATE TABLE "Purchase" ("No" integer PRIMARY KEY, phase phase);
        INSERT INTO "Purchase" VALUES (7, 'new'), (8, 'void')""", orders="""
[orders]
table = public."Purchase"
id_column = "No"
state_column = phase
paid = settled
payable = new
unchecked = amount, currency
""")
    same([shop.send(qvard(order)) for order in (7, "8", "abc", "99999999999999999999")],
         ["applied", "not_payable", "unknown_order", "unknown_order"], "decisions")
    same(shop.sql('SELECT phase FROM "Purchase" ORDER BY "No"').split(), ["settled", "void"], "states")


def test_built_in_orders_table_survives_a_second_migrate(shop):
    shop.open("qvard", orders="").sql("INSERT INTO paidonce.orders (id, state, amount, currency) VALUES ('o1', 'pending', 5, 'EUR')")
    same(shop.send(qvard("o1")), "applied", "decision")
    shop.run("paidonce", "migrate", expect=0)
    same((shop.send(qvard("o1")), shop.count("orders", "state = 'paid'"), shop.net()), ("duplicate", 1, 5), "afterwards")


def test_mapping_that_does_not_fit_names_its_line(shop):
    shop.configure(ORDERS_SECTION)
    shop.sql("CREATE TYPE phase AS ENUM ('pending', 'paid', 'refunded');"
             "CREATE TABLE orders (id text PRIMARY KEY, state phase, total numeric, currency text, placed date)")
    good = shop.config.read_text()
    for old, new, said in (("table = public.orders", "table = Order_s", "no table"), ("id_column = id", "id_column = no", "choose from id, state"),
                           ("paid = paid", "paid = done", 'cannot hold "done"'), ("amount_column = total", "amount_column = placed", "numbers")):
        shop.config.write_text(good.replace(old, new))
        message = shop.cli("migrate", expect=2)
        assert f"paidonce.ini:{good.splitlines().index(old) + 1}: [orders] {old.split()[0]}: " in message and said in message, message
    same(shop.sql("SELECT count(*) FROM pg_namespace WHERE nspname = 'paidonce'"), "0", "schemas left behind")


def test_ids_of_any_type_are_found_by_their_index(shop):
    one = str(uuid.UUID(int=0xabc))
    shop.open("stripe")
    for kind, filler, own, spelled, strangers in (
            ("bigint", "n + 100", "7", "07", ["7.0", "x", "9" * 20]), ("uuid", "md5(n::text)::uuid", one, one.upper(), ["7"]),
            ("varchar(8)", "n", "abcdefgh", "abcdefgh", ["abcdefghi"]), ("numeric(10)", "n + 100", "8", "8.0", ["8.4", "x"]),
            ("char(8)", "n", "ab", "ab", ["a"]), ('text COLLATE "POSIX"', "n", "A", "A", ["a"])):
        shop.sql(f"""DROP TABLE orders; CREATE TABLE orders (id {kind} PRIMARY KEY, state text, total numeric, currency text);
                     INSERT INTO orders SELECT {filler}, 'pending', 10, 'EUR' FROM generate_series(1, 5000) n; ANALYZE orders""")
        shop.order(own)
        shop.cli("migrate")
        same([shop.send(session(f"pi_{kind}_{n}", reference)) for n, reference in enumerate([*strangers, spelled, own])],
             ["unknown_order"] * len(strangers) + ["applied", "already_paid"], kind)
        same(shop.fulfilments(own), 1, f"jobs under the row's own id, for {kind}")
        scans = shop.sql(f"""BEGIN; SELECT 1 FROM paidonce.order_lock('{own}' COLLATE "C", NULL),
                                 paidonce.order_pay_first('{own}' COLLATE "C", 'p', NULL, NULL, NULL, true);
                             SELECT seq_scan, idx_scan > 0 FROM pg_stat_xact_user_tables WHERE relid = 'orders'::regclass; ROLLBACK""")
        same(scans.split()[-1], "0|t", f"scans for {kind}")


def test_amounts_in_minor_units_and_a_boolean_state(shop):
    shop.open("stripe", "qvard", table="""
        CREATE TABLE orders (id text PRIMARY KEY, paid boolean, cents integer, currency char(4));
        INSERT INTO orders VALUES ('eur', false, 1999, 'eur'), ('jpy', false, 500, 'JPY'), ('kwd', false, 5120, 'KWD')""", orders="""
[orders]
table = orders
id_column = ID
state_column = paid
paid = true
payable = false
amount_column = cents
amount_unit = minor
currency_column = currency
""")
    same([shop.send(event) for event in (session("pi_1", "eur", 1998), session("pi_2", "eur", 1999), session("pi_3", "jpy", 500, currency="jpy"),
                                         qvard("kwd"))], ["amount_mismatch"] + ["applied"] * 3, "decisions")
    same(shop.sql("SELECT amount, currency FROM paidonce.ledger WHERE source = 'qvard'"), "5.120|KWD", "the order's amount")


def test_star_leaves_the_bare_guard(shop):
    shop.open("qvard", orders=ORDERS_SECTION + "payable = *\n").order("o1", state="whatever")
    shop.order("o2", state="paid")
    same([shop.send(qvard(order)) for order in ("o1", "o2")], ["applied", "already_paid"], "decisions")


def test_shops_triggers_and_alterations_keep_working(shop):
    shop.open("stripe", table=ORDERS_TABLE + """;
        CREATE TABLE history (state text);
        CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO history VALUES (NEW.state); RETURN NEW; END $$;
        CREATE TRIGGER remember BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION remember()""").order("o1")
    shop.order("o2")
    shop.send(session("pi_1", "o1"))
    shop.sql("ALTER TABLE orders ALTER total TYPE numeric(12, 2), ADD p_amount integer, ADD v_id integer")
    shop.send(refund("pi_2", "a", 1000))
    shop.send(session("pi_2", "o2"))
    same(shop.sql("TABLE history").split(), ["paid", "refunded"], "what the trigger saw")


def test_roles_settings_weaken_nothing(shop):
    shop.open("stripe", serve=False, table=ORDERS_TABLE + """;
        CREATE TABLE seen (settings text);
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO seen VALUES (current_setting('synchronous_commit') || ' ' || current_setting('transaction_isolation')); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON orders INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION look()""").order("o1")
    shop.sql(f"ALTER DATABASE {shop.database} SET synchronous_commit = off;"
             f"ALTER DATABASE {shop.database} SET default_transaction_isolation = serializable")
    shop.start_pool()
    shop.start_lighttpd()
    same(sorted(shop.send_together([session("pi_1", "o1")] * 12)), ["applied"] + ["duplicate"] * 11, "decisions")
    same(shop.sql("TABLE seen"), "on read committed", "settings at the commit")
