"""The spool: through an outage, and when things go wrong with it too."""
import os
import resource
import subprocess
import time

import pytest

from rig import BUILD, same
from scenes import edit_config, requests, spooled
from senders import qvard, session


def test_outage_longer_than_the_retries_loses_nothing(shop):
    shop.open("qvard").order("o1")
    with shop.postgres.stopped():
        same([shop.status(qvard("o1")) for _ in range(5)], [503] * 5, "the provider's five attempts")
        same(shop.status(qvard("o2"), secret="other"), 400, "a bad signature meanwhile")
        same(shop.request("health", method="GET")[0], 503, "health")
    shop.poll()
    same((shop.state("o1"), shop.count("events"), shop.count("ledger"), len(shop.jobs())), ("paid", 1, 1, 1), "after")
    same(shop.send(qvard("o1")), "duplicate", "a resend from the dashboard")
    same(shop.request("health", method="GET")[0], 200, "health afterwards")


def test_old_request_is_applied_without_its_clock_or_secret(shop):
    shop.open("stripe").order("o1")
    paid = session("pi_1", "o1")
    same(len(spooled(shop, paid, paid)), 1, "files")
    shop.config.write_text(shop.config.read_text().replace("secret = whsec_", "window = 1s\nsecret = whsec_new"))
    time.sleep(2.1)
    shop.run("paidonce-outbox", expect=0)
    same((shop.state("o1"), requests(shop), shop.count("deliveries", "received_at < now() - interval '2 s'")), ("paid", [], 1), "after")


def test_request_outlasts_the_removal_of_its_source(shop):
    shop.open("qvard").order("o1")
    files = spooled(shop, qvard("o1"))
    edit_config(shop, "[source qvard]", "[source another]\nscope = another")
    told = shop.run("paidonce-outbox", expect=1).stderr.decode()
    assert "its source is not in the configuration" in told and requests(shop) == files, told
    edit_config(shop, "[source another]\nscope = another", "[source qvard]")
    shop.poll()
    same((shop.state("o1"), shop.net(), requests(shop)), ("paid", 10, []), "with the source back")


def test_damaged_and_failing_files_hold_up_no_other(shop):
    shop.open("qvard").sql("INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 3) n;"
                           "ALTER TABLE orders ADD CONSTRAINT stubborn CHECK (id <> 'o2' OR state <> 'paid')")
    cut, = spooled(shop, qvard("o1"))
    cut.write_bytes(cut.read_bytes()[:-5])
    partial = shop.dir / "spool/.partial-abcdef"
    partial.write_bytes(cut.read_bytes())
    os.utime(partial, (0, 0))
    spooled(shop, qvard("o2"), qvard("o3"))
    told = shop.run("paidonce-outbox", expect=1).stderr.decode()
    assert "damaged" in told and "stubborn" in shop.cli("attention") and "damaged" in shop.cli("check", expect=1), told
    same((shop.state("o3"), len(requests(shop)), partial.exists()), ("paid", 1, False), "after one pass")
    shop.sql("ALTER TABLE orders DROP CONSTRAINT stubborn")
    spooled(shop, qvard("o1"))
    shop.poll()
    same((shop.count("ledger"), requests(shop)), (3, []), "after the mending and a retry")


def test_cap_holds_and_frees_up_again(shop):
    shop.open("qvard")
    shop.config.write_text(shop.config.read_text().replace("/spool\n", "/spool\nmax_size = 16 KiB\n"))
    for first in (0, 10):
        same(len(spooled(shop, *(qvard(f"o{first + n}") for n in range(10)))), 4, "files")
        shop.poll()
    assert "NOT SPOOLED" in shop.log()


def test_write_that_breaks_off_leaves_no_file(shop):
    shop.open("qvard", serve=False)
    paid = qvard("o1")
    paid.body += b" " * 100000
    cgi = {**shop.env, "GATEWAY_INTERFACE": "CGI/1.1", "REQUEST_METHOD": "POST", "REQUEST_URI": "/qvard",
           "HTTP_X_QVARD_SIGNATURE": paid.headers()["X-Qvard-Signature"]}
    with shop.postgres.stopped():
        done = subprocess.run([BUILD / "paidonce.fcgi"], env=cgi, input=paid.body, capture_output=True, restore_signals=False,
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000)))
    assert done.returncode == 0 and done.stdout.startswith(b"Status: 503") and b"NOT SPOOLED" in done.stderr, done
    same([path.name for path in (shop.dir / "spool").iterdir() if "request" in path.name or "partial" in path.name], [], "files")


def test_full_disk_gets_503_and_costs_no_200(shop):
    shop.open("qvard")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k,mode=700", "spool", shop.dir / "spool"], capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system")
    try:
        files = spooled(shop, *(qvard(f"o{n}") for n in range(30)))
        assert 0 < len(files) < 30 and "No space left" in shop.log(), files
        same((shop.send(qvard("late")), shop.status(qvard("x"), secret="other")), ("unknown_order", 400), "with the database back")
        shop.poll()
        same((shop.count("events"), requests(shop)), (len(files) + 1, []), "after")
    finally:
        subprocess.run(["umount", "-l", shop.dir / "spool"], check=True)
