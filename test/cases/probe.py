"""Each cause that `probe` names, produced between it and a real responder; and `check`."""
import json
import re
import subprocess
import time
from email.utils import formatdate

from gateways import SIGNERS, source as source_of
from peers import certificate, peer
from rig import RELEASE_BUILD, free_port, same, tool


def failures(shop, url, source="stripe"):
    done = shop.run("paidonce", "probe", source, url, expect=(0, 1))
    found = re.findall(r"^FAIL (\w+: .*)\n +Remedy: \w", done.stdout.decode(), re.M)
    same(done.returncode, int(bool(found)), f"status after {done.stdout + done.stderr}")
    return found


def through(shop, answer, expected):
    with peer(lambda call: answer(call) if call.method == "POST" else 404) as server:
        found, = failures(shop, server.url + "/hooks/stripe")
    assert re.match(expected, found), found


def relay(shop, call, body=None, without="", method="POST"):
    headers = {name: value for name, value in call.headers.items() if name not in (without, "Content-Length")}
    return shop.request(call.target, body or call.body, headers, method, prefix="")[::2]


def test_probe_of_every_provider_arrives_and_moves_nothing(shop):
    names = ["stripe", "qvard", "prepaid", *SIGNERS]
    shop.open(*names[:3], extra="".join(source_of(name) for name in names[3:]))
    for name in names:
        same(failures(shop, f"http://127.0.0.1:{shop.port}/hooks/{name}", name), [], name)
    same((shop.count("events", "decision = 'ignored'"), shop.count("ledger"), shop.count("attention")), (len(names), 0, 0), "rows")
    assert "not configured" not in shop.cli("status", expect=(0, 1)), "looking for an exposed configuration passed for a stray webhook"


def test_what_answers_in_the_responders_place_is_named(shop):
    shop.open("stripe")
    for answer, expected in (
            ((301, b"", {"Location": "https://127.0.0.1/hooks/stripe"}), "redirect: .* to https"),
            ((302, b"", {"Location": "http://www.shop.example/hooks/stripe"}), "redirect: .* www"),
            ((308, b"", {"Location": "/hooks/stripe/"}), "redirect: .* slash"), (204, "not_200"), (202, "not_200"),
            ((403, b"<h1>Blocked</h1>"), "blocked"), ((503, b"<h1>Back soon</h1>"), "blocked"), ((200, b"<h1>Back soon</h1>"), "other_page"),
            ((200, b'{"decision":"applied"}'), "cached"), (502, "not_running"), (404, "wrong_path: .* web server")):
        through(shop, lambda call: answer, expected)


def test_what_changes_the_request_is_named(shop):
    shop.open("stripe")
    through(shop, lambda call: relay(shop, call, body=json.dumps(json.loads(call.body)).encode()), "changed_body")
    through(shop, lambda call: relay(shop, call, without="Stripe-Signature"), "stripped_header")
    through(shop, lambda call: relay(shop, call, method="PUT"), "changed_method")
    through(shop, lambda call: time.sleep(4.1) or relay(shop, call), "slow")


def test_wrong_place_secret_clock_and_database_are_named(shop):
    url = f"http://127.0.0.1:{shop.open('stripe').port}/hooks/"
    assert "no such source" in failures(shop, url + "strpie")[0]
    assert failures(shop, f"http://127.0.0.1:{free_port()}/stripe")[0].startswith("unreachable")
    with peer(lambda call: 200, tls=certificate(shop.dir)) as server:
        assert failures(shop, server.url)[0].startswith("tls")
    with shop.postgres.stopped():
        assert failures(shop, url + "stripe")[0].startswith("unavailable")
    other = shop.dir / "other.ini"
    shop.env = {**shop.env, "PAIDONCE_CONFIG": str(other)}
    other.write_text(shop.config.read_text().replace("[database]", "[database]\nschema = other"))
    shop.cli("migrate")
    assert failures(shop, url + "stripe")[0].startswith("other_database")
    other.write_text(shop.config.read_text().replace("whsec_", "whsec_x"))
    assert failures(shop, url + "stripe")[0].startswith("other_secret")
    through(shop, lambda call: (*relay(shop, call), {"Date": formatdate(time.time() - 900, usegmt=True)}), "clock")


def test_downloadable_configuration_is_named(shop):
    shop.open("stripe")
    with peer(lambda call: relay(shop, call) if call.method == "POST" else (200, shop.config.read_bytes()) if call.path == "/paidonce.ini" else 404) as server:
        same(failures(shop, server.url + "/hooks/stripe"), [f"exposed_configuration: anyone can download {server.url}/paidonce.ini"], "findings")


def _findings(shop):
    report = shop.run("paidonce", "check", expect=(0, 1))
    found = re.findall(r"^(FAIL|WARN) (\w+): .*\n +Remedy: \w", report.stdout.decode(), re.M)
    same(report.returncode, int(any(level == "FAIL" for level, _ in found)), f"status after {report.stdout + report.stderr}")
    return [" ".join(finding) for finding in found]


def test_check_finds_each_fault_of_the_database(shop):
    shop.open("qvard", serve=False, extra="[handler page]\ntopics = alert\nexec = /bin/true\n").order("o1")
    same(_findings(shop), ["WARN poller"], "before the first pass")
    shop.poll()
    same((_findings(shop), shop.state("o1")), ([], "pending"), "when all is well")
    for fault, cure, expected in (
            ("ALTER TABLE orders DROP CONSTRAINT orders_pkey", "ALTER TABLE orders ADD PRIMARY KEY (id)", "FAIL orders_index"),
            ("ALTER TABLE orders ADD CONSTRAINT c CHECK (state <> 'refunded')", "ALTER TABLE orders DROP CONSTRAINT c", "FAIL orders_update"),
            ("REVOKE UPDATE ON orders FROM shop", "GRANT UPDATE ON orders TO shop", "FAIL orders_grants"),
            ("REVOKE SELECT ON orders FROM shop", "GRANT SELECT ON orders TO shop", "FAIL orders_grants"),
            ("UPDATE orders SET state = 'new'", "UPDATE orders SET state = 'pending'", "WARN orders_labels"),
            ("UPDATE paidonce.heartbeats SET beat_at = '2020-01-01'", "UPDATE paidonce.heartbeats SET beat_at = now()", "FAIL poller"),
            ("UPDATE paidonce.migrations SET revision = revision - 1", "UPDATE paidonce.migrations SET revision = revision + 1", "FAIL schema")):
        shop.sql(fault)
        same(_findings(shop), [expected], fault)
        shop.sql(cure)
    try:
        shop.postgres.sql("postgres", "ALTER SYSTEM SET fsync = off; SELECT pg_reload_conf(), pg_sleep(0.2)", role="admin")
        same(_findings(shop), ["FAIL fsync"], "without fsync")
    finally:
        shop.postgres.sql("postgres", "ALTER SYSTEM RESET fsync; SELECT pg_reload_conf(), pg_sleep(0.2)", role="admin")
    with shop.postgres.stopped():
        same(_findings(shop), ["FAIL database"], "in an outage")


def test_check_finds_each_fault_of_the_host(shop):
    shop.open("qvard", serve=False).poll()
    late = subprocess.run([tool("faketime"), "-f", "-10m", RELEASE_BUILD / "paidonce", "check"], env=shop.env, capture_output=True)
    assert late.returncode == 1 and b"FAIL clock" in late.stdout, late
    shop.config.write_text(shop.config.read_text().replace("paid = paid", "paid = done") + "[handler a]\ntopics = alert\nsql = public.absent\n"
                           "[source s]\nprovider = stripe\nsecret = sk_live_example # the new one\n")
    shop.config.chmod(0o644)
    (shop.dir / "handler").chmod(0o644)
    (shop.dir / "spool").rename(shop.dir / "elsewhere")
    same(_findings(shop), ["FAIL file_mode", "FAIL spool", "WARN secret", "FAIL secret", "FAIL handler", "FAIL orders_mapping", "FAIL handler"], "findings")
