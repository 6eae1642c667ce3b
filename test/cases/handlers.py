"""The three kinds of handler: what each is given, and how each can fail."""
import base64
import hmac
import json
import os
import re
import subprocess
import time

from peers import certificate, peer
from rig import BUILD, ORDERS_TABLE, ROOT, doc_blocks, ended, is_running, same, wait_until
from scenes import attempts, make_due, pay, with_script
from senders import SECRETS, qvard


def with_url(shop, url, settings=""):
    return shop.open("qvard", handler=f"[handler h]\ntopics = order.paid\nurl = {url}\nsecret = {SECRETS['prepaid']}\n{settings}")


def test_program_gets_its_arguments_a_clean_environment_and_a_group(shop):
    script = shop.dir / "h"
    script.write_text(f"#!/usr/bin/python3\nimport json, os, sys\nfds = os.listdir('/proc/self/fd')\njson.dump([sys.argv[1:], dict(os.environ), "
                      f"os.getpgrp() == os.getpid(), fds, json.load(open('/dev/stdin'))], open('{shop.dir}/seen', 'w'))")
    script.chmod(0o755)
    shop.env["SHOP_SECRET"] = "hunter2"
    pay(shop.open("qvard", handler=f"[handler h]\ntopics = order.paid\nexec = {script} 'a b' $HOME *"), 1)
    done = shop.run("paidonce-outbox", expect=0)
    arguments, environment, leads_group, descriptors, job = json.loads((shop.dir / "seen").read_text())
    same((arguments, leads_group, len(descriptors), done.stdout + done.stderr), (["a b", "$HOME", "*"], True, 4, b""), "the program")
    same(sorted(environment), ["HOME", "LANG", "PAIDONCE_ATTEMPT", "PAIDONCE_JOB_ID", "PAIDONCE_TOPIC", "PATH"], "environment")
    same([job[key] for key in ("id", "attempt", "order_id", "amount", "currency")], [environment["PAIDONCE_JOB_ID"], 1, "o1", "10", "EUR"], "job")


def test_order_text_never_reaches_a_shell(shop):
    order = f"$(touch {shop.dir}/ran); `touch {shop.dir}/ran`"
    shop.open("qvard").order(order)
    shop.send(qvard(order))
    shop.poll()
    same(([job["order_id"] for job in shop.jobs()], (shop.dir / "ran").exists()), ([order], False), "job and marker")


def test_failure_is_recorded_with_the_tail_of_its_output(shop):
    pay(with_script(shop, r"head -c 3000000 /dev/zero; printf '\377 \033[2Jlast words' >&2; exit 3"), 1)
    assert b"exit 3" in shop.run("paidonce-outbox", expect=0).stderr
    same(shop.sql("SELECT status, length(output) <= 2048, output LIKE '%last words' FROM paidonce.attempts"), "exit 3|t|t", "attempt")
    shown = shop.cli("jobs", shop.sql("SELECT id FROM paidonce.outbox"))
    assert "last words" in shown and "\033" not in shown, shown[-200:]
    (shop.dir / "h").unlink()
    make_due(shop)
    shop.poll()
    assert "No such file" in shop.sql("SELECT output FROM paidonce.attempts WHERE status = 'exit 127'")


def test_timeout_kills_the_whole_group(shop):
    pay(with_script(shop, f"trap '' TERM; sleep 300 & echo $! > {shop.dir}/pid; wait", "timeout = 1s"), 1)
    shop.poll()
    same(attempts(shop), ["failed|timeout"], "attempts")
    wait_until(lambda: not is_running((shop.dir / "pid").read_text().strip()), "the end of the grandchild")


def test_handler_dies_with_its_poller(shop):
    pay(with_script(shop, f"sleep 300 & echo $! > {shop.dir}/pid.new; mv {shop.dir}/pid.new {shop.dir}/pid; wait"), 1)
    poller = shop.spawn(BUILD / "paidonce-outbox")
    wait_until((shop.dir / "pid").exists, "the handler")
    os.killpg(poller.pid, 9)
    wait_until(lambda: not is_running((shop.dir / "pid").read_text().strip()), "the end of the handler")


def test_background_process_neither_holds_the_job_nor_is_killed(shop):
    pay(with_script(shop, f"(until [ -e {shop.dir}/go ] || [ ! -e {shop.dir} ]; do sleep 0.1; done; touch {shop.dir}/late) &"), 1)
    shop.poll()
    same(attempts(shop), ["done|exit 0"], "attempts")
    (shop.dir / "go").touch()
    wait_until((shop.dir / "late").exists, "the background process")


def test_url_obeys_retry_after_and_follows_no_redirect(shop):
    answers = {"o1": (503, b"busy", {"Retry-After": "7200"}), "o2": (302, b"", {"Location": "/else"}), "o3": (200, b"x" * 20_000_000)}
    with peer(lambda call: answers.get(json.loads(call.body)["order_id"]) or time.sleep(3) or 200) as server:
        pay(with_url(shop, server.url, "timeout = 2s"), 4)
        shop.poll()
    same(attempts(shop), ["failed|HTTP 503", "failed|HTTP 302", "done|HTTP 200", "failed|timeout"], "attempts")
    same(len(server.calls), 4, "calls")
    same(shop.sql("SELECT order_id FROM paidonce.outbox WHERE run_at > now() + interval '119 min'"), "o1", "the job that waits")


def test_url_verifies_tls(shop):
    with peer(lambda call: 200, tls=certificate(shop.dir)) as server:
        pay(with_url(shop, server.url), 1)
        shop.poll()
        same(server.calls, [], "calls to a stranger")
        shop.env["SSL_CERT_FILE"] = str(shop.dir / "certificate.pem")
        make_due(shop)
        shop.poll()
    same(attempts(shop), ["failed|no answer", "done|HTTP 200"], "attempts")


def _verifies(secret, headers, body, now):
    """A receiver's check, as the Standard Webhooks specification describes it."""
    key, sent = base64.b64decode(secret.removeprefix("whsec_")), headers["webhook-timestamp"]
    mac = hmac.digest(key, f"{headers['webhook-id']}.{sent}.".encode() + body, "sha256")
    return abs(now - int(sent)) <= 300 and f"v1,{base64.b64encode(mac).decode()}" in headers["webhook-signature"].split(" ")


def test_url_call_is_signed_as_standard_webhooks(shop):
    vectors = [vector for vector in map(json.loads, (ROOT / "test/data/vectors.jsonl").read_text().splitlines())
               if vector["provider"] == "standard-webhooks" and vector["checked_by"].startswith("standardwebhooks@")]
    verdicts = [_verifies(vector["secret"], vector["headers"], base64.b64decode(vector["body_base64"]), vector["now"]) for vector in vectors]
    same((verdicts, set(verdicts)), ([vector["valid"] for vector in vectors], {True, False}), "our verifier's verdicts, beside the official library's")

    with peer(lambda call: 204) as server:
        with_url(shop, server.url).order("pâté/1")
        shop.cli("record", "manual", "paid", "--payment", "p", "--order", "pâté/1", "--amount", "10", "--currency", "EUR", "--reason", "test")
        shop.poll()
    call, = server.calls
    same([_verifies(SECRETS["prepaid"], call.headers, body, time.time()) for body in (call.body, call.body + b" ")], [True, False], "verdicts")
    job = json.loads(call.body)
    same((job["id"], job["order_id"]), (call.headers["webhook-id"], "pâté/1"), "the job")


def test_sql_handler_commits_with_its_job(shop):
    shop.open("qvard", handler="[handler stock]\ntopics = order.paid\nsql = public.ship", table=ORDERS_TABLE + """;
        CREATE TABLE parcels (order_id text CHECK (order_id <> 'o1'));
        CREATE FUNCTION ship(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO public.parcels VALUES (job->>'order_id') $$""")
    pay(shop, 50)
    for poller in [shop.spawn(BUILD / "paidonce-outbox") for _ in range(3)]:
        ended(poller)
    same(shop.sql("SELECT count(*), count(DISTINCT order_id) FROM parcels"), "49|49", "parcels")
    same(shop.count("outbox", "state = 'done'"), 49, "done")


def test_function_that_is_slow_fails_late_or_crashes_harms_no_other_job(shop):
    shop.open("qvard", handler="[handler h]\ntopics = order.paid\nsql = public.ship\ntimeout = 1s", table=ORDERS_TABLE + """;
        CREATE TABLE parcels (order_id text UNIQUE DEFERRABLE INITIALLY DEFERRED);
        INSERT INTO parcels VALUES ('o100');
        CREATE FUNCTION ship(job jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO parcels VALUES (job->>'order_id');
            CASE job->>'order_id' WHEN 'o50' THEN PERFORM pg_sleep(100); WHEN 'o150' THEN RAISE 'out of stock';
                                  WHEN 'o200' THEN PERFORM pg_terminate_backend(pg_backend_pid()); ELSE END CASE;
        END $$""")
    pay(shop, 300)
    # A backend reports its end before it gives up its locks, so a pass may skip the rest of that batch.
    wait_until(lambda: shop.poll() or shop.count("outbox", "attempts = 0") == 0, "each job to be tried")
    same(shop.sql("SELECT count(*) FROM parcels"), "297", "parcels")
    same(shop.sql("SELECT order_id, state, attempts FROM paidonce.outbox WHERE state <> 'done' OR attempts <> 1 ORDER BY 1").split(),
         [f"{order}|pending|1" for order in ("o100", "o150", "o200", "o50")], "the others")
    assert "out of stock" in shop.sql("SELECT output FROM paidonce.attempts WHERE order_id = 'o150'")
    same((shop.count("attempts"), shop.count("outbox", "run_at > now() + interval '10 s'")), (300, 0), "attempts, and long waits")


def test_documented_handlers_ship_once_however_often_they_run(shop):
    blocks = doc_blocks(ROOT / "docs/fulfilment.md")
    pay(shop.open("qvard", table=f"{ORDERS_TABLE}; {blocks['sql'][0]}"), 1)
    shop.poll()
    job = (shop.dir / "jobs").read_bytes().rstrip(b"\0")
    (shop.dir / "to-ship").mkdir()
    (shop.dir / "ship.php").write_text(re.sub("pgsql:[^']*", f"pgsql:host={shop.postgres.dir};dbname={shop.database};user=shop", blocks["php"][0]))
    for _ in range(2):
        subprocess.run(["sh", "-c", blocks["sh"][0]], input=job, check=True,
                       env={**shop.env, "HOME": str(shop.dir), "PAIDONCE_JOB_ID": shop.jobs()[0]["id"]})
        subprocess.run(["php", shop.dir / "ship.php"], input=job, check=True, env=shop.env)
    same([path.read_bytes() for path in (shop.dir / "to-ship").iterdir()], [job], "the shell's files")
    same(shop.sql("DELETE FROM parcels RETURNING order_id"), "o1", "PHP's parcels")
    shop.config.write_text(re.sub("exec = .*", "sql = public.ship", shop.config.read_text()))
    shop.sql("UPDATE paidonce.outbox_runs SET state = 'pending', ended_at = NULL")
    shop.poll()
    same(shop.sql("SELECT order_id FROM parcels"), "o1", "SQL's parcels")
