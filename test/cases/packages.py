"""The main job outside the checkout: installed from source, from the .deb, and from the drop-in."""
import base64
import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import web
from rig import RELEASE_BUILD, ROOT, Skipped, free_port, same, tool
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


def clone_installs_and_uninstalls(shop):
    if not (ROOT / ".git").exists():
        raise Skipped("this is no git checkout")
    output("git", "clone", "-q", f"file://{ROOT}", shop.dir / "clone")
    make = ["make", "-C", shop.dir / "clone", "-j2", "CFLAGS=-O0", f"DESTDIR={shop.dir}/stage", "PREFIX=/opt/p"]
    output(*make, "install")
    main_job(shop, shop.dir / "stage/opt/p")
    assert "=/opt/p/bin/paidonce-outbox" in (shop.dir / "stage/opt/p/lib/systemd/system/paidonce-outbox.service").read_text()
    output(*make, "uninstall")
    same([path for path in (shop.dir / "stage").rglob("*") if path.is_file()], [], "files left")


def package_is_clean_hardened_and_works(shop):
    package = made("paidonce_*.deb")
    same(output(tool("lintian"), "--allow-root", "--fail-on", "error,warning", package), "", "lintian")
    output("dpkg-deb", "-x", package, shop.dir / "root")
    main_job(shop, shop.dir / "root/usr")
    for program in [*(shop.dir / "root/usr").glob("lib/paidonce/*.fcgi"), *(shop.dir / "root/usr/bin").iterdir(), RELEASE_BUILD / "paidonce.fcgi"]:
        elf = output("readelf", "-Wdl", "--dyn-syms", program)
        assert all(mark in elf for mark in ("PIE", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail", "printf_chk")), program


def manuals_name_every_command_flag_and_setting(shop):
    shop.configure("")
    good, reference = shop.config.read_text(), (ROOT / "docs/reference.md").read_text()
    manual = (RELEASE_BUILD / "paidonce.1").read_text()
    for command in re.findall(r"^  (\w+) {2,}[A-Z]", shop.cli("--help"), re.M):
        flags = set(re.findall(r"^  -(-[\w-]+)", shop.cli(command, "--help"), re.M)) - {"-config", "-help", "-version"}
        assert f".Ss {command}" in manual and f"`{command}" in reference and all(f".It Fl {flag}" in manual for flag in flags), command
    for section in ("orders", "source s", "handler h", "outbox", "http", "accounts", "alerts", "retention"):
        shop.config.write_text(f"{good}[{section}]\nnonsense = 1\n")
        for key in re.search("section takes (.*)", shop.cli("check", expect=2)).group(1).replace(" and ", ", ").split(", "):
            assert all(re.search(rf"\b{key}\b", (ROOT / page).read_text()) for page in ("deploy/man/paidonce.ini.5", "docs/configuration.md")), key
    script = f'. {ROOT}/deploy/completion/paidonce; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _paidonce "$1"; echo "${{COMPREPLY[*]}}"'
    same([output("bash", "-c", script, "-", RELEASE_BUILD / "paidonce", *words) for words in (["reco"], ["jobs", "--st"])],
         ["reconcile record\n", "--state\n"], "completions")


def unpack(shop, home, url=None):
    """As its README says, without a shell: the SQL is pasted."""
    output("tar", "-xzf", made("paidonce-*-dropin-*.tar.gz"), "-C", home)
    shop.database = shop.postgres.new_database()
    sample = (home / "paidonce.ini.sample").rename(home / "paidonce.ini")
    text = re.sub("url = .*", f"url = {url or shop.postgres.url(shop.database)}", sample.read_text())
    sample.write_text(text.replace("secret =", f"secret = {SECRETS['stripe']}") + "[handler h]\ntopics = order.paid\nsql = public.ship\n")
    shop.sql((home / "paidonce/install.sql").read_text() + """INSERT INTO paidonce.orders VALUES ('o1', 'pending', 10, 'EUR');
        CREATE FUNCTION ship(jsonb) RETURNS void LANGUAGE sql AS $$ UPDATE paidonce.orders SET state = 'shipped' $$""")
    paid = session("pi_1", "o1")
    paid.source = "shop"
    return paid


def hosted(shop, modules, directives="", home=None, user="www-data"):
    home = home or shop.dir
    paid = unpack(shop, home)
    shutil.copytree(home / "paidonce/console", home / "public_html/console")
    access = home / "public_html/console/.htaccess"
    access.write_text(access.read_text().replace("/home/YOU", str(shop.dir)))
    output(tool("htpasswd"), "-ci", shop.dir / "paidonce.htpasswd", "owner", input="example")
    web.hand_over(shop.dir)
    web.hand_over(home, f"{user}:")
    del shop.env["PAIDONCE_CONFIG"]
    directives += f"\n<Directory {home}>\nAllowOverride All\n</Directory>"
    with web.apache(shop, [*modules, "rewrite", "dir", *web.LOGIN_MODULES], directives, home / "public_html"):
        same([shop.send(paid), shop.send(paid), shop.request("health", method="GET")[0]], ["applied", "duplicate", 200], "answers")
        login = {"Authorization": "Basic " + base64.b64encode(b"owner:example").decode()}
        same([shop.request("", headers=headers, method="GET", prefix="/console/")[0] for headers in ({}, login)], [401, 200], "the console")
    line = (home / "paidonce/crontab").read_text().split(maxsplit=5)[5].replace("14m", "2s")
    same(output("sh", "-c", line, env={"HOME": str(home)}, user=user if os.geteuid() == 0 else None, cwd="/"), "", "cron's mail")
    same(shop.sql("SELECT state FROM paidonce.orders"), "shipped", "the order")


def dropin_under_cgid(shop):
    hosted(shop, ["cgid"])


def dropin_under_fcgid(shop):
    hosted(shop, ["cgid", "fcgid"])


def dropin_under_suexec(shop):
    if os.geteuid() != 0:
        raise Skipped("suexec needs root")
    with tempfile.TemporaryDirectory(dir="/var/www") as home:  # the only place where Debian's suexec runs anything
        os.chmod(home, 0o755)
        hosted(shop, ["cgid", "suexec"], "SuexecUserGroup nobody nogroup", Path(home), "nobody")


def dropin_needs_nothing_from_the_host(shop):
    if os.geteuid() != 0:
        raise Skipped("chroot needs root")
    jail = shop.dir / "jail"
    (jail / "etc").mkdir(parents=True)
    (jail / "etc/hosts").write_text("127.0.0.1 database.example\n")
    with contextlib.closing(shop.postgres.relay()) as relay:
        paid = unpack(shop, jail, "@URL@")
        config = jail / "paidonce.ini"
        config.write_text(config.read_text().replace("@URL@", f"postgresql://shop@database.example:{relay.port}/{shop.database}"))
        cgi = {"GATEWAY_INTERFACE": "CGI/1.1", "REQUEST_METHOD": "POST", "REQUEST_URI": "/hooks/shop",
               "HTTP_STRIPE_SIGNATURE": paid.headers()["Stripe-Signature"]}
        assert "applied" in output(tool("chroot"), jail, "/public_html/hooks/paidonce.fcgi", env=cgi, input=paid.body.decode())
        output(tool("chroot"), jail, "/paidonce/bin/paidonce-outbox", env={})
        (jail / "export.csv").write_text("é\nid,status,amount,currency\npi_1,paid,10.00,EUR\n", encoding="cp1252")
        output(tool("chroot"), jail, "/paidonce/bin/paidonce", "reconcile", "shop", "--csv", "export.csv", "--encoding", "windows-1252", env={})
    same(shop.sql("SELECT state FROM paidonce.orders"), "shipped", "the order")
    assert {"libc6", "libpq5", "libssl3", "libcurl4", "libfcgi-dev", "SOURCES"} <= {path.name for path in (jail / "paidonce/licences").iterdir()}
