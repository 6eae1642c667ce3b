"""What an application's own tests use: `send --story`, `reset`, and a schema that was loaded without rows."""
import re
import subprocess
from decimal import Decimal

import pytest

from gateways import ADYEN_KEY, SECRET
from release import second_release
from rig import ENV, ORDERS_SECTION, ORDERS_TABLE, ROOT, doc_blocks, same, tool
from scenes import edit_config, is_denied, new_role, reasons, recorder, requests, spooled
from senders import SECRETS, session

PRICE = Decimal("19.99")
OUTCOMES = {"paid": ("paid", PRICE, "order.paid"), "failed": ("pending", 0, "payment.failed"),
            "refunded": ("refunded", 0, "order.paid payment.refunded"), "part-refunded": ("paid", 10, "order.paid payment.refunded"),
            "disputed": ("paid", PRICE, "order.paid payment.disputed"),
            "charged-back": ("paid", 0, "order.paid payment.charged_back payment.disputed"),
            "dispute-won": ("paid", PRICE, "order.paid payment.charged_back payment.dispute_won payment.disputed")}
KEPT = {"migrations", "installation", "grantees", "thresholds", "form_key", "heartbeats"}


def _open(shop, source=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n", orders=ORDERS_SECTION):
    shop.configure(f"{orders}\n{source}\n{recorder(shop, 'jobs', 'order.paid, payment.*')}", shop.postgres.template())
    edit_config(shop, "[database]\n", "[database]\nmode = test\n")
    shop.sql(ORDERS_TABLE)
    shop.cli("migrate")


def _serve(shop):
    shop.start_pool(1)
    shop.start_lighttpd()


def _outcome(shop, order):
    state, net, topics = shop.sql(f"""SELECT state, (SELECT coalesce(sum(amount), 0) FROM paidonce.ledger WHERE order_id = o.id),
                                      (SELECT string_agg(topic, ' ' ORDER BY topic) FROM paidonce.outbox WHERE order_id = o.id)
                                      FROM orders o WHERE id = '{order}'""").split("|")
    return state, Decimal(net), topics


def _documented_stories():
    """From the manual's table: each provider's stories besides `paid`."""
    table = (ROOT / "docs/testing.md").read_text().partition("| Provider | Stories")[2].partition("\n\n")[0]
    rows = [line.split("|")[1:3] for line in table.splitlines()[2:]]
    return {name: [story for story in OUTCOMES if story == "paid" or f"`{story}`" in stories or stories.strip() == "all"]
            for names, stories in rows for name in names.replace("`", "").replace(",", "").split()}


def _source(name):
    secret = f"secret = {ADYEN_KEY if name == 'adyen' else SECRET}\n" * (name not in ("yookassa",))
    return f"[source {name}]\nprovider = {name}\n{secret}api_key = example\napi_url = http://127.0.0.1:1\npublic_url = https://shop.example/hooks/{name}\n"


def test_each_provider_tells_the_stories_that_the_manual_lists(shop):
    stories = _documented_stories()
    paying = {path.parent.name for path in ROOT.glob("providers/*/provider.ini") if re.search("^fact = (paid|captured)", path.read_text(), re.M)}
    same(set(stories), paying, "providers")
    for name, told in stories.items():  # without a database, a story that can be told fails only when it is handed in
        shop.config.write_text(f"[database]\nurl = postgresql:///shop?host={shop.dir}\nmode = test\n{_source(name)}")
        for story in OUTCOMES:
            said = shop.cli("send", name, "--direct", "--story", story, "--order", "o1", expect=1 if story in told else 2)
            assert ("is unavailable" if story in told else "no event that tells") in said, said


@pytest.mark.parametrize("name", ["stripe", "adyen", "paypal", "mercado-pago", "shopify"])
def test_each_story_leaves_what_the_manual_says(shop, name):
    """These differ in how they are told: batches, lists in a body, notices, and refunds as a running total."""
    _open(shop, _source(name))
    for story in _documented_stories()[name]:
        shop.order(story, PRICE)
        shop.cli("send", name, "--direct", "--story", story, "--order", story, "--amount", PRICE)
        same(_outcome(shop, story), OUTCOMES[story], story)
    shop.cli("audit")


def test_later_story_continues_the_payment_and_a_repeat_adds_nothing(shop):
    _open(shop)
    _serve(shop)
    shop.order("o1", PRICE)
    send = ("send", "stripe", f"http://127.0.0.1:{shop.port}/hooks/stripe", "--id", "pi_1", "--story")
    shop.cli(*send, "failed", "--order", "o1")
    shop.cli(*send, "paid", "--order", "o1", "--amount", PRICE)
    for story, net in (("part-refunded", 10), ("part-refunded", 10), ("refunded", 0), ("refunded", 0), ("part-refunded", 0), ("paid", 0)):
        shop.cli(*send, story)
        same(shop.net(), net, f"the ledger after {story}")
    same((_outcome(shop, "o1"), reasons(shop)), (("refunded", 0, "order.paid payment.failed payment.refunded payment.refunded"), []), "in the end")
    shop.order("o2")
    shop.cli("send", "stripe", "--direct", "--order", "o2", "--id", "pi_2", "--story", "refunded")
    assert "in full" in shop.cli("send", "stripe", "--direct", "--id", "pi_2", "--story", "part-refunded", expect=2)
    shop.cli("send", "stripe", "--direct", "--order", "absent", "--amount", "7", "--id", "pi_3")
    shop.cli("send", "stripe", "--direct", "--id", "pi_3", "--story", "part-refunded")
    same(shop.net("payment_id = 'pi_3'"), Decimal("3.50"), "a payment whose order is unknown")


def test_direct_in_live_mode_needs_the_word(shop):
    shop.open(extra=_source("mollie"), serve=False).order("o1")
    assert "--live" in shop.cli("send", "mollie", "--direct", "--order", "o1", expect=2) and shop.count("events") == 0


def _filled_tables(shop):
    tables = shop.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'paidonce'").split()
    return set(shop.sql(" UNION ALL ".join(f"(SELECT '{table}' FROM paidonce.{table} LIMIT 1)" for table in tables)).split()) - {"heartbeats"}


def _first_rows(shop):
    return shop.sql("SELECT name, at, entry_id, (SELECT count(*) FROM paidonce.form_key) FROM paidonce.marks ORDER BY 1")


def test_reset_leaves_what_a_new_installation_has_and_no_more(shop):
    _open(shop, orders="")
    tables = set(shop.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'paidonce'").split())
    same(set(shop.sql("SELECT relname FROM pg_class WHERE oid IN (SELECT paidonce.reset_tables())").split()), tables - KEPT, "the tables of reset_tables")
    shop.sql("CREATE TABLE paidonce.shops_own AS SELECT 1")
    fresh, ids = (_filled_tables(shop), shop.postgres.sql("migrated", "SELECT name, at, entry_id, 1 FROM paidonce.marks ORDER BY 1")), set()
    _serve(shop)
    for reset in (lambda: shop.cli("reset", "--yes"), lambda: shop.sql("SELECT paidonce.reset()")):
        shop.sql("INSERT INTO paidonce.orders VALUES ('1', 'pending', 10, 'EUR')")
        same(shop.send(session("pi_1", "1", live=False)), "applied", "order 1")
        shop.poll()
        ids.add(shop.sql("SELECT id FROM paidonce.outbox"))
        assert "--yes" in shop.cli("reset", expect=2) and shop.count("ledger") == 1
        reset()
        same((_filled_tables(shop), _first_rows(shop)), fresh, "tables with rows, and the marks")
    same(len(ids), 2, "job ids")
    shop.cli("audit")
    shop.cli("grant", "operator", role := new_role(shop, "operator"))
    assert is_denied(shop, role, "SELECT paidonce.reset()")


def test_reset_takes_only_its_own_spool_files_and_never_live_money(shop):
    _open(shop)
    _serve(shop)
    ours, theirs = spooled(shop, session("pi_1", "o1", live=False), session("pi_2", "o2", live=False))
    theirs.write_bytes(theirs.read_bytes().replace(b'"tag":"test-', b'"tag":"live-', 1))
    shop.cli("reset", "--yes")
    same(requests(shop), [theirs], "spool files")
    theirs.unlink()

    shop.order("o1")
    shop.cli("send", "stripe", "--direct", "--order", "o1")
    edit_config(shop, "mode = test", "mode = live")
    assert "paidonce reset" in shop.cli("migrate", expect=2), "a schema with test payments went live"
    shop.sql("SELECT paidonce.reset()")
    shop.cli("migrate")
    shop.order("o2")
    same(shop.send(session("pi_3", "o2")), "applied", "a live payment")
    shop.cli("reset", "--yes", expect=2)
    edit_config(shop, "mode = live", "mode = test")
    shop.cli("reset", "--yes", expect=2)
    shop.cli("migrate", expect=2)
    with pytest.raises(AssertionError, match="live mode"):
        shop.sql("SELECT paidonce.reset()")
    same(shop.net(), 10, "the ledger")


@pytest.mark.parametrize("is_old", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_schema_that_was_loaded_without_rows_works_after_migrate(shop, is_old):
    current = shop.build
    shop.build = second_release() if is_old else current
    shop.open("stripe", serve=False)
    shop.build, old = current, shop.postgres.url(shop.database)
    dump = subprocess.run([tool("pg_dump"), "-sxO", "--no-comments", old], env=ENV, capture_output=True, text=True, check=True).stdout
    shop.database = shop.postgres.new_database("template0")
    shop.sql(dump)
    edit_config(shop, f"url = {old}", f"url = {shop.postgres.url(shop.database)}\nmode = test")
    assert "paidonce migrate" in shop.cli("jobs", expect=1)
    shop.cli("migrate")
    shop.postgres.template()
    same(_first_rows(shop), shop.postgres.sql("migrated", "SELECT name, at, entry_id, 1 FROM paidonce.marks ORDER BY 1"), "the first rows")
    shop.order("o1")
    shop.cli("send", "stripe", "--direct", "--order", "o1", "--story", "part-refunded")
    shop.poll()
    for command in ("migrate", "audit", "check"):
        shop.cli(command)
    same([job["topic"] for job in shop.jobs()], ["order.paid", "payment.refunded"], "jobs")


def test_the_manuals_test_runs_twice(shop):
    blocks = doc_blocks(ROOT / "docs/testing.md")
    shop.database = shop.postgres.new_database()
    (shop.dir / "paidonce.test.ini").write_text(blocks["ini"][0])
    shop.sql(blocks["sql"][0])
    shop.env |= {"DATABASE_URL": shop.postgres.url(shop.database), "PATH": f"{shop.build}:{shop.env['PATH']}"}
    script = blocks["sh"][0] + blocks["sh"][1] * 2
    done = subprocess.run(["sh", "-ec", script], env=shop.env, cwd=shop.dir, capture_output=True, text=True)
    same((done.returncode, done.stderr, done.stdout.count("paid|1\n")), (0, "", 2), "status, errors and results")
