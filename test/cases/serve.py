"""`paidonce serve`, and settings from the environment."""
import base64
import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import children, is_running, listening, same, wait_until
from scenes import edit_config, gate, holding, recorder, requests, seen
from senders import qvard
from serving import serving

PASSWORD = 'a "long": pässword'


def _named(server, program):
    return [pid for pid in children(server.pid) if Path(f"/proc/{pid}/comm").read_text().startswith(program)]


def test_whatever_dies_is_replaced_and_nothing_outlives_serve(shop):
    shop.open("qvard", serve=False)
    with serving(shop, "--workers", "2") as server:
        for n, program in enumerate(("paidonce.fcgi", "lighttpd", "paidonce-outbox")):
            for pid in _named(server, program):
                os.kill(pid, signal.SIGKILL)
            wait_until(lambda: f"{program} ended with signal 9" in shop.log(), "the report")
            shop.order(f"o{n}")
            same(shop.send(qvard(f"o{n}")), "applied", f"a payment after {program} died")
        wait_until(lambda: len(shop.jobs()) == 3, "the jobs")
        same((len(_named(server, "paidonce.fcgi")), shop.request("", method="GET", prefix="/console")[0]), (2, 404), "workers, and the console")
        large = qvard("o9")
        large.body += b" " * (1 << 20)
        same(shop.status(large), 413, "a body above max_body")
    server = shop.spawn(shop.build / "paidonce", "serve", "--listen", f"127.0.0.1:{shop.port}")
    wait_until(lambda: len(started := children(server.pid)) == 6 and started, "its programs")
    started = children(server.pid)
    server.kill()
    wait_until(lambda: not any(map(is_running, started)), "them to end")


def test_sigterm_lets_a_request_and_a_job_finish(shop):
    shop.open("qvard", serve=False, handler=recorder(shop, "ship", "order.paid", then=gate(shop))).order("o1")
    shop.order("o2")
    with serving(shop) as server, ThreadPoolExecutor() as pool:
        shop.send(qvard("o1"))
        wait_until(lambda: seen(shop, "ship"), "the job to start")
        with holding(shop, "SELECT FROM orders WHERE id = 'o2' FOR UPDATE"):
            answer = pool.submit(shop.send, qvard("o2"))
            wait_until(lambda: shop.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "the request to wait")
            server.terminate()
        same((answer.result(), server.poll()), ("applied", None), "the request, and serve while the job runs")
        (shop.dir / "go").touch()
    same(shop.sql("SELECT state, attempts FROM paidonce.outbox WHERE order_id = 'o1'"), "done|1", "the job")


def test_without_a_database_it_spools_and_without_a_poller_runs_no_job(shop):
    shop.open("qvard", serve=False).order("o1")
    with shop.postgres.stopped(), serving(shop, health=503):
        same((shop.status(qvard("o1")), len(requests(shop))), (503, 1), "the answer, and spooled requests")
    with serving(shop, "--no-poller") as server:
        same((shop.send(qvard("o1")), _named(server, "paidonce-outbox")), ("applied", []), "decision, and pollers")


def test_what_keeps_it_from_starting_is_named(shop):
    shop.open("qvard", serve=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        shop.env["PORT"] = port = str(taken.getsockname()[1])
        assert f"cannot listen on 0.0.0.0:{port}" in shop.cli("serve", expect=1)
    assert "HOST:PORT" in shop.cli("serve", "--listen", "localhost", expect=2)
    edit_config(shop, "[database]\n", "[database]\nauto_migrate = yes\n")
    edit_config(shop, "amount_column = total", "amount_column = gross")
    assert "gross" in shop.cli("serve", "--listen", f"127.0.0.1:{port}", expect=2) and not listening(int(port))


def test_console_asks_for_its_password_only_in_private(shop):
    shop.env["CONSOLE"] = PASSWORD
    shop.open("qvard", serve=False, extra="[console]\nuser = owner\npassword_env = CONSOLE\n")

    def statuses(headers):
        logins = [{}] + [{"Authorization": "Basic " + base64.b64encode(f"owner:{word}".encode()).decode()} for word in ("wrong", PASSWORD)]
        return [shop.request("", headers=headers | login, method="GET", prefix="/console")[0] for login in logins]

    with serving(shop):
        for headers in ({}, {"Host": "shop.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}):
            same(statuses(headers), [401, 401, 200], f"with {headers}")
        for headers in ({"Host": "shop.example"}, {"X-Forwarded-Proto": "http"}, {"X-Forwarded-For": "192.0.2.7"}):
            same(statuses(headers), [403] * 3, f"with {headers}")
    assert PASSWORD not in shop.log()
    shop.env["CONSOLE"] = "short"
    assert "too short" in shop.cli("serve", expect=2)


def test_url_comes_from_the_environment_as_frameworks_write_it(shop):
    shop.open("qvard", serve=False)
    url = shop.postgres.url(shop.database)
    edit_config(shop, f"url = {url}", "url_env = SHOP_URL")
    assert "SHOP_URL is not set" in shop.cli("migrate", expect=2)
    for written in (url.replace("?", "?schema=public&connection_limit=5&") + "&pgbouncer=true\n", url.replace("shop@", "shop:what?pool=1@") + "&pool=5"):
        shop.env["SHOP_URL"] = written
        shop.cli("migrate")
    shop.env["SHOP_URL"] = url.replace("shop@", "shop:hunter2@") + "&ssl_mode=require"
    told = shop.cli("migrate", expect=2)
    assert "url_env" in told and "parameters" in told and "hunter2" not in told, told
    edit_config(shop, "SHOP_URL", shop.env["SHOP_URL"])
    assert "hunter2" not in shop.cli("migrate", expect=2)


def test_handler_gets_the_variables_that_it_names_and_no_others(shop):
    dump = f"/usr/bin/python3 -c 'import json, os; json.dump(dict(os.environ), open(\"{shop.dir}/environment\", \"w\"))'"
    shop.open("qvard", handler=f"[handler h]\ntopics = order.paid\nexec = {dump}\nenv = SHOP_KEY, LANG, UNSET, PAIDONCE_TOPIC\n").order("o1")
    shop.env |= {"SHOP_KEY": "two words=$HOME", "SHOP_KEY_OLD": "x", "LANG": "C.utf8", "PAIDONCE_TOPIC": "forged"}
    shop.send(qvard("o1"))
    shop.poll()
    got = json.loads((shop.dir / "environment").read_text())
    same([got.get(name) for name in ("SHOP_KEY", "SHOP_KEY_OLD", "LANG", "UNSET", "PAIDONCE_TOPIC", "PAIDONCE_CONFIG")],
         ["two words=$HOME", None, "C.utf8", None, "order.paid", None], "variables")
