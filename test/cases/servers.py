"""Each shipped recipe under its real server."""
import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import web
from peers import certificate
from rig import BUILD, ROOT, Postgres, children, free_port, same, tool, wait_until
from scenes import API, edit_config, use_order_routes
from senders import qvard


def _prepare(shop):
    shop.open("qvard", orders="", extra=API, serve=False)
    shop.sql("INSERT INTO paidonce.orders (id, amount, currency) SELECT 'o' || n, 10, 'EUR' FROM generate_series(1, 2000) n")
    web.install(shop, "paidonce.fcgi")
    web.hand_over(shop.dir)


def _start_pool(shop):
    script = web.shipped(shop, "servers/pool")
    script = re.sub(r"(-[ugU]) paidonce", r"\1 www-data", script) if os.geteuid() == 0 else re.sub(r" -[ugUG] \S+", "", script)
    pool = shop.spawn("sh", "-c", script)
    wait_until(lambda: len(children(pool.pid)) == 8, "the pool")
    return pool


def _main_job(shop):
    large = qvard("o2")
    large.body += b" " * 1_000_000
    same([shop.send(qvard("o1")), shop.send(qvard("o1")), shop.send(large)], ["applied", "duplicate", "applied"], "decisions")
    status, _, body = shop.request("qvard", iter([large.body[:9], large.body[9:]]), large.headers())
    same((status, json.loads(body)), (200, {"decision": "duplicate"}), "chunked")
    large.body += b" " * 50_000
    same([shop.status(qvard("o3"), secret="other"), shop.status(large), shop.request("nobody")[0], shop.request("health", method="GET")[0]],
         [400, 413, 404, 200], "statuses")
    same(shop.count("outbox"), 2, "jobs")
    use_order_routes(shop, "new")
    apaches = shop.dir / "apache.log"
    errors = [line for line in (apaches.read_text() if apaches.exists() else shop.log()).splitlines() if re.search(r"error\]|AH01215|:warn\]", line)]
    same([line for line in errors if "status=200" in line], [], "accepted deliveries that were logged as errors")
    assert "decision=bad_signature" in (apaches.read_text() if apaches.exists() else shop.log()), "a refusal is not in the error log"


def test_pool_behind_lighttpd(shop):
    _prepare(shop)
    _start_pool(shop)
    with web.lighttpd(shop, web.shipped(shop, "servers/lighttpd.conf")):
        _main_job(shop)


def test_pool_behind_nginx(shop):
    _prepare(shop)
    _start_pool(shop)
    with web.nginx(shop, web.shipped(shop, "servers/nginx.conf")):
        _main_job(shop)


def test_pool_behind_apache(shop):
    _prepare(shop)
    _start_pool(shop)
    with web.apache(shop, ["proxy", "proxy_fcgi"], web.shipped(shop, "servers/apache-pool.conf")):
        _main_job(shop)


def test_pool_reaches_a_database_that_requires_tls(shop):
    """Started as root is, with a HOME that the workers may not read."""
    with contextlib.closing(Postgres(parent=shop.postgres.dir.parent)) as shop.postgres:
        port, data = free_port(), shop.postgres.dir / "data"
        pem = certificate(data)
        pem.chmod(0o600)
        os.chown(pem, data.stat().st_uid, -1)
        (data / "pg_hba.conf").write_text("local all all trust\nhostssl all all 127.0.0.1/32 trust\n")
        shop.postgres.crash()
        shop.postgres.start(f"-h 127.0.0.1 -p {port} -c ssl=on -c ssl_cert_file={pem} -c ssl_key_file={pem}")
        shop.postgres.port = port
        _prepare(shop)
        edit_config(shop, shop.postgres.url(shop.database), f"postgresql://shop@127.0.0.1:{port}/{shop.database}?sslmode=require")
        (shop.dir / "home").mkdir(mode=0)
        shop.env["HOME"] = str(shop.dir / "home")
        _start_pool(shop)
        with web.lighttpd(shop, web.shipped(shop, "servers/lighttpd.conf")):
            same(shop.send(qvard("o1")), "applied", "decision")


def test_apache_with_fcgid(shop):
    _prepare(shop)
    with web.apache(shop, ["fcgid"], web.shipped(shop, "servers/apache-fcgid.conf")):
        _main_job(shop)


def test_apache_with_cgi(shop):
    _prepare(shop)
    with web.apache(shop, ["cgid"], web.shipped(shop, "servers/apache-cgi.conf")):
        _main_job(shop)


def test_dead_workers_come_back_and_an_upgrade_drops_no_request(shop):
    _prepare(shop)
    pool = _start_pool(shop)

    def replace_workers(how):
        old = children(pool.pid)
        for worker in old:
            os.kill(worker, how)
        wait_until(lambda: len(children(pool.pid) - old) == 8, "new workers")

    with web.lighttpd(shop, web.shipped(shop, "servers/lighttpd.conf")), ThreadPoolExecutor(4) as senders:
        for _ in range(6):
            replace_workers(signal.SIGKILL)
        sending = [senders.submit(shop.send, qvard(f"o{n}")) for n in range(1, 1201)]
        sending[100].result()
        (shop.dir / "paidonce.fcgi").unlink()
        web.install(shop, "paidonce.fcgi")
        shop.cli("migrate")
        replace_workers(signal.SIGTERM)
        same({delivery.result() for delivery in sending}, {"applied"}, "decisions")


def test_units_verify_and_their_commands_run(shop):
    _prepare(shop)
    units = []
    for unit in (ROOT / "deploy/systemd").iterdir():
        units.append(shop.dir / unit.name)
        units[-1].write_text(web.shipped(shop, f"systemd/{unit.name}").replace("/usr/bin/paidonce", f"{BUILD}/paidonce"))
    verdict = subprocess.run([tool("systemd-analyze"), "verify", "--man=no", *units], capture_output=True)
    same((verdict.returncode, verdict.stderr), (0, b""), "systemd-analyze")

    def command(unit):
        return shlex.split(re.search("^ExecStart=(.*)", (shop.dir / unit).read_text(), re.M).group(1))

    shop.spawn(tool("systemd-socket-activate"), "--inetd", "-l", shop.dir / "paidonce.sock", *command("paidonce.service"))
    shop.spawn(*command("paidonce-outbox.service"))
    wait_until((shop.dir / "paidonce.sock").exists, "the socket")
    with web.lighttpd(shop, web.shipped(shop, "servers/lighttpd.conf")):
        _main_job(shop)
    wait_until(lambda: len(shop.jobs()) == 2, "the jobs")


def test_cron_line_fulfils(shop):
    shop.open("qvard").order("o1")
    line = (ROOT / "deploy/servers/crontab").read_text().splitlines()[-1]
    shop.spawn("sh", "-c", "exec " + line.split(maxsplit=5)[5].replace("/usr/bin", str(BUILD)))
    shop.send(qvard("o1"))
    wait_until(shop.jobs, "the job")
