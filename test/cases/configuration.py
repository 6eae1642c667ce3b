"""The configuration as people save it, and as they get it wrong."""
import re
import shutil
import subprocess

from rig import BUILD, ORDERS_SECTION, ROOT, same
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


def test_every_command_explains_itself(shop):
    commands = re.findall(r"^  (\w+) {2,}[A-Z]", shop.cli("--help"), re.M)
    same(sorted(commands), sorted(path.stem for path in (ROOT / "lib/cli/commands").glob("*.c")), "commands, as the manual and the completion find them")
    for command in commands:
        assert f"\n  paidonce {command}" in shop.cli(command, "--help").split("Examples:")[1], command
        assert "unknown option --nonsense" in shop.cli(command, "--nonsense", expect=2)
        same(shop.cli(command, "--version"), shop.cli("--version"), "version")
    assert "unknown command" in shop.cli("nonsense", expect=2)
