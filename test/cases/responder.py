"""The responder as a process: its log, its signals, its configuration, its CGI form."""
import base64
import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

from rig import BUILD, same, tool, wait_until
from senders import SECRETS, prepaid, qvard, session


def _cgi(shop, event, body=None, expect=0, **variables):
    """A web server makes arguments of the query, so the responder must ignore them."""
    env = {**shop.env, "GATEWAY_INTERFACE": "CGI/1.1", "REQUEST_METHOD": "POST", "REQUEST_URI": f"/pay.cgi/{event.source}",
           "CONTENT_LENGTH": str(len(event.body)), **{"HTTP_" + name.upper().replace("-", "_"): value for name, value in event.headers().items()},
           **variables}
    done = subprocess.run([BUILD / "paidonce.fcgi", "--help", "--config", "/dev/null"], input=event.body if body is None else body, capture_output=True,
                          timeout=10, env={name: value for name, value in env.items() if value is not None})
    same(done.returncode, expect, f"the exit status, after {done.stderr[-400:]!r}")
    return int(done.stdout.split()[1]), done.stderr.decode()


def test_log_has_one_line_per_delivery_and_nothing_secret(shop):
    shop.open("stripe", "qvard", extra="[http]\nlog = deliveries.log").order("o1")
    paid = session("pi_1", "o1", customer_details={"name": "Private Name"})
    shop.send(paid)
    shop.send(paid)
    shop.send(qvard('o"\n2026-01-01T00:00:00Z source=forged'))
    lines = (shop.dir / "deliveries.log").read_text().splitlines()
    same(len(lines), 3, "lines")
    for line, decision in zip(lines, ("applied", "duplicate")):
        assert re.fullmatch(rf"\d{{4}}-\S+Z source=stripe event={paid.id} type=checkout.session.completed decision={decision} "
                            r"status=200 ms=\d+\.\d", line), line


def test_refusal_is_explained_in_the_log_and_not_to_the_sender(shop):
    public = "whpk_" + base64.b64encode(bytes(32)).decode()
    shop.open("stripe", extra=f"[source prepaid]\nprovider = prepaid\nsecret = {public}")
    paid, debit, answers = session("pi_1", "o1"), prepaid("message.charged", "acme"), set()
    for event, headers, said in ((paid, {}, "header Stripe-Signature is missing"), (paid, paid.headers(age=1000), "clock off by 100"),
                                 (paid, paid.headers(age=-1000), "in the future"), (paid, paid.headers("other"), "no secret matches"),
                                 (debit, debit.headers(), "wrong kind of key")):
        status, _, body = shop.request(event.source, event.body, headers)
        answers.add((status, body))
        wait_until(lambda: said in shop.log(), said)
    same([(status, json.loads(body)["status"]) for status, body in answers], [(400, 400)], "different answers")
    assert SECRETS["stripe"] not in shop.log()


def test_either_secret_verifies_during_rotation(shop):
    shop.open(extra="[source qvard]\nprovider = qvard\nsecret = new ;secret\nsecret = " + "old" * 100)
    same([shop.status(qvard("o1"), secret=s) for s in ("new ;secret", "old" * 100, "new")], [200, 200, 400], "statuses")


def test_changed_configuration_holds_at_once_and_a_bad_one_never(shop):
    (shop.dir / "key").write_text("one")
    shop.open(extra="[source qvard]\nprovider = qvard\nsecret_file = key", serve=False)
    shop.start_pool(1)
    shop.start_lighttpd()
    good = shop.config.read_text()

    def accepted():
        return [secret for secret in ("one", "other", "third") if shop.status(qvard("o1"), secret=secret) == 200]

    same(accepted(), ["one"], "at first")
    (shop.dir / "key").write_text("other")
    same(accepted(), ["other"], "after the secret file changed")
    shop.config.write_text(good + "secret = third\noops = 1\n")
    same(accepted(), ["other"], "with a bad configuration")
    same(shop.log().count("keeping the last good configuration"), 1, "complaints")
    shop.config.unlink()
    same(accepted(), ["other"], "with none")
    shop.config.write_text(good + "secret = third\n")
    same(accepted(), ["other", "third"], "once it is mended")


def test_sigterm_lets_the_request_finish(shop):
    shop.open("qvard", serve=False).order("o1")
    shop.start_pool(2)
    shop.start_lighttpd()
    locker = shop.spawn(tool("psql"), "-X", shop.postgres.url(shop.database), stdin=subprocess.PIPE)
    locker.stdin.write(b"BEGIN; LOCK orders;\n")
    locker.stdin.flush()
    wait_until(lambda: shop.sql("SELECT 1 FROM pg_locks WHERE relation = 'orders'::regclass AND granted"), "the lock")
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(shop.send, qvard("o1"))
        wait_until(lambda: shop.sql("SELECT 1 FROM pg_locks WHERE relation = 'orders'::regclass AND NOT granted"), "the request")
        for worker in shop.workers:
            worker.terminate()
        locker.stdin.close()
        same(sending.result(), "applied", "decision")
    same([worker.wait(10) for worker in shop.workers], [0, 0], "the busy and the idle worker's status")


def test_worker_starts_while_the_database_is_down(shop):
    shop.open("qvard", serve=False).order("o1")
    with shop.postgres.stopped():
        shop.start_pool(1)
        shop.start_lighttpd()
        same(shop.status(qvard("o1")), 503, "status")
    same(shop.send(qvard("o1")), "applied", "decision")


def test_worker_with_a_bad_configuration_does_not_start(shop):
    shop.configure("[source qvard]\nprovider = qvard\n")
    with socket.create_server(("127.0.0.1", 0)) as shop.listener:
        same(shop.start_worker().wait(10), 2, "status")
    status, log = _cgi(shop, qvard("o1"), expect=2)
    same((status, "secret: is missing" in log), (503, True), "as CGI")


def test_cgi_takes_only_a_whole_body(shop):
    shop.open("qvard", serve=False, extra="[http]\nmax_body = 1K").order("o1")
    paid = qvard("o1")
    same(_cgi(shop, paid, CONTENT_LENGTH=str(len(paid.body) + 1))[0], 400, "cut short")
    same(_cgi(shop, paid, b" " * 1025, CONTENT_LENGTH=None)[0], 413, "too large, without a length")
    same(shop.count("events"), 0, "events")
    same(_cgi(shop, paid, CONTENT_LENGTH=None, REQUEST_URI="//x/qvard/?a=/b")[0], 200, "whole, without a length")
    same(shop.state("o1"), "paid", "the order")


def test_configuration_under_the_document_root_is_refused(shop):
    shop.open("qvard", serve=False).order("o1")
    status, log = _cgi(shop, qvard("o1"), DOCUMENT_ROOT=f"{shop.dir}/")
    same((status, "move it out" in log), (503, True), "under it")
    (shop.dir / "paid").mkdir()
    same(_cgi(shop, qvard("o1"), DOCUMENT_ROOT=f"{shop.dir}/paid")[0], 200, "beside it")


def test_responder_links_no_http_client(shop):
    linked = subprocess.run(["readelf", "-d", BUILD / "paidonce.fcgi"], capture_output=True, text=True, check=True).stdout
    assert "libpq" in linked and "libcurl" not in linked, linked
