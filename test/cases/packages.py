"""The main job outside the checkout: installed from source, from the .deb, and from the drop-in."""
import base64
import contextlib
import os
import re
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

import web
from rig import RELEASE_BUILD, ROOT, free_port, same, tool, wait_until
from scenes import edit_config
from senders import SECRETS, qvard, session


def output(*argv, **options):
    env = {name: value for name, value in options.pop("env", os.environ).items() if not name.startswith(("MAKE", "MFLAGS"))}
    done = subprocess.run(argv, env=env, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, f"{argv}: {done.stdout[-1500:]}{done.stderr[-1500:]}"
    return done.stdout


def made(pattern):
    """By `make test`, before any case runs."""
    return max(RELEASE_BUILD.glob(pattern), key=lambda path: path.stat().st_mtime)


def main_job(shop, prefix):
    shop.open("qvard", serve=False).order("o1")
    shop.sql("DROP SCHEMA paidonce CASCADE")
    output(prefix / "bin/paidonce", "migrate", env=shop.env, cwd="/")
    shop.pool_port = free_port()
    with socket.create_server(("127.0.0.1", shop.pool_port)) as listener:
        shop.spawn(prefix / "lib/paidonce/paidonce.fcgi", stdin=listener, cwd="/")
    shop.start_lighttpd()
    same([shop.send(qvard("o1")), shop.send(qvard("o1"))], ["applied", "duplicate"], "decisions")
    output(prefix / "bin/paidonce-outbox", env=shop.env, cwd="/")
    same((shop.state("o1"), len(shop.jobs())), ("paid", 1), "the end")


def test_clone_installs_and_uninstalls(shop):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    output("git", "clone", "-q", f"file://{ROOT}", shop.dir / "clone")
    make = ["make", "-C", shop.dir / "clone", "-j2", "CFLAGS=-O0", f"DESTDIR={shop.dir}/stage", "PREFIX=/opt/p"]
    output(*make, "install")
    main_job(shop, shop.dir / "stage/opt/p")
    assert "=/opt/p/bin/paidonce-outbox" in (shop.dir / "stage/opt/p/lib/systemd/system/paidonce-outbox.service").read_text()
    output(*make, "uninstall")
    same([path for path in (shop.dir / "stage").rglob("*") if path.is_file()], [], "files left")


def test_package_is_clean_hardened_and_works(shop):
    package = made("paidonce_*.deb")
    same(output(tool("lintian"), "--allow-root", "--fail-on", "error,warning", package), "", "lintian")
    output("dpkg-deb", "-x", package, shop.dir / "root")
    main_job(shop, shop.dir / "root/usr")
    for program in [*(shop.dir / "root/usr").glob("lib/paidonce/*.fcgi"), *(shop.dir / "root/usr/bin").iterdir(), RELEASE_BUILD / "paidonce.fcgi"]:
        elf = output("readelf", "-Wdl", "--dyn-syms", program)
        assert all(mark in elf for mark in ("PIE", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail", "printf_chk")), program


def test_manuals_name_every_command_flag_and_setting(shop):
    shop.configure("")
    good, reference = shop.config.read_text(), (ROOT / "docs/reference.md").read_text()
    manual = (RELEASE_BUILD / "paidonce.1").read_text()
    for command in re.findall(r"^  (\w+) {2,}[A-Z]", shop.cli("--help"), re.M):
        flags = set(re.findall(r"^  -(-[\w-]+)", shop.cli(command, "--help"), re.M)) - {"-config", "-help", "-version"}
        assert f".Ss {command}" in manual and f"`{command}" in reference and all(f".It Fl {flag}" in manual for flag in flags), command
    for section in ("orders", "source s", "handler h", "outbox", "http", "api", "accounts", "alerts", "retention", "console", "books"):
        shop.config.write_text(f"{good}[{section}]\nnonsense = 1\n")
        for key in re.search("section takes (.*)", shop.cli("check", expect=2)).group(1).replace(" and ", ", ").split(", "):
            assert all(re.search(rf"\b{key}\b", (ROOT / page).read_text()) for page in ("deploy/man/paidonce.ini.5", "docs/configuration.md")), key
    script = f'. {ROOT}/deploy/completion/paidonce; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _paidonce "$1"; echo "${{COMPREPLY[*]}}"'
    same([output("bash", "-c", script, "-", RELEASE_BUILD / "paidonce", *words) for words in (["reco"], ["jobs", "--st"])],
         ["reconcile record\n", "--state\n"], "completions")


def unpack(shop, home, url=None):
    """As its README says, without a shell."""
    output("tar", "-xzf", made("paidonce-*-dropin-*.tar.gz"), "-C", home)
    shop.database = shop.postgres.new_database()
    sample = (home / "paidonce.ini.sample").rename(home / "paidonce.ini")
    text = re.sub("url = .*", f"url = {url or shop.postgres.url(shop.database)}", sample.read_text())
    sample.write_text(text.replace("secret =", f"secret = {SECRETS['stripe']}") + "[handler h]\ntopics = order.paid\nsql = public.ship\n")
    shop.sql("CREATE FUNCTION ship(jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN UPDATE paidonce.orders SET state = 'shipped'; END $$")
    paid = session("pi_1", "o1")
    paid.source = "shop"
    return paid


def cron(home, user=None):
    """Returns what cron would mail."""
    line = (home / "paidonce/crontab").read_text().split(maxsplit=5)[5].replace("14m", "1s")
    return output("sh", "-c", "exec 2>&1; " + line, env={"HOME": str(home), "PATH": "/usr/bin:/bin"}, user=user if os.geteuid() == 0 else None, cwd="/")


EARLIER_LOGIN = """AuthUserFile "HOME/paidonce.htpasswd"
AuthType Basic
AuthName paidonce
Require valid-user

Options +ExecCGI -Indexes
AddHandler cgi-script .fcgi
DirectoryIndex paidonce-console.fcgi
"""


def hosted(shop, modules, directives="", home=None, user="www-data"):
    home = home or shop.dir
    paid = unpack(shop, home)
    web.hand_over(shop.dir)
    web.hand_over(home, f"{user}:")
    del shop.env["PAIDONCE_CONFIG"]
    same(cron(home, user), "", "the first mail")
    web.hand_over(home, f"{user}:")  # suexec minds the group too
    shop.sql("INSERT INTO paidonce.orders VALUES ('o1', 'pending', 10, 'EUR')")
    directives += f"\n<Directory {home}>\nAllowOverride All\n</Directory>"
    with web.apache(shop, [*modules, "rewrite", "dir", *web.LOGIN_MODULES], directives, home / "public_html"):
        same([shop.send(paid), shop.send(paid), shop.request("health", method="GET")[0]], ["applied", "duplicate", 200], "answers")
        web.asks_for_a_password_only_in_private(shop, "/paidonce-console/")
        (home / "public_html/paidonce-console/.htaccess").write_text(EARLIER_LOGIN.replace("HOME", str(home)))
        same(cron(home, user), "", "the mail of the run that finds an earlier release's login")
        web.asks_for_a_password_only_in_private(shop, "/paidonce-console/")
        password = (home / "paidonce-login.txt").read_text().split()[-1]
        login = {"Authorization": "Basic " + base64.b64encode(f"owner:{password}".encode()).decode()}
        refused, shown = [shop.request("?page=setup", headers=headers, method="GET", prefix="/paidonce-console/") for headers in ({}, login)]
        same((refused[0], shown[0], b"/hooks/shop" in shown[2], b"tag failure" in shown[2]), (401, 200, True, False), "the console")
    same((cron(home, user), shop.sql("SELECT state FROM paidonce.orders")), ("", "shipped"), "the next mail, and the order")


def test_upload_over_a_running_dropin_switches_only_when_whole_and_migrated(shop):
    home = shop.dir
    unpack(shop, home)
    same(cron(home), "", "the first mail")
    current, payload = home / "paidonce/current", home / "paidonce/release.tar.gz"
    first, whole = current.resolve(), payload.read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = [shop.spawn(home / "public_html/hooks/paidonce.fcgi", stdin=listener), shop.spawn(home / "paidonce/bin/paidonce-outbox", "--follow")]
    wait_until(lambda: shop.count("heartbeats", "next_within > '0'"), "the poller")
    with tarfile.open(made("paidonce-*-dropin-*.tar.gz")) as archive:
        for member in archive.getmembers():
            if member.isfile():  # in place, as FTP does
                (home / member.name).write_bytes(archive.extractfile(member).read())
    payload.write_bytes(whole[:len(whole) // 2])
    mail = cron(home)
    assert "cannot be unpacked" in mail and current.resolve() == first, mail

    payload.write_bytes(whole[:4] + b"next" + whole[8:])  # gzip's time stamp
    shop.sql("UPDATE paidonce.installation SET orders = orders || '{\"other\": 1}'")
    edit_config(shop, "auto_migrate = yes", "auto_migrate = no")
    mail = cron(home)
    assert "paidonce migrate" in mail and current.resolve() == first, mail
    for process in running:
        process.terminate()
    same([process.wait(20) for process in running], [0, 0], "the programs that ran meanwhile")
    edit_config(shop, "auto_migrate = no", "auto_migrate = yes")
    assert cron(home) == "" and current.resolve() != first
    assert current.resolve().name in (home / "public_html/paidonce-console/paidonce-console.fcgi").read_text()


def test_build_refuses_to_upgrade_a_postgresql_server(shop):
    shop.script("apt-get", f'case $* in *--simulate*) echo "Inst $UPGRADED [15.1] (15.2 Debian)";; install*) touch {shop.dir}/installed;; esac')
    shop.script("sudo", 'exec "$@"')
    for upgraded, status in (("postgresql-15", 1), ("libpq5", 0)):
        env = {**shop.env, "PATH": f"{shop.dir}:{os.environ['PATH']}", "UPGRADED": upgraded}
        done = subprocess.run([ROOT / "deploy/debian-packages", "example-absent"], env=env, capture_output=True)
        same((done.returncode, (shop.dir / "installed").exists()), (status, status == 0), upgraded)


def test_dropin_finds_a_web_folder_per_domain_or_says_that_it_found_none(shop):
    unpack(shop, shop.dir)
    (shop.dir / "public_html/hooks/.htaccess").rename(shop.dir / "access")
    assert "no webhook can arrive" in cron(shop.dir)
    hooks = shop.dir / "domains/shop.example/public_html/hooks"
    hooks.mkdir(parents=True)
    (shop.dir / "access").rename(hooks / ".htaccess")
    same((cron(shop.dir), (hooks / "paidonce.fcgi").exists()), ("", True), "the mail, and the responder")


def test_dropin_under_cgid(shop):
    hosted(shop, ["cgid"])


def test_dropin_under_fcgid(shop):
    hosted(shop, ["cgid", "fcgid"])


def test_dropin_under_suexec(shop):
    if os.geteuid() != 0:
        pytest.skip("suexec needs root")
    with tempfile.TemporaryDirectory(dir="/var/www") as home:  # the only place where Debian's suexec runs anything
        os.chmod(home, 0o755)
        hosted(shop, ["cgid", "suexec"], "SuexecUserGroup nobody nogroup", Path(home), "nobody")


def test_dropin_needs_no_library_from_the_host(shop):
    if os.geteuid() != 0:
        pytest.skip("chroot needs root")
    jail = shop.dir / "jail"
    (jail / "etc").mkdir(parents=True)
    (jail / "etc/hosts").write_text("127.0.0.1 database.example\n")
    with contextlib.closing(shop.postgres.relay()) as relay:
        paid = unpack(shop, jail, "@URL@")
        config = jail / "paidonce.ini"
        (jail / "paidonce-spool").mkdir(mode=0o700)
        config.write_text(config.read_text().replace("@URL@", f"postgresql://shop@database.example:{relay.port}/{shop.database}"))
        output("tar", "-xzf", "release.tar.gz", cwd=jail / "paidonce")
        (jail / "paidonce/paidonce.fcgi").rename(jail / "public_html/hooks/paidonce.fcgi")
        loader = [tool("chroot"), jail, "/paidonce/lib/loader", "--library-path", "/paidonce/lib"]
        output(*loader, "/paidonce/lib/paidonce", "migrate", env={})
        shop.sql("INSERT INTO paidonce.orders VALUES ('o1', 'pending', 10, 'EUR')")
        cgi = {"GATEWAY_INTERFACE": "CGI/1.1", "REQUEST_METHOD": "POST", "REQUEST_URI": "/hooks/shop",
               "HTTP_STRIPE_SIGNATURE": paid.headers()["Stripe-Signature"]}
        assert "applied" in output(tool("chroot"), jail, "/public_html/hooks/paidonce.fcgi", env=cgi, input=paid.body.decode())
        output(*loader, "/paidonce/lib/paidonce-outbox", env={})
        (jail / "export.csv").write_text("é\nid,status,amount,currency\npi_1,paid,10.00,EUR\n", encoding="cp1252")
        output(*loader, "/paidonce/lib/paidonce", "reconcile", "shop", "--csv", "export.csv", "--encoding", "windows-1252", env={"GCONV_PATH": "/paidonce/lib"})
    same(shop.sql("SELECT state FROM paidonce.orders"), "shipped", "the order")
    assert {"libc6", "libpq5", "libssl3", "libcurl4", "libfcgi-dev", "SOURCES"} <= {path.name for path in (jail / "paidonce/licences").iterdir()}
