"""The manual's own commands, run as they are printed; and its links."""
import contextlib
import csv
import json
import os
import re
import subprocess
import textwrap
from pathlib import Path

from rig import BUILD, ROOT, doc_blocks, ended, free_port, listening, same, tool, wait_until
from scenes import edit_config
from senders import SECRETS, intent


class Reader:
    """Someone with an empty folder and a role that may create databases, who goes through a page block by block."""

    def __init__(self, shop, page):
        self.shop, self.port, self.exports, self.printed = shop, free_port(), "", ""
        text = re.sub(r"https://shop\.example|http://127\.0\.0\.1:8080", f"http://127.0.0.1:{self.port}", (ROOT / page).read_text())
        self.blocks = [(language, textwrap.dedent(code)) for language, code in re.findall(r"```(\w+)\n(.*?) *```", text, re.S)]
        self.role = f"reader_{self.port}"
        shop.postgres.sql("postgres", f"CREATE ROLE {self.role} LOGIN CREATEDB", role="admin")
        shop.postgres.databases += ["shop", "shop_test", "shop_copy"]
        del shop.env["PAIDONCE_CONFIG"]
        shop.env |= {"PGHOST": str(shop.postgres.dir), "PGUSER": self.role, "TMPDIR": str(shop.dir),
                     "PATH": os.pathsep.join([str(BUILD), str(Path(tool("psql")).parent), os.environ["PATH"]]),
                     "ASAN_OPTIONS": shop.env["ASAN_OPTIONS"] + ":intercept_strstr=0"}  # see Shop.run

    def take(self, language):
        found, code = self.blocks.pop(0)
        same(found, language, f"the language of {code!r}")
        return code

    def shell(self, script):
        done = subprocess.run(["sh", "-ec", self.exports + script], cwd=self.shop.dir, env=self.shop.env, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=100)
        assert done.returncode == 0, f"{script}{done.stdout[-1500:]}{done.stderr[-1500:]}"
        self.exports += "".join(re.findall(r"^export .*\n", script, re.M))
        return done.stdout

    def run(self, count=1):
        """The next blocks of commands. A text block after one is what it prints, with ... for anything."""
        for _ in range(count):
            script = self.take("sh")
            self.printed = self.shell(script)
            if self.blocks and self.blocks[0][0] == "text":
                promised = self.take("text")
                assert re.fullmatch(".*".join(map(re.escape, promised.split("..."))), self.printed, re.S), f"{promised}\nbut:\n{self.printed}"
        return script

    def holds(self, database, query, rows):
        wait_until(lambda: self.shop.postgres.sql(database, query, role=self.role) == rows, f"{query} to give {rows}")

    @contextlib.contextmanager
    def serving(self, script="paidonce serve\n"):
        before, rest = script.split("paidonce serve")
        same(rest, "\n", "what follows serve")
        self.shell(before)
        server = self.shop.spawn("sh", "-c", f"{self.exports}exec paidonce serve --listen 127.0.0.1:{self.port}", cwd=self.shop.dir)
        wait_until(lambda: listening(self.port) and "Serving" in self.shop.log(), "serve", 100)
        yield
        server.terminate()
        ended(server)


def _append(path, text):
    path.write_text(path.read_text() + text)


def test_guide_leads_from_an_empty_folder_to_live_mode(shop):
    reader = Reader(shop, "docs/guide.md")
    tables = reader.run()
    reader.run()
    mapping = textwrap.dedent(re.search(r"^    \[orders\]\n(.+\n)+", (ROOT / "docs/guide.md").read_text(), re.M)[0])
    assert mapping in shop.config.read_text(), shop.config.read_text()
    with reader.serving(reader.take("sh")):
        reader.run(2)
        functions, handlers = reader.run(), reader.take("ini")
        _append(shop.config, handlers)
        reader.holds("shop_test", "SELECT order_id FROM parcels", "1")
        reader.run()
    reader.run()

    reader.shell((tables + functions).replace("shop_test", "shop"))
    (shop.dir / "stripe.secret").write_text(SECRETS["stripe"])
    reader.run()
    shop.config, shop.port = shop.dir / "live.ini", reader.port
    _append(shop.config, handlers)
    edit_config(shop, " mail owner@", f" mail --sendmail {shop.script('sendmail', f'cat >> {shop.dir}/mail')} owner@")
    reader.run()
    with reader.serving():
        reader.holds("shop", "SELECT count(*) > 0 FROM paidonce.heartbeats", "t")
        reader.run()
        assert not re.search("^(WARN|FAIL)", reader.printed, re.M), reader.printed
        reader.run()
        reader.shell("paidonce-outbox")
        wait_until(lambda: (shop.dir / "mail").exists() and "rejected signatures of stripe" in (shop.dir / "mail").read_text(), "the alert")
        same(shop.send(intent("pi_1", "1", 1999)), "applied", "a live payment")
        reader.holds("shop", "SELECT state FROM orders JOIN parcels ON order_id = id", "paid")
        reader.run()
    same(reader.blocks, [], "blocks that were not run")


def test_readme_pays_and_fulfils_an_order_of_ones_own_table(shop):
    reader = Reader(shop, "README.md")
    reader.shell("""createdb shop; psql -q shop -c "CREATE TABLE orders (id int PRIMARY KEY, status text, total numeric, currency text);
                    INSERT INTO orders VALUES (1000, 'paid', 5, 'EUR'), (1001, 'pending', 19.99, 'EUR')" """)
    with reader.serving(reader.take("sh")):
        reader.run()
        reader.holds("shop_copy", "SELECT status, state FROM orders, paidonce.outbox WHERE orders.id = 1001", "paid|done")
    reader.holds("shop", "SELECT status FROM orders WHERE id = 1001", "pending")
    same((json.loads((shop.dir / "shipped").read_text())["order_id"], reader.blocks), ("1001", []), "what was shipped, and blocks that were not run")


def test_split_cart_is_paid_as_a_whole_or_not_at_all(shop):
    blocks = doc_blocks(ROOT / "docs/split-carts.md")
    shop.open("stripe", table=blocks["sql"][0], orders=blocks["ini"][0])
    shop.sql("""INSERT INTO orders (cart_id, total, currency) SELECT 'c' || n, total, 'EUR' FROM generate_series(1, 3) n, unnest('{30,20}'::int[]) total;
                UPDATE orders SET state = 'cancelled' WHERE cart_id = 'c3' AND total = 20""")
    same([shop.send(intent(f"pi_{n}", cart, cents)) for n, (cart, cents) in enumerate([("c1", 5000), ("c1", 5000), ("c2", 3000), ("c3", 5000)])],
         ["applied", "already_paid", "amount_mismatch", "not_payable"], "decisions")
    shop.poll()
    same((shop.sql("SELECT cart_id FROM orders WHERE state = 'paid'").split(), [job["order_id"] for job in shop.jobs()]),
         (["c1", "c1"], ["c1"]), "paid orders, and jobs")


def test_removing_keeps_the_ledger_and_the_orders(shop):
    shop.open("stripe").order("o1")
    shop.send(intent("pi_1", "o1"))
    reader = Reader(shop, "docs/removing.md")
    reader.exports = f"export PAIDONCE_CONFIG={shop.config}\n"
    reader.run()
    shop.sql(reader.take("sql"))
    rows = csv.DictReader((shop.dir / "ledger.csv").read_text().splitlines())
    same(([(row["order_id"], row["amount"]) for row in rows], shop.state("o1")), ([("o1", "10.00")], "paid"), "what is left")


def _prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def _anchors(page):
    """As GitHub makes them of the headings."""
    anchors = set()
    for heading in re.findall(r"^#+ (.*)", _prose(page), re.M):
        anchor = re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        anchors.add(next(name for name in (anchor, *(f"{anchor}-{n}" for n in range(1, 99))) if name not in anchors))
    return anchors


def _leads_somewhere(folder, link, page=None):
    path, _, anchor = link.partition("#")
    target = folder / path if path else page
    return target.exists() and (not anchor or anchor in _anchors(target))


def test_every_link_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/README.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", _prose(page))]
    same([f"{page.relative_to(ROOT)}: {link}" for page, link in links if not _leads_somewhere(page.parent, link, page)], [], "broken links")
    linked = {(page.parent / link.partition("#")[0]).resolve() for page, link in links}
    same([str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md") if page not in linked], [], "pages that no link leads to")


def test_every_page_that_the_product_names_exists():
    files = [path for folder in ("lib", "deploy", "providers", "migrations") for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = [(path, page) for path in files for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.\w+(?:#[\w-]+)?", path.read_text(errors="replace"))]
    assert named
    same([f"{path.relative_to(ROOT)}: {page}" for path, page in named if not _leads_somewhere(ROOT, page)], [], "missing pages")
