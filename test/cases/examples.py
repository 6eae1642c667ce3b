"""The applications in examples/, on their real frameworks. The commands are those of their READMEs."""
import contextlib
import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from rig import BUILD, ROOT, doc_blocks, free_port, listening, same, tool, wait_until
from scenes import make_due

# Of each: whether its order is paid, its table of shipments, and the summary of the application's own tests.
APPLICATIONS = {
    "django": ("SELECT status = 'paid' AND paid_at IS NOT NULL FROM shop_order", "shop_shipment", "Ran 2 tests"),
    "rails": ("SELECT status = 2 AND paid_at IS NOT NULL AND lock_version = 1 FROM orders", "shipments", "2 runs, 4 assertions, 0 failures"),
    "laravel": ("SELECT paid_at IS NOT NULL AND payment_reference IS NOT NULL FROM orders", "shipments", "OK (2 tests"),
}


@pytest.fixture
def relay(postgres):
    """Not every framework takes a socket's folder in a URL."""
    with contextlib.closing(postgres.relay()) as relay:
        yield relay


def _copy(shop, name, database_port):
    """With a database of the developer's, whose role may make another for the tests."""
    shop.config = shop.dir / name / "paidonce.ini"
    shutil.copytree(ROOT / "examples" / name, shop.config.parent, ignore=shutil.ignore_patterns("paidonce*", "structure.sql"))
    shop.database = shop.postgres.new_database()
    shop.postgres.databases += [f"{shop.database}_test", f"test_{shop.database}"]
    shop.sql(f"CREATE ROLE {name} LOGIN CREATEDB IN ROLE shop", role="admin")
    shop.sql(f"CREATE DATABASE {shop.database}_test OWNER {name}", role="admin")
    shop.sql = functools.partial(shop.sql, role=name)
    shop.env |= {"DATABASE_URL": f"postgresql://{name}@127.0.0.1:{database_port}/{shop.database}", "PAIDONCE_CONFIG": str(shop.config),
                 "PATH": os.pathsep.join([str(BUILD), str(Path(tool("pg_dump")).parent), "/usr/bin", "/bin"]),  # Debian's python3
                 "ASAN_OPTIONS": shop.env["ASAN_OPTIONS"] + ":intercept_strstr=0"}  # see Shop.run


def _shell(shop, script):
    done = subprocess.run(["sh", "-ec", script], cwd=shop.config.parent, env=shop.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=200)
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", APPLICATIONS)
def test_application_ships_a_paid_order_once_and_passes_its_own_tests(shop, relay, name):
    is_paid, shipments, summary = APPLICATIONS[name]
    port = free_port()
    connect, serve, sell, test = (block.replace("8000", str(port)) for block in doc_blocks(ROOT / "examples" / name / "README.md")["sh"])
    _copy(shop, name, relay.port)
    _shell(shop, connect)
    if name == "django":  # the other recipes are compared in shops.py
        recipe, = (block for block in doc_blocks(ROOT / "docs/shops.md")["ini"] if "shop_order" in block)
        assert recipe in shop.config.read_text().replace("table = public.", "table = "), shop.config.read_text()
    shop.spawn("sh", "-c", serve, cwd=shop.config.parent)
    wait_until(lambda: listening(port), name, 60)
    told = _shell(shop, sell)
    assert "client_reference_id=1\n" in told, told

    shop.sql("UPDATE paidonce.outbox_runs SET state = 'pending', ended_at = NULL")  # as if the poller had died before it heard the end
    make_due(shop)
    shop.poll()
    same(shop.sql("SELECT outcome, btrim(output, E'\\n') FROM paidonce.attempts ORDER BY 2 DESC NULLS LAST").splitlines(),
         ["done|Order 1 is ready to ship.", "done|"], "the handler's runs")

    if name == "rails":
        dump = _shell(shop, "bin/rails db:schema:dump && cat db/structure.sql")
        assert "public.shipments" in dump and "paidonce" not in dump, dump[:2000]
    told = _shell(shop, test)
    assert summary in told, told
    same((shop.sql(is_paid), shop.sql(f"SELECT order_id FROM {shipments}"), shop.count("ledger")), ("t", "1", 1), "what the developer's database holds")
    shop.cli("audit")
