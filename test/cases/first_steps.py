"""`init`, and the quick start."""
import json
import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

from rig import BUILD, RELEASE_BUILD, ROOT, free_port, listening, same, wait_until
from senders import SECRETS, session
from serving import serving

SHOP = '''CREATE TYPE phase AS ENUM ('NEW', 'FAILED', 'PAID', 'SHIPPED', 'REFUNDED');
          CREATE TABLE order_items (id int, state text); CREATE TABLE customers (id int, status text);
          CREATE TABLE "Orders" ("OrderNo" int PRIMARY KEY, shipping_state text, "Status" phase, subtotal int, total_cents int, currency char(3));
          INSERT INTO "Orders" VALUES (7, 'CA', 'NEW', 900, 1000, 'eur')'''


def _new_database(shop):
    shop.database = shop.postgres.new_database()
    return shop.postgres.url(shop.database)


def test_init_proposes_a_mapping_that_takes_a_payment(shop):
    url = _new_database(shop)
    shop.sql(SHOP)
    told = shop.cli("init", "--database", url, "--secret-file", "-", "--url", "https://shop.example/hooks/", stdin=SECRETS["stripe"].encode() + b"\r\n")
    assert "  https://shop.example/hooks/stripe\n" in told and "  checkout.session.completed\n" in told and SECRETS["stripe"] not in told, told
    text = shop.config.read_text()
    assert all(f"\n{line}\n" in text for line in ("payable = NEW, FAILED", "refunded = REFUNDED", "amount_unit = minor")), text
    same(shop.config.stat().st_mode & 0o777, 0o600, "mode")
    assert "exists" in shop.cli("init", "--database", url, expect=2) and shop.config.read_text() == text
    shop.cli("migrate")
    shop.cli("check")
    shop.start_pool()
    shop.start_lighttpd()
    same((shop.send(session("pi_1", "7")), shop.sql('SELECT "Status" FROM "Orders"')), ("applied", "PAID"), "the payment")


def test_init_leaves_nothing_behind_a_bad_answer(shop):
    url = _new_database(shop)
    shop.sql("CREATE TABLE carts (ref text, step text); INSERT INTO carts VALUES ('a', 'cart')")
    for flags, said in (("--table absent", "no table"), ("--table carts", "--id-column"), ("--mode both", "nothing was written"),
                        ("--table carts --id-column ref --state-column step --paid done", "--payable"), ("--provider strip", "paidonce providers")):
        assert said in shop.cli("init", "--database", url, *flags.split(), expect=2) and not shop.config.exists(), flags
    told = shop.cli("init", "--database", url, "--provider", "qvard", "--config", shop.dir / "other.ini")
    assert f"export PAIDONCE_CONFIG='{shop.dir}/other.ini'" in told and "built-in" in told and "put the webhook's secret" in told, told


def test_init_names_the_flag_for_an_address_that_the_provider_needs(shop):
    init = ("init", "--database", _new_database(shop), "--mode", "test", "--provider")
    assert "--url" in shop.cli(*init, "square", expect=2) and not shop.config.exists()
    assert "--api-url" in shop.cli(*init, "shopify", "--api-key-file", "-", stdin=b"key", expect=2)
    shop.cli(*init, "shopify", "--api-key-file", "-", "--api-url", "https://store.example", stdin=b"key")
    assert "\napi_url = https://store.example\n" in shop.config.read_text()


def _interview(shop, answers):
    """Gives each question that holds a key the next of its answers, and takes every other proposal. Returns the screen."""
    ours, theirs = pty.openpty()
    init = subprocess.Popen([BUILD / "paidonce", "init"], env=shop.env, stdin=theirs, stdout=theirs)
    seen = ""
    while "Subscribe" not in seen:
        assert select.select([ours], [], [], 30)[0], seen
        seen += os.read(ours, 4096).decode()
        if seen.endswith("]: "):
            os.write(ours, next((left.pop(0) for asked, left in answers.items() if asked in seen.splitlines()[-1]), "").encode() + b"\n")
    same((init.wait(10), [left for left in answers.values() if left]), (0, []), "status, and answers that were not asked for")
    os.close(ours)
    os.close(theirs)
    return seen


def test_init_asks_again_after_a_slip_and_hides_the_secret(shop):
    url = _new_database(shop)
    shop.sql(SHOP)
    seen = _interview(shop, {"The database": [url.replace("/shop", "/absent").replace("/absent@", "/shop@"), url], "The mode": ["both", "live"],
                             "The table": ["ordres", ""], "its total": ["totl", ""], "may be paid": ["NEW, FRESH", "NEW"],
                             "The provider": ["padle", "paddle"], "secret": ["hunter2"]})
    text = shop.config.read_text()
    assert "hunter2" not in seen and "SHIPPED" in seen and seen.count("That does not work") == 6, seen
    assert all(f"\n{line}\n" in text for line in ("secret = hunter2", "payable = NEW", "mode = live", "amount_column = total_cents")), text


def test_newcomer_gets_from_init_and_serve_to_a_fulfilled_order(shop):
    shop.env["DATABASE_URL"] = _new_database(shop) + "&schema=public"
    shop.sql(SHOP)
    told = _interview(shop, {"fulfils": ["ship", f"/usr/bin/tee {shop.dir}/shipped"]})
    assert "paidonce serve" in told and "\nurl_env = DATABASE_URL\n" in shop.config.read_text(), told
    with serving(shop):
        shop.cli("send", "stripe", f"http://127.0.0.1:{shop.port}/hooks/stripe", "--order", "7")
        wait_until(lambda: shop.count("outbox", "state = 'done'"), "the fulfilment")
    same((shop.sql('SELECT "Status" FROM "Orders"'), json.loads((shop.dir / "shipped").read_text())["order_id"]), ("PAID", "7"), "order and job")


def test_init_leaves_no_currency_unchecked_unless_told_to(shop):
    url = _new_database(shop)
    shop.sql("CREATE TABLE orders (id int PRIMARY KEY, paid boolean, total numeric)")
    init = ("init", "--yes", "--database", url, "--mode", "test")
    assert "--currency none" in shop.cli(*init, expect=2) and not shop.config.exists()
    shop.cli(*init, "--currency", "none")
    assert "\nunchecked = currency\n" in shop.config.read_text()
    shop.cli("migrate")
    shop.config.unlink()
    _interview(shop, {"The database": [url], "of every order": ["", "EUR"], "Accept that": ["no"]})
    assert "\ncurrency = EUR\n" in shop.config.read_text() and "unchecked" not in shop.config.read_text()
    shop.cli("migrate")


def test_init_guesses_no_number_of_an_enum(shop):
    for schema in ((ROOT / "test/data/shops/rails.sql").read_text(), "CREATE TABLE orders (id int, status int, total numeric, currency text)"):
        init = ("init", "--database", _new_database(shop))
        shop.sql(schema)
        assert "give it with --paid" in shop.cli(*init, expect=2) and "give it with --payable" in shop.cli(*init, "--paid", "7", expect=2)
        shop.cli(*init, "--paid", "7", "--payable", "5")
        same(re.findall("^(?:paid|payable|refunded) = .*", shop.config.read_text(), re.M), ["paid = 7", "payable = 5"], "states")
        shop.config.unlink()


def test_quick_start_serves_keeps_its_data_and_leaves_no_process(shop):
    folder = shop.dir / "a run"
    shop.env.update(RUN_DIR=str(folder), PORT=str(free_port()))
    demo = subprocess.run([ROOT / "deploy/quickstart/run", "demo", RELEASE_BUILD], env=shop.env, capture_output=True, encoding="utf-8", timeout=100)
    assert demo.returncode == 0 and demo.stdout.count('200 {"decision":"duplicate"}') == 5 and "A-1001: paid" in demo.stdout, demo

    run = shop.spawn(ROOT / "deploy/quickstart/run", "run", RELEASE_BUILD)
    try:
        wait_until(lambda: "Ctrl-C" in shop.log(), "the instructions", 60)
        url, password = re.search(r"Console: +(\S+) .* password (\w+)", shop.log()).groups()
        assert b"A-1001" in subprocess.check_output(["curl", "-fsK-", url + "?page=ledger"], input=f"user = admin:{password}".encode(), env=shop.env)
        own = re.search(r"Send your own:\n(.*)", shop.log()).group(1)
        assert b"applied" in subprocess.check_output(own, shell=True, env=shop.env)
    finally:
        os.killpg(run.pid, signal.SIGTERM)
        status = run.wait(30)
    same((status, listening(int(shop.env["PORT"]))), (0, False), "status and port")

    def survivors():
        return subprocess.run(["grep", "-lsF", f"RUN_DIR={folder}", *Path("/proc").glob("[0-9]*/environ")], capture_output=True).stdout
    wait_until(lambda: not survivors() and not (folder / "postgres/postmaster.pid").exists(), "the last process")
