"""Shops whose orders are in MariaDB: deploy/example-shop, and the queries of docs/shops.md."""
import contextlib
import http.client
import json
import os
import shutil
import subprocess

from rig import ROOT, doc_blocks, free_port, listening, same, tool, wait_until
from scenes import API, TOKEN, make_due
from senders import SECRETS, intent, refund, session


def _start_mariadb(shop):
    """Returns a function that runs SQL in its database `shop`."""
    options = ["--no-defaults", f"--datadir={shop.dir}/mariadb", "--innodb-log-file-size=4M", *["--user=root"] * (os.geteuid() == 0)]
    subprocess.run([tool("mariadb-install-db"), *options, "--auth-root-authentication-method=normal", "--skip-test-db"], check=True, capture_output=True)
    shop.spawn(tool("mariadbd"), *options, "--skip-networking", f"--socket={shop.dir}/mariadb.sock")
    wait_until((shop.dir / "mariadb.sock").exists, "MariaDB", 30)

    def run(text, database="shop"):
        done = subprocess.run([tool("mariadb"), "--no-defaults", "-NB", "-uroot", "-S", shop.dir / "mariadb.sock", database],
                              input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
    run("CREATE DATABASE shop; CREATE USER shop@localhost IDENTIFIED BY 'example'; GRANT ALL ON shop.* TO shop@localhost", "mysql")
    return run


def _open_example(shop):
    """Changes only the addresses, and adds the secrets. Returns a function that requests a page."""
    shutil.copytree(ROOT / "deploy/example-shop", shop.dir, dirs_exist_ok=True)
    shop.database, port = shop.postgres.new_database(), free_port()
    for name, text in (("api.token", TOKEN), ("stripe.secret", SECRETS["stripe"]), ("handler.secret", "whsec_ZXhhbXBsZS1vbmx5LWtleS0wMTIzNDU2"),
                       ("database.password", "example")):
        (shop.dir / name).write_text(text + "\n")
    shop.config.write_text(shop.config.read_text().replace("postgresql://shop@localhost/shop", shop.postgres.url(shop.database))
                           .replace("https://shop.example", f"http://127.0.0.1:{port}"))
    shop.cli("migrate")
    shop.start_pool()
    shop.start_lighttpd()
    library = shop.dir / "shop.php"
    library.write_text(library.read_text().replace("https://shop.example", f"http://127.0.0.1:{shop.port}")
                       .replace("host=localhost", f"unix_socket={shop.dir}/mariadb.sock"))
    shop.spawn("php", "-d", "display_errors=1", "-S", f"127.0.0.1:{port}", "-t", shop.dir / "public")
    wait_until(lambda: listening(port), "PHP")

    def page(name, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=15)) as link:
            link.request("POST" if body else "GET", f"/{name}.php", body, {"Content-Type": "application/x-www-form-urlencoded", **headers})
            answer = link.getresponse()
            return answer.status, answer.headers, answer.read().decode()
    return page


def test_example_shop_sells_one_mug_however_often_it_is_told(shop):
    mariadb, page = _start_mariadb(shop), _open_example(shop)
    mariadb((shop.dir / "schema.sql").read_text())
    with shop.postgres.stopped():
        same(page("checkout", "product=mug")[0], 503, "a checkout that paidonce cannot record")
    wait_until(lambda: shop.request("health", method="GET")[0] == 200, "the database")
    status, headers, _ = page("checkout", "product=mug")
    order, cookie = headers["Location"].partition("client_reference_id=")[2], headers["Set-Cookie"].partition(";")[0]
    row = f"SELECT state, payment_id, stock FROM orders JOIN products ON products.id = product_id WHERE orders.id = '{order}'"
    assert status == 303 and "waiting" in page("return", Cookie=cookie)[2]

    forged = json.dumps({"id": "job_1", "topic": "order.paid", "order_id": order, "payment_id": "pi_0"})
    same((page("job", forged, **{"webhook-id": "job_1", "webhook-signature": "v1,AAAA"})[0], mariadb(row)), (401, "pending\tNULL\t10"), "a forged call")
    same([shop.send(event) for event in (session("pi_1", order, 4990), intent("pi_1", None, 4990))], ["applied", "no_change"], "decisions")
    same(page("return", Cookie=cookie)[2], "Thank you. We have received 49.90 EUR.\n", "the page, before the poller has run")

    mariadb("RENAME TABLE products TO away")
    shop.poll()
    mariadb("RENAME TABLE away TO products")
    same((shop.sql("SELECT outcome, status FROM paidonce.attempts"), mariadb(row)), ("failed|HTTP 500", "pending\tNULL\t10"), "a call that broke off")
    for _ in range(2):  # the second time, as if the poller had been killed before it heard the answer
        shop.sql("UPDATE paidonce.outbox_runs SET state = 'pending', ended_at = NULL")
        make_due(shop)
        shop.poll()
    same((shop.count("attempts", "outcome = 'done'"), mariadb(row)), (2, "paid\tpi_1\t9"), "after two calls")
    shop.send(refund("pi_1", "a", 4990))
    shop.poll()
    same((mariadb(row), page("return", Cookie=cookie)[2]), ("refunded\tpi_1\t9", "We have refunded 49.90 EUR.\n"), "after a refund")


def test_each_documented_query_registers_the_right_orders(shop):
    mariadb, queries = _start_mariadb(shop), doc_blocks(ROOT / "docs/shops.md")["sql"]
    shop.open("stripe", orders="", extra=API)
    for (name, awaiting, cancelled), query in zip((("opencart", "1", "2"), ("prestashop", "1", "2")), queries, strict=True):
        mariadb((ROOT / f"test/data/shops/mariadb/{name}.sql").read_text())
        rows = [dict(zip(("id", "amount", "currency", "state"), row.split("\t"))) for row in mariadb(query).splitlines()]
        same([row["id"] for row in rows], [awaiting, cancelled], f"the unpaid orders of {name}")
        for row in rows:
            body = json.dumps({**row, "id": name + row["id"]}).encode()
            same(shop.request("orders", body, {"Authorization": f"Bearer {TOKEN}"}, method="PUT")[0], 200, name)
        same([shop.send(intent(f"pi_{name}{order}", name + order, 4990)) for order in (awaiting, cancelled)], ["applied", "not_payable"], name)
    same(shop.sql("SELECT DISTINCT amount FROM paidonce.outbox"), "49.90", "the jobs' amounts")
