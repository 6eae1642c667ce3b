"""Real shops' tables: the recipes of docs/shops.md, what `init` makes of them, and the SQL settings."""
import re

import pytest

from rig import ORDERS_SECTION, ORDERS_TABLE, ROOT, doc_blocks, same
from scenes import edit_config, new_role, reasons
from senders import SECRETS, intent, qvard, refund
from woocommerce import flagged

# From the header of each schema: the order that awaits payment, the cancelled one and the paid one, each of 49.90 EUR;
# and where paidonce writes, what its row must show once it is paid and once it is refunded.
SHOPS = {
    "evershop": ([f"e7e50000-0000-4000-8000-00000001000{n}" for n in (1, 2, 3)], None),
    "oscar": (["100001", "100002", "100003"], None),
    "saleor": (["1001", "1002", "1003"], None),
    "spree": (["R100000001", "R100000002", "R100000003"], None),
    "vendure": (["K7M2QX9TBD4HW1RA", "P3ZC8NV5LE6YJ2FU", "W9GS4AT7XH1KD5MB"], None),
    "laravel": (["1", "2", "3"], ("SELECT paid_at, payment_reference, refunded_at IS NULL, updated_at > created_at FROM orders WHERE id = 1",
                                  "2026-09-21 14:13:20|pi_0|t|t", "2026-09-21 14:13:20|pi_0|f|t")),
    "rails": (["1", "2", "3"], ("SELECT status, paid_at, lock_version FROM orders WHERE id = 1", "1|2026-09-21 14:13:20|1", "4|2026-09-21 14:13:20|2")),
    "prisma": (["cmm8y1a2b0001qz7h4k9d3xw1", "cmm8y1a2b0002qz7h6m2f8vt2", "cmm8y1a2b0003qz7h1p5g7rs3"],
               ("""SELECT status, "paidAt", "paymentIntentId" FROM "Order" WHERE id LIKE '%xw1'""",
                "PAID|2026-09-21 14:13:20|pi_0", "REFUNDED|2026-09-21 14:13:20|pi_0")),
    "supabase": ([f"50ba0000-0000-4000-8000-00000000000{n}" for n in (1, 2, 3)],
                 ("SELECT status, stripe_payment_intent_id FROM orders WHERE id::text LIKE '%1'", "paid|pi_0", "refunded|pi_0")),
}
# What no table tells.
FLAGS = {"laravel": "--currency EUR", "rails": "--paid 1 --payable 0 --refunded 4"}
PAID_AT_TABLE = "CREATE TABLE orders (id text, total numeric, currency text, paid_at timestamptz, cancelled_at date, note text, shop integer)"
PAID_AT = """[orders]
table = orders
id_column = id
paid_if = o.paid_at IS NOT NULL
amount_column = total
currency_column = currency
set_paid = paid_at = payment.time, note = concat_ws(' ', payment.id, payment.amount, payment.currency, id) -- a comment
"""


def _init(shop, schema, *flags, expect=0):
    shop.database = shop.postgres.new_database()
    shop.sql(f"ALTER DATABASE {shop.database} SET timezone = 'UTC+3'; {schema}")
    shop.config.unlink(missing_ok=True)
    return shop.cli("init", "--yes", "--database", shop.postgres.url(shop.database), "--secret-file", "-", *flags,
                    stdin=SECRETS["stripe"].encode(), expect=expect)


def _settings(text):
    section = text.partition("[orders]\n")[2].partition("\n[")[0].replace("table = public.", "table = ")
    return sorted(line for line in section.splitlines() if line and not line.startswith("#"))


def test_each_recipe_is_what_init_writes_and_pays_only_the_right_order(shop):
    sections = re.split(r"^### ", (ROOT / "docs/shops.md").read_text(), flags=re.M)[1:]
    shop.open()
    for name, (orders, row) in SHOPS.items():
        recipe, = (section for section in sections if name in section.partition("\n")[0].lower())
        told = _init(shop, (ROOT / f"test/data/shops/{name}.sql").read_text(), *FLAGS.get(name, "").split())
        same(_settings(shop.config.read_text()), _settings(recipe.partition("```\n")[0]), name)
        assert re.search(rf"{orders[0]} .* 49.90 +EUR +would pay it", told) and told.count("would pay it") == 1 and "WARNING" not in told, told
        shop.cli("migrate")
        assert "orders_" not in "".join(re.findall("^(?!ok).*", shop.cli("check"), re.M)), name
        key = "orderCode" if name == "vendure" else "order_id"
        same([shop.send(intent(f"pi_{n}", None, amount, metadata={key: order}))
              for n, (order, amount) in enumerate(zip(orders + orders[:1], (4990, 4990, 4990, 50)))],
             ["applied", "not_payable", "already_paid", "amount_mismatch"], name)
        same(shop.sql("SELECT order_id, amount FROM paidonce.outbox"), f"{orders[0]}|49.90", f"jobs of {name}")
        for event, place in ((refund("pi_3", "a", 50), 1), (refund("pi_0", "a", 4990), 2)):
            shop.send(event)
            if row:
                same(shop.sql(row[0]), row[place], name)
        shop.send(refund("pi_0", "a", 4990, "failed", "failed"))
        same(shop.count("outbox", "topic = 'order.paid' AND state = 'pending'"), 1, f"the job of {name}, once the refund has failed")
        shop.cli("audit")


@pytest.mark.parametrize("name", SHOPS)
def test_recipe_that_watches_flags_money_for_a_pending_or_cancelled_order(shop, name):
    pending, cancelled, paid = SHOPS[name][0]
    shop.open()
    _init(shop, (ROOT / f"test/data/shops/{name}.sql").read_text(), *FLAGS.get(name, "").split())
    edit_config(shop, "[orders]\n", "[orders]\nwatch_only = yes\n" + ("paid_states = 2\n" if name == "rails" else ""))
    shop.cli("migrate")
    for order in (pending, cancelled, paid):
        shop.send(intent(f"pi_{order}", None, 4990, metadata={"orderCode" if name == "vendure" else "order_id": order}))
    same(set(flagged(shop)), {pending, cancelled}, "items")


def test_vendure_cart_in_yen_is_paid_and_a_delivered_order_stays_paid(shop):
    cart, _, delivered = SHOPS["vendure"][0]
    shop.open()
    _init(shop, (ROOT / "test/data/shops/vendure.sql").read_text() + f"""
        UPDATE "order" SET state = 'AddingItems', "currencyCode" = 'JPY', "subTotalWithTax" = 450000, "shippingWithTax" = 49000 WHERE code = '{cart}';
        UPDATE "order" SET state = 'Delivered' WHERE code = '{delivered}'""")
    shop.cli("migrate")
    same([shop.send(intent("pi_1", None, 4990, currency="jpy", metadata={"orderCode": cart})),
          shop.send(intent("pi_2", None, 4990, metadata={"orderCode": delivered}))], ["applied", "already_paid"], "decisions")
    _init(shop, (ROOT / "test/data/shops/vendure.sql").read_text(), "--provider", "paddle")
    assert "order_field" not in shop.config.read_text(), "the key of the Stripe plugin was given to another provider"


def test_init_refuses_to_guess(shop):
    for table, said, flags, written in (
            ("(id int PRIMARY KEY, status text CHECK (status IN ('new', 'paid')), total int)", "--amount-unit minor",
             "--amount-unit major", "amount_unit = major"),
            ("(id int PRIMARY KEY, status text CHECK (status IN ('new', 'completed')), total numeric)", "--paid completed",
             "--paid completed", "payable = new"),
            ("(id int PRIMARY KEY, status text, charge_status text, total numeric)", "--state-column",
             "--state-column charge_status --paid full --payable none", "payable = none"),
            ("(id int PRIMARY KEY, paid boolean, sum_gross numeric)", "--amount-column none", "--amount-column sum_gross", "amount_unit = major"),
            ("(id int PRIMARY KEY, total numeric, done_on date)", "--paid-if",
             "--paid-if o.done_on>'epoch' --set-paid done_on=now()", "set_paid = done_on=now()"),
            ("(id int PRIMARY KEY, paid boolean, price_a numeric, price_b numeric)", "--amount-column price_a",
             "--amount-sql o.price_a+o.price_b", "amount_sql = o.price_a+o.price_b")):
        told = _init(shop, f"CREATE TABLE orders {table}", expect=2)
        assert said in told and not shop.config.exists(), told
        _init(shop, f"CREATE TABLE orders {table}", "--currency", "EUR", *flags.split())
        assert f"\n{written}\n" in shop.config.read_text(), shop.config.read_text()
        shop.cli("migrate")
    assert "--table" in _init(shop, "CREATE TABLE shop_orders (id int); CREATE TABLE invoices (id int)", expect=2)


def test_init_reads_timestamps_and_shows_real_rows(shop):
    shop.open()
    told = _init(shop, """CREATE TABLE purchases (id int PRIMARY KEY, total_cents int, currency text, paid_at timestamp, canceled_at date, deleted_at date);
        INSERT INTO purchases VALUES (1, 500, 'jpy', NULL, NULL, NULL), (2, 1, 'eur', now(), NULL, NULL), (3, 1, 'eur', NULL, now(), NULL),
                                     (0, 1, 'eur', NULL, NULL, now())""")
    same(re.findall(r"^(\d) +(\w+) +([\d.]+) +\w+ +(.*?) *$", told, re.M),
         [("1", "pending", "500", "would pay it"), ("3", "closed", "0.01", "would ask you: it is not payable"),
          ("2", "paid", "0.01", "would ask you: it is paid")], told)
    same(shop.sql("SELECT count(*) FROM pg_proc WHERE proname LIKE 'orders%'"), "0", "functions left behind")
    shop.cli("migrate")
    shop.send(intent("pi_1", "1", 500, currency="jpy"))
    same(shop.sql("SELECT paid_at FROM purchases WHERE id = 1"), "2026-09-21 14:13:20", "the time, in UTC")


def test_mapping_without_an_amount_is_warned_of(shop):
    assert "WARNING: no amount is checked" in _init(shop, "CREATE TABLE orders (id int PRIMARY KEY, paid boolean)", "--amount-column", "none",
                                                    "--currency", "EUR")
    shop.cli("migrate")
    assert "no amount is checked" in shop.cli("check")


def test_setting_that_does_not_compile_is_named(shop):
    shop.configure(ORDERS_SECTION)
    shop.sql(ORDERS_TABLE)
    good = shop.config.read_text().replace("amount_column = total\n", "").replace("currency_column = currency\n", "")
    for line, said in (("where = o.gone", "gone"), ("payable_if = o.total", "boolean"), ("payable_if = payment.amount > 1", "payment"),
                       ("amount_sql = (SELECT sum(x) FROM items)", "items"), ("amount_sql = now()", "numeric"), ("currency_sql = 'EUR", "unterminated"),
                       ("set_paid = total = payment.sum", "sum"), ("set_paid = state = 'x'", "multiple assignments"),
                       ("set_refunded = refunded_at = now()", "refunded_at"), ("on_paid = public.absent", "absent")):
        unchecked = [name for name in ("amount", "currency") if not line.startswith(name)]
        shop.config.write_text(f"{good}{line}\nunchecked = {', '.join(unchecked)}\n")
        told = shop.cli("migrate", expect=2)
        assert f"[orders] {line.split()[0]}: " in told and said in told, told


def test_parts_reach_the_assignments_and_on_paid_as_one_payment(shop):
    shop.open("stripe", "qvard", orders=PAID_AT + "where = o.shop = 1\npayable_if = o.cancelled_at IS NULL\non_paid = note\n", table=PAID_AT_TABLE + """;
        CREATE UNIQUE INDEX ON orders (shop, id); CREATE TABLE notes (job jsonb CHECK (job->>'order_id' <> 'refused'));
        CREATE FUNCTION note(job jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO notes VALUES (job)';
        INSERT INTO orders (id, total, currency, shop) VALUES ('o1', 10, 'EUR', 2), ('o1', 10, 'EUR', 1), ('o2', 7.5, 'USD', 1), ('refused', 1, 'EUR', 1)""")
    same([shop.send(event) for event in (intent("a", "o1", 400), intent("b", "o1", 600), qvard("o2"))], ["amount_mismatch", "applied", "applied"], "decisions")
    same((shop.status(qvard("refused")), shop.sql("SELECT note FROM orders WHERE paid_at IS NOT NULL ORDER BY id").splitlines()),
         (503, ["b 10.00 EUR o1", "o2 7.5 USD o2"]), "rows")
    shop.poll()
    same(sorted(shop.sql("SELECT job->>'id', job->>'amount' FROM notes").split()), sorted(f"{job['id']}|{job['amount']}" for job in shop.jobs()), "on_paid")
    assert "ok   orders_index" in shop.cli("check", expect=1)


def test_order_that_was_cancelled_after_its_refund_is_not_revived(shop):
    shop.open("stripe", orders=PAID_AT + "payable_if = o.cancelled_at IS NULL\n", table=PAID_AT_TABLE + "; INSERT INTO orders VALUES ('o1', 10, 'EUR')")
    shop.send(intent("a", "o1"))
    shop.send(refund("a", "r", 1000))
    shop.sql("UPDATE orders SET cancelled_at = now()")
    shop.send(refund("a", "r", 1000, "failed", "failed"))
    same((shop.count("outbox", "topic = 'order.paid' AND state = 'cancelled'"), len(reasons(shop))), (1, 1), "the job, and items")


def test_table_that_may_only_be_read_is_settled_once(shop):
    shop.configure(ORDERS_SECTION + f"update = no\n[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n")
    shop.postgres.sql(shop.database, f"""{ORDERS_TABLE}; GRANT SELECT ON orders TO shop;
                                         INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 20) n""", role="admin")
    shop.cli("migrate")
    shop.cli("check")
    shop.start_pool()
    shop.start_lighttpd()
    decisions = shop.send_together([intent(f"pi_{n}_{k}", f"o{n}") for n in range(1, 21) for k in range(3)])
    same((decisions.count("applied"), shop.count("outbox"), reasons(shop)), (20, 20, ["already_paid"] * 40), "outcome")


def test_id_of_two_orders_is_refused(shop):
    shop.open("stripe", table="CREATE TABLE sales (id text, state text, total numeric, currency text); CREATE VIEW orders AS TABLE sales")
    for total in ("10.00", "99.00"):
        shop.order("o1", total)
    assert "[orders] id_column: the id is not unique" in shop.cli("migrate", expect=2) and "FAIL orders_unique" in shop.cli("check", expect=1)
    same(shop.status(intent("pi_1", "o1")), 503, "a payment")
    shop.poll()
    assert "more than one order" in shop.cli("attention") and shop.sql("SELECT DISTINCT state FROM orders") == "pending"
    edit_config(shop, "[orders]", "[orders]\nwhere = o.total < 50")
    shop.cli("migrate")
    shop.poll()
    same((shop.sql("SELECT total FROM orders WHERE state = 'paid'"), reasons(shop)), ("10.00", []), "once `where` tells them apart")


def test_row_security_that_hides_the_orders_is_named(shop):
    shop.configure(ORDERS_SECTION)
    shop.postgres.sql(shop.database, f"""{ORDERS_TABLE}; GRANT SELECT, UPDATE ON orders TO shop; INSERT INTO orders VALUES ('o1', 'pending', 10, 'EUR');
        ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY others ON orders TO {new_role(shop, 'other')} USING (true)""", role="admin")
    told = shop.cli("migrate", expect=2)
    assert "row-level security hides orders" in told, told
    shop.postgres.sql(shop.database, told.rpartition("run ")[2], role="admin")
    shop.cli("migrate")
    shop.cli("check")
    shop.postgres.sql(shop.database, "DROP POLICY paidonce ON orders; CREATE POLICY reading ON orders FOR SELECT USING (true)", role="admin")
    assert "row-level security hides" in shop.cli("check", expect=1)


def test_documented_on_paid_writes_the_payment_row(shop):
    blocks = doc_blocks(ROOT / "docs/orders.md")
    shop.open("stripe", table=(ROOT / "test/data/shops/evershop.sql").read_text() + blocks["sql"][0], orders=blocks["ini"][-1])
    shop.cli("check")
    parcel, download, _ = SHOPS["evershop"][0]
    shop.sql(f"""UPDATE "order" SET status = 'processing', payment_status = 'pending', shipment_status = 'delivered' WHERE uuid = '{download}'""")
    shop.send(intent("pi_1", parcel, 4990))
    shop.send(intent("pi_2", download, 4990))
    same(shop.sql('''SELECT status, payment_status, amount FROM "order" JOIN payment_transaction ON payment_transaction_order_id = order_id
                     WHERE transaction_id IN ('pi_1', 'pi_2') ORDER BY transaction_id''').split(),
         ["processing|stripe_captured|49.9000", "completed|stripe_captured|49.9000"], "the rows")


def test_on_paid_hears_of_each_payment_that_pays_the_order(shop):
    shop.open("stripe", orders=ORDERS_SECTION + "on_paid = note\n", table=ORDERS_TABLE + """; CREATE TABLE notes (payment text);
        CREATE FUNCTION note(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO notes VALUES (job->>'payment_id') $$""").order("o1")
    for event in (refund("a", "r", 1000), intent("a", "o1"), intent("b", "o1"), refund("b", "r", 1000), refund("b", "r", 1000, "failed", "failed")):
        shop.send(event)
    same((shop.sql("TABLE notes").split(), shop.state("o1")), (["a", "b"], "paid"), "the shop's rows")


def test_order_without_items_is_not_paid_by_any_amount(shop):
    shop.open("stripe", orders=ORDERS_SECTION.replace("amount_column = total", "amount_sql = (SELECT sum(price) FROM items WHERE order_id = o.id)"),
              table=ORDERS_TABLE + "; CREATE TABLE items (order_id text, price numeric)").order("o1")
    same((shop.send(intent("a", "o1", 50)), shop.state("o1")), ("amount_mismatch", "pending"), "0.50")


def test_check_knows_partitions_and_views(shop):
    shop.open("stripe", table="""CREATE TABLE orders (id text, state text, total numeric, currency text, year int DEFAULT 1, PRIMARY KEY (id, year))
                                 PARTITION BY LIST (year); CREATE TABLE rest PARTITION OF orders DEFAULT; CREATE VIEW sums AS
                                 SELECT id, min(state) AS state, sum(total) AS total, min(currency) AS currency FROM orders GROUP BY id;
                                 CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
                                 CREATE TRIGGER pass INSTEAD OF UPDATE ON sums FOR EACH ROW EXECUTE FUNCTION pass()""").order("o1")
    assert "ok   orders_index" in shop.cli("check")
    edit_config(shop, "public.orders", "sums")
    shop.cli("migrate")
    assert "GROUP BY" in shop.cli("check", expect=1)
    edit_config(shop, "[orders]", "[orders]\nupdate = no")
    shop.cli("migrate")
    assert "INDEX" not in shop.cli("check")
