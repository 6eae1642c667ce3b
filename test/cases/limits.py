"""Slow senders, floods, long runs and the stated limits."""
import json
import os
import socket
import struct
from pathlib import Path

import pytest

from gateways import gocardless, gocardless_item, source
from peers import peer
from rig import RELEASE_BUILD, same
from scenes import edit_config, reconcile
from senders import qvard, session


def record(kind, content):
    return struct.pack(">BBHHBx", 1, kind, 1, len(content), 0) + content


def head(event, **signing):
    variables = {"REQUEST_METHOD": "POST", "REQUEST_URI": f"/{event.source}", "CONTENT_LENGTH": str(len(event.body)),
                 **{"HTTP_" + name.upper().replace("-", "_"): value for name, value in event.headers(**signing).items()}}
    pairs = b"".join(bytes([len(name), len(value)]) + name.encode() + value.encode() for name, value in variables.items())
    return record(1, struct.pack(">HB5x", 1, 0)) + record(4, pairs) + record(4, b"")


def speak_fastcgi(shop, event, **signing):
    with socket.create_connection(("127.0.0.1", shop.pool_port)) as link:
        link.sendall(head(event, **signing) + record(5, event.body) + record(5, b""))
        return int(link.makefile("rb").read().partition(b"Status: ")[2][:3])


def test_slow_sender_is_cut_off_and_frees_the_worker(shop):
    shop.open("qvard", serve=False).start_pool(1)
    slow = qvard("o1")
    slow.body += b" " * 10000
    with socket.create_connection(("127.0.0.1", shop.pool_port)) as link:
        link.sendall(head(slow))
        link.settimeout(0.1)
        answer = b""
        for byte in slow.body[:100]:
            try:
                link.sendall(record(5, bytes([byte])))
                answer = link.recv(4096)
                break
            except TimeoutError:
                pass
        assert b"408" in answer, "it was still reading after a hundred drops"
        same((speak_fastcgi(shop, qvard("o2")), shop.count("events")), (200, 1), "the next request")


def test_flood_of_bad_signatures_reaches_neither_database_nor_disk(shop):
    shop.open("qvard", serve=False, extra=f"[http]\nlog = {shop.dir}/deliveries.log").start_pool(1)
    same({speak_fastcgi(shop, qvard(f"o{n}"), secret="other") for n in range(3000)}, {400}, "statuses")
    same(shop.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"), "1", "connections")
    minutes = [line[:len("2026-01-01T00:00")] for line in (shop.dir / "deliveries.log").read_text().splitlines()]
    assert len(minutes) <= 30 * len(set(minutes)) < 300, minutes
    assert sum(path.stat().st_size for path in (shop.dir / "spool").iterdir()) < 16384
    same(json.loads(shop.cli("status", "--json"))["rejections"][0]["total"], 3000, "the count")


def test_long_run_leaks_no_memory_and_no_descriptor(shop):
    """REQUESTS=100000 makes it long. Every case also runs under LeakSanitizer; this finds what stays reachable."""
    shop.open("stripe", serve=False).start_pool(0)
    worker = shop.spawn(RELEASE_BUILD / "paidonce.fcgi", stdin=shop.listener)

    def holdings_after(numbers):
        for n in numbers:
            sent = session(f"pi_{n // 2}", f"o{n}")
            sent.body = sent.body[:-1] if n % 7 == 0 else sent.body
            same(speak_fastcgi(shop, sent, age=999 * (n % 5 == 0)), 400 if n % 5 == 0 else 200, "status")
            if n % 500 == 0:
                shop.config.write_text(shop.config.read_text())
        status = dict(line.split(":", 1) for line in Path(f"/proc/{worker.pid}/status").read_text().splitlines())
        # Only root may list the descriptors of a process that keeps its memory private. Others see the size of their table.
        return int(status["RssAnon"].split()[0]), len(os.listdir(f"/proc/{worker.pid}/fd")) if os.geteuid() == 0 else int(status["FDSize"])

    (kb_before, fds_before), (kb, fds) = holdings_after(range(1, 1102)), holdings_after(range(1102, 1102 + int(os.environ.get("REQUESTS", 4000))))
    assert kb - kb_before <= 96 and fds <= fds_before + 1, (kb_before, kb, fds_before, fds)


def test_input_past_a_limit_is_refused_with_its_cause(shop):
    shop.open("qvard", "stripe", extra=source("gocardless"))
    deep, crowded = qvard("o1"), session("pi_1", "o1")
    deep.body = b"[" * 500000
    batch = gocardless(*(gocardless_item("confirmed", f"p{n}") for n in range(1001)))
    same([shop.send(sent) for sent in (deep, batch, qvard("x" * 256))], ["unreadable"] * 3, "decisions")
    assert "1000" in shop.sql("SELECT note FROM paidonce.events WHERE source = 'gocardless'")
    same(shop.request("stripe", crowded.body, {"Stripe-Signature": "v1=00," * 40 + crowded.headers()["Stripe-Signature"]})[0], 400, "40 signatures")
    assert "100 lines" in reconcile(shop, "x\n" * 100 + "id,status\n", expect=2)
    assert "1000 columns" in reconcile(shop, "id,status\n" + "x," * 100000, expect=2)
    with open(shop.dir / "huge.csv", "wb") as huge:
        huge.truncate(10**10)
    assert "limit" in shop.cli("reconcile", "qvard", "--csv", shop.dir / "huge.csv", expect=2)


def test_dense_body_is_kept_unparsed_and_a_wordy_one_is_read(shop):
    shop.open("stripe").order("o1")
    dense = session("pi_1", "o1")
    dense.body = dense.body[:-1] + b', "more": [' + b"{}," * 300_000 + b"{}]}"
    same((shop.send(dense), shop.send(session("pi_2", "o1", note='{[,"' * 150_000))), ("unreadable", "applied"), "decisions")
    assert "too many values" in shop.cli("attention")


@pytest.mark.parametrize("fault, words", [("dense", "too many values"), ("circle", "does not advance")])
def test_api_that_would_exhaust_us_is_given_up(shop, fault, words):
    def answer(call):
        page = (int(call.query.get("starting_after", "evt_0")[4:]) + 1) % 7
        return 200, {"has_more": True, "data": [{"id": f"evt_{page}", "type": "customer.created"}], "more": [{}] * 300_000 * (fault == "dense")}
    with peer(answer) as api:
        shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = x\napi_key = key\napi_url = {api.url}", serve=False)
        assert words in shop.cli("reconcile", "stripe", "--api", expect=1) and len(api.calls) < 100


def test_export_past_a_limit_is_refused_by_that_limit(shop):
    shop.open("qvard", serve=False)
    assert "more than 1000 columns" in reconcile(shop, "id,status,amount" + ",note" * 1000, expect=2)
    os.truncate(shop.dir / "export.csv", 2 ** 30 + 1)
    assert "larger than the limit" in shop.cli("reconcile", "qvard", "--csv", shop.dir / "export.csv", expect=2)


def test_log_stays_small_without_a_spool(shop):
    shop.open("qvard", serve=False)
    edit_config(shop, f"{shop.dir}/spool", f"{shop.config}/spool")
    shop.start_pool(1)
    shop.start_lighttpd()
    same({shop.request("qvard", b"{}")[0] for _ in range(200)}, {400}, "answers")
    assert 30 <= shop.log().count("no_signature") <= 60
