"""`init`, and the quick start."""
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

from rig import BUILD, RELEASE_BUILD, ROOT, free_port, listening, same, wait_until
from senders import SECRETS, session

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


def test_init_asks_on_a_terminal_and_hides_the_secret(shop):
    url = _new_database(shop)
    shop.sql(SHOP)
    ours, theirs = pty.openpty()
    init = subprocess.Popen([BUILD / "paidonce", "init"], env=shop.env, stdin=theirs, stdout=theirs)
    answers, seen = {"The database": url, "may be paid": "NEW", "The provider": "paddle", "secret": "hunter2"}, ""
    while "Subscribe" not in seen:
        seen += os.read(ours, 4096).decode()
        if seen.endswith("]: "):
            os.write(ours, next((answer for asked, answer in answers.items() if asked in seen.splitlines()[-1]), "").encode() + b"\n")
    same(init.wait(10), 0, "status")
    os.close(ours)
    os.close(theirs)
    text = shop.config.read_text()
    assert "hunter2" not in seen and "SHIPPED" in seen and "secret = hunter2\n" in text and "payable = NEW\n" in text, seen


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
