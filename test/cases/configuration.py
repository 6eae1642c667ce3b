"""The configuration as people save it, and as they get it wrong."""
import os
import re
import resource
import shutil
import signal
import subprocess
from urllib.parse import quote

import pytest

from rig import BUILD, ORDERS_SECTION, RELEASE_BUILD, ROOT, process_state, same, wait_until
from senders import SECRETS, qvard

SOURCE = f"[source qvard]\nprovider = qvard\nsecret = {SECRETS['qvard']}\n"
HANDLER = "[handler ship]\ntopics = order.paid\nexec = /bin/true\n"


def _verify(shop, expect=0, secret=None):
    paid = qvard("o1")
    return shop.cli("verify", "qvard", "--header", "x-qvard-signature:" + paid.headers(secret)["X-Qvard-Signature"], stdin=paid.body, expect=expect)


def test_saved_any_way_it_reads_the_same(shop):
    shop.configure(ORDERS_SECTION + SOURCE + HANDLER)
    clean, script = shop.config.read_text(), shop.cli("migrate", "--print")
    for saved in ("\ufeff" + clean.replace("\n", "\r\n"), "".join(f" \t{line}\u00a0 \n" for line in clean.splitlines()).rstrip("\n"),
                  clean.replace(" = ", "=").replace("[source qvard]", "[ Source  qvard ]").replace("paid=", "PAID="),
                  clean.replace("paid = paid", 'paid = "paid"') + "; one\n  # two\n[outbox]\n"):
        shop.config.write_text(saved, newline="")
        _verify(shop)
        same(shop.cli("migrate", "--print"), script, repr(saved[:60]))


def test_secrets_come_from_files_and_the_environment(shop):
    shop.configure("[source qvard]\nprovider = qvard\nsecret_file = key\nsecret_env = SHOP_KEY\nsecret = " + "x" * 8000 + "==")
    (shop.dir / "key").write_bytes(b"\xef\xbb\xbffrom a file\r\n")
    assert "not set" in _verify(shop, 2)
    shop.env["SHOP_KEY"] = "from the environment"
    for secret in ("from a file", "from the environment", "x" * 8000 + "=="):
        _verify(shop, secret=secret)
    (shop.dir / "key").write_text("\n")
    assert "secret is empty" in _verify(shop, 2)


def test_every_error_names_file_line_setting_and_remedy(shop):
    shop.configure(SOURCE)
    good = shop.config.read_text()
    prepaid = "[source more]\nprovider = prepaid\n"
    for added, offset, said in (
            ("secert = x1", 1, "secert: unknown setting; this section takes provider"), ("secret =", 1, "secret: is empty"),
            ("provider = stripe", 1, "provider: already set on line"), ("just words", 1, "expected key = value"),
            ("secret = " + "x" * 9000, 1, "longer than 8192"), ('secret = "hunter2"', 1, "quotes"), ("hunter2hunter2==", 1, "unknown setting"),
            ("scope = a ; the old one", 1, "scope: a comment follows"), ("secret_file = absent", 1, "No such file"),
            ("[sauce x]", 1, "unknown section"), ("[source qvard]", 1, "already began on line"), ("[source]", 1, "needs a name"),
            ("[source health]", 1, "health check"), ("[source more]", 1, "provider: is missing"), (prepaid, 1, "secret: is missing"),
            (prepaid + "secret = whsec_hunter2!", 3, "secret: is the wrong kind of key"), ("[source more]\nprovider = strip", 2, "paidonce providers"),
            ("[source more]\nprovider = square\nsecret = x", 1, "public_url: is missing"),
            ("[source more]\nprovider = qvard\nsecret = x", 1, "keeps its keys with scope = qvard"),
            ("[http]\nmax_body = lots", 2, "max_body = 1 MiB"), ("[orders]\nwait_for = 72", 2, "wait_for = 72h"),
            ("[orders]\ntable = orders", 1, "id_column: is missing"), ("[orders]\ntable = orders; DROP TABLE x", 2, "not an SQL name"),
            ("[accounts]\nlow_balance = 5,00 USD", 2, "decimal point"), (HANDLER.replace("/bin/true", "true"), 3, "absolute path"),
            (HANDLER.replace("order.paid", "orders.*"), 2, "must be order.paid, order.refunded"), ("forward = invoice.[pv]*", 1, "only wildcard"),
            (HANDLER + "concurrency = 1000", 4, "above the limit")):
        shop.config.write_text(good + added + "\n")
        message = _verify(shop, 2)
        assert f"{shop.config}:{good.count(chr(10)) + offset}: " in message and said in message and "hunter2" not in message, message
    for text, said in ((good.encode("utf-16"), "UTF-8"), (re.sub("url = .*", "url = postgresql://a:hunter2%zz@/", good).encode(), ":2: [database] url"),
                       (b"", "url: is missing")):
        shop.config.write_bytes(text)
        message = _verify(shop, 2)
        assert said in message and "hunter2" not in message, message


def test_what_others_can_write_is_refused(shop):
    shop.configure(SOURCE)
    for path, mode in ((shop.config, 0o600), (shop.dir / "spool", 0o700)):
        path.chmod(mode | 0o002)
        assert "chmod o-w" in _verify(shop, 2)
        shop.run("paidonce.fcgi", expect=2)
        path.chmod(mode)


def test_it_is_found_above_the_program_except_in_an_open_folder(shop):
    shop.configure(SOURCE)
    program = shop.dir / "a/b/c/paidonce"
    program.parent.mkdir(parents=True)
    shutil.copy(BUILD / "paidonce", program)
    (shop.dir / "a/paidonce.ini").write_text("planted")
    (shop.dir / "a").chmod(0o777)
    del shop.env["PAIDONCE_CONFIG"]
    same(subprocess.run([program, "migrate", "--print"], env=shop.env, capture_output=True, cwd="/").returncode, 0, "status")
    shop.cli("--config", shop.config, "migrate", "--print")


def test_it_is_found_in_the_current_folder_unless_it_is_another_users(shop):
    shop.configure(SOURCE)
    del shop.env["PAIDONCE_CONFIG"]

    def status():
        return subprocess.run([BUILD / "paidonce", "migrate", "--print"], env=shop.env, capture_output=True, cwd=shop.dir).returncode
    same(status(), 0, "with one's own")
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    shutil.chown(shop.config, "nobody")
    same(status(), 2, "with another's")


def test_every_command_explains_itself(shop):
    commands = re.findall(r"^  (\w+) {2,}[A-Z]", shop.cli("--help"), re.M)
    same(sorted(commands), sorted(path.stem for path in (ROOT / "lib/cli/commands").glob("*.c")), "commands, as the manual and the completion find them")
    for command in commands:
        assert f"\n  paidonce {command}" in shop.cli(command, "--help").split("Examples:")[1], command
        assert "unknown option --nonsense" in shop.cli(command, "--nonsense", expect=2)
        same(shop.cli(command, "--version"), shop.cli("--version"), "version")
    assert "unknown command" in shop.cli("nonsense", expect=2)


def test_secret_in_the_wrong_place_is_never_printed(shop):
    shop.open("qvard", serve=False)
    good = shop.config.read_text()
    here = shop.postgres.dir
    texts = [re.sub("url = .*", f"url = {url}", good) for url in (
        f"postgresql://shop:hunter2/x@localhost/shop?host={here}", f"postgresql://shop:5432/hunter2@localhost/shop?host={here}&user=shop",
        f"postgresql://shop:x@{quote(str(here), safe='')}hunter2@localhost/shop", f"postgresql://shop:hunter2/shop?host={here}",
        shop.postgres.url("shop&password=hunter2"), shop.postgres.url("shop", "shop%3Ahunter2"),
        f"host={here} user= password=hunter2", f"host={here};password=hunter2")]
    texts += [f"{good}[source more]\n{line}\n" for line in (
        "secret_file = hunter2", "api_key_file = a/hunter2", "secret_env = hunter2", "provider = SG.hunter2", "api_url = hunter2", "window = hunter2",
        "secret hunter2", "secret hunter2=x", "api_key hunter:2", "hunter:2", "hunter=2", "secret hunter = 2", "webhook_secret = hunter2")]
    for text in texts:
        shop.config.write_text(text)
        said = shop.cli("check", expect=(1, 2)) + shop.run("paidonce-outbox", expect=(1, 2)).stderr.decode()
        assert "hunter" not in said and re.search(r"\[database\] url|paidonce.ini:\d+", said), said


def test_crash_leaves_no_core_file(shop):
    shop.open("qvard", serve=False).start_pool(0)

    def crash(*argv, stdin=shop.listener):
        process = shop.spawn(*argv, stdin=stdin, cwd=shop.dir, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (largest, largest)))
        wait_until(lambda: process_state(process.pid) == "S", "the program to wait")
        process.send_signal(signal.SIGABRT)
        ending = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_code
        process.wait()
        return ending

    largest = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if crash("sleep", "50") != os.CLD_DUMPED:
        pytest.skip("this machine writes no core files")
    same([crash(RELEASE_BUILD / "paidonce.fcgi"), crash(RELEASE_BUILD / "paidonce-console.fcgi"),
          crash(RELEASE_BUILD / "paidonce-outbox", "--follow"),
          crash(RELEASE_BUILD / "paidonce", "verify", "qvard", stdin=subprocess.PIPE)], [os.CLD_KILLED] * 4, "how they ended")
