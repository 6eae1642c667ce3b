"""Plain CGI, one request at a time"""
import shutil
from statistics import median

from bench import load, rivals
from bench.stage import ROUNDS, ratio, rounds, say
from rig import BUILD


def measure(stage):
    shop = stage.shop()
    load.add_orders(shop, (ROUNDS + 1) * 2000)
    (shop.dir / "www").mkdir()
    shutil.copy(BUILD / "paidonce.fcgi", shop.dir / "www/linked.cgi")
    shutil.copy(BUILD / "dropin/paidonce.fcgi", shop.dir / "www/static.cgi")
    rivals.behind_lighttpd(shop, f'server.document-root = "{shop.dir}/www"\ncgi.assign = (".cgi" => "")')
    times = rounds(**{name: lambda name=name: load.payments(shop, "qvard", most=1000, connections=1, prefix=f"/{name}.cgi/").p50_ms
                      for name in ("linked", "static")})
    say("ms per payment: with shared libraries, and the drop-in's", f"{median(times['linked']):.1f}, {median(times['static']):.1f}")
    say("the drop-in's time over the other's", ratio(times["static"], times["linked"]))
    say("the drop-in archive in MB", f"{next(BUILD.glob('paidonce-*-dropin-*.tar.gz')).stat().st_size / 1e6:.1f}")
