"""The hand-written handlers, and pgbench on paidonce's own function."""
import glob
import json
import os
import re
import subprocess

from bench.load import SECONDS
from bench.stage import HERE
from rig import ENV, free_port, listening, tool, wait_until
from senders import SECRETS, qvard

KEYS = {source.upper(): secret for source, secret in SECRETS.items()}


def _prepare(shop):
    shop.sql((HERE / "baselines/schema.sql").read_text())
    shop.env.update(KEYS, DATABASE=shop.postgres.url(shop.database), PYTHONDONTWRITEBYTECODE="1",
                    DSN=f"pgsql:host={shop.postgres.dir};dbname={shop.database};user=shop")


def fastapi(shop):
    """Two workers, with no proxy before them."""
    _prepare(shop)
    shop.port = free_port()
    shop.spawn("/usr/bin/python3", "-m", "uvicorn", "handler:app", "--port", str(shop.port), "--workers", "2", "--no-access-log", cwd=HERE / "baselines")
    wait_until(lambda: shop.log().count("startup complete") == 2, "uvicorn", 60)


def php(shop):
    _prepare(shop)
    (shop.dir / "fpm.conf").write_text(f"[global]\nerror_log = {shop.dir}/log\n[www]\nlisten = {shop.dir}/pool\n"
                                       "pm = static\npm.max_children = 16\nclear_env = no\n")
    shop.spawn(glob.glob("/usr/sbin/php-fpm*")[0], "-F", *(["-R"] if os.geteuid() == 0 else []), "-y", shop.dir / "fpm.conf")
    wait_until((shop.dir / "pool").exists, "PHP-FPM")
    behind_lighttpd(shop, f'server.document-root = "{HERE}/baselines"\nurl.rewrite-once = ("" => "/handler.php")\n'
                          f'fastcgi.server = (".php" => (("socket" => "{shop.dir}/pool")))')


def php_cgi(shop):
    """The same handler as a process for each request, with no php.ini and no extension but PDO's."""
    _prepare(shop)
    (shop.dir / "php.ini").write_text("extension = pdo\nextension = pdo_pgsql\n")
    shop.env.update(PHPRC=str(shop.dir), PHP_INI_SCAN_DIR="")
    as_cgi(shop, HERE / "baselines/handler.php", tool("php-cgi"), [*KEYS, "DSN", "PHPRC", "PHP_INI_SCAN_DIR"])


def as_cgi(shop, script, interpreter="", variables=("PAIDONCE_CONFIG",)):
    """Every URL leads to the script, which gets those of the shop's variables."""
    passed = ", ".join(f'"{name}" => "{shop.env[name]}"' for name in variables)
    behind_lighttpd(shop, f'server.document-root = "{script.parent}"\nurl.rewrite-once = ("" => "/{script.name}")\n'
                          f'cgi.assign = ("{script.suffix}" => "{interpreter}")\nsetenv.add-environment = ({passed})')


def behind_lighttpd(shop, settings):
    shop.port = free_port()
    (shop.dir / "lighttpd.conf").write_text(f'server.modules = ("mod_rewrite", "mod_setenv", "mod_fastcgi", "mod_cgi")\n'
                                            f'server.bind = "127.0.0.1"\nserver.port = {shop.port}\nserver.upload-dirs = ("{shop.dir}")\n{settings}\n')
    shop.spawn(tool("lighttpd"), "-D", "-f", shop.dir / "lighttpd.conf")
    wait_until(lambda: listening(shop.port), "lighttpd")


def pgbench(shop):
    """Calls paidonce.receive as the responder does for a Qvard event. Returns calls a second."""
    first = next(shop.order_numbers)
    shop.order_numbers = iter(range(first + 16 * 2500, 10 ** 9))
    event = json.dumps({"source": "qvard", "scope": "qvard", "via": "webhook", "event_id": "o#/completed", "event_type": "completed",
                        "facts": ["paid"], "payment_id": "o#", "reference": "o#"})
    (shop.dir / "script").write_text(f"\\set n :n + 16\n\\set id :n + :client_id\n"
                                     f"SELECT paidonce.receive(paidonce.schema_revision(), replace('{event}', '#', :id)::jsonb, "
                                     f"'{qvard('o1000000').body.decode()}')")
    before = shop.count("ledger_entries")
    report = subprocess.check_output([tool("pgbench"), "-n", "-Mprepared", "-c16", f"-T{SECONDS}", f"-Dn={first}", "-f", shop.dir / "script",
                                      shop.postgres.url(shop.database)], env=ENV, encoding="utf-8")
    assert shop.count("ledger_entries") - before == int(re.search(r"actually processed: (\d+)", report).group(1)), report
    return float(re.search(r"tps = ([\d.]+)", report).group(1))
