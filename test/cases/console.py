"""The web console: in a real browser, behind each shipped login, and asked directly."""
import base64
import contextlib
import csv
import html
import re
import subprocess

import web
from browser import ENTER, Browser
from rig import BUILD, ENV, same, tool, wait_until
from scenes import new_role, pay
from senders import prepaid, qvard, refund, session

MARKUP = '<img src=x id="evil">&\'é'
PAGES = ("", "page=attention", "page=jobs", "page=ledger", "page=ledger.csv", "page=search&q=o1")


def _prepare(shop):
    """With a role that can only read, and a configuration that holds nothing else."""
    shop.open("stripe", "prepaid").order("o1")
    shop.order(MARKUP)
    paid = session("pi_1", "o1", customer_email="buyer@example.org")
    for sent in (paid, paid, refund("pi_1", "a", 250), session("pi_2", MARKUP, 500), prepaid("message.received", "acme", message_id="m1", text="private")):
        shop.send(sent)
    shop.poll()
    role = new_role(shop, "support")
    shop.cli("grant", "console", role)
    (shop.dir / "console.ini").write_text(f"[database]\nurl = {shop.postgres.url(shop.database, role)}\n")
    subprocess.run([tool("htpasswd"), "-ci", shop.dir / "console.htpasswd", "owner"], input=b"example", check=True, capture_output=True)
    web.install(shop, "paidonce-console.fcgi")
    return role


def ask(shop, query, **variables):
    cgi = {"GATEWAY_INTERFACE": "CGI/1.1", "REQUEST_METHOD": "GET", "REMOTE_USER": "owner", "REMOTE_ADDR": "127.0.0.1", "QUERY_STRING": query}
    done = subprocess.run([BUILD / "paidonce-console.fcgi"], env={**shop.env, **cgi, **variables}, capture_output=True, input=b"")
    head, _, body = done.stdout.decode().partition("\r\n\r\n")
    assert "Cache-Control: no-store" in head and "Content-Security-Policy: default-src 'none';" in head, done
    return int(head.split()[1]), body


def support_finds_an_order_and_downloads_the_ledger(shop):
    _prepare(shop)
    with web.lighttpd(shop, web.shipped(shop, "servers/console-lighttpd.conf")), contextlib.closing(Browser(shop)) as browser:
        same(shop.request("", method="GET", prefix="/console")[0], 401, "without a login")
        browser.open(f"http://owner:example@127.0.0.1:{shop.port}/console")
        browser.await_text("something needs a person")
        same(browser.value("getComputedStyle(document.querySelector('header')).display"), "flex", "the style, under the policy")
        browser.type("//input[@name='q']", " o1 " + ENTER)
        browser.await_text("2.50 refunded")
        same(browser.value("[...document.querySelectorAll('.timeline .kind')].map(e => e.textContent)"),
             "delivery ledger job delivery delivery ledger job attempt attempt".split(), "the timeline")
        browser.click("//ol//a")
        browser.await_text("Event evt_")

        browser.click("//a[.='Attention']")
        browser.click("//article//a")
        browser.await_text(f"Order {MARKUP}")
        same(browser.value("[document.querySelector('img'), document.querySelector('[name=q]').value]"), [None, MARKUP], "markup")

        browser.emulate(360, 700)
        for page in PAGES[:4] + PAGES[5:]:
            browser.open(f"http://127.0.0.1:{shop.port}/console?{page}")
            assert browser.value("document.documentElement.scrollWidth <= innerWidth && !!document.querySelector('main')"), f"{page} on a phone"
        browser.click("//a[.='Ledger']")
        browser.click("//button[.='Download CSV']")
        wait_until((shop.dir / "ledger.csv").exists, "the download")
    with open(shop.dir / "ledger.csv", encoding="utf-8") as file:
        same([(row["order_id"], row["amount"]) for row in csv.DictReader(file)], [("o1", "10.00"), ("o1", "-2.50"), (MARKUP, "5.00")], "the ledger")


def apaches_recipe_asks_for_a_login(shop):
    _prepare(shop)
    web.hand_over(shop.dir)
    with web.apache(shop, ["cgid", *web.LOGIN_MODULES], web.shipped(shop, "servers/console-apache.conf")):
        answers = [shop.request("?page=ledger", headers={"Authorization": "Basic " + base64.b64encode(login).decode()}, method="GET", prefix="/console")
                   for login in (b"owner:wrong", b"owner:example")]
    same([(status, b"evt_" in body) for status, _, body in answers], [(401, False), (200, True)], "answers")


def no_login_or_no_tls_gets_no_data(shop):
    _prepare(shop)
    for page in PAGES:
        for variables in ({"REMOTE_USER": ""}, {"REMOTE_USER": "", "HTTP_REMOTE_USER": "owner", "HTTPS": "on"},
                          {"REMOTE_ADDR": "192.0.2.1"}, {"REMOTE_ADDR": "192.0.2.1", "HTTPS": "off", "HTTP_X_FORWARDED_PROTO": "https"}):
            status, body = ask(shop, page, **variables)
            assert status == 403 and "o1" not in body and "evt_" not in body, (page, variables)
        same(ask(shop, page, REMOTE_ADDR="192.0.2.1", HTTPS="on")[0], 200, page)
    same([ask(shop, query)[0] for query in ("page=x", "page=ledger&from=31.1.", "page=jobs&after=x", "page=search&q=%00%ff", "page=search&q=o1&before=1")],
         [404, 400, 400, 200, 400], "odd requests")
    same(ask(shop, "", REQUEST_METHOD="POST")[0], 405, "a POST")
    with shop.postgres.stopped():
        status, body = ask(shop, "")
    assert status == 503 and str(shop.postgres.dir) not in body


def role_reads_every_page_but_no_body_and_writes_nothing(shop):
    role = _prepare(shop)
    for page in (*PAGES, "page=search&q=acme", "page=search&q=m1", "page=search&q=pi_1"):
        status, body = ask(shop, page, PAIDONCE_CONFIG=str(shop.dir / "console.ini"))
        assert status == 200 and not re.search("buyer@|private|Nothing has arrived", body), page
    assert "not readable from here" in ask(shop, "", PAIDONCE_CONFIG=str(shop.dir / "console.ini"))[1]
    for query in ("SELECT body FROM paidonce.event_log", "TABLE paidonce.events", "SELECT text FROM paidonce.inbox", "DELETE FROM paidonce.outbox_jobs",
                  "SELECT paidonce.receive('{}', '')"):
        done = subprocess.run([tool("psql"), "-Xc", query, shop.postgres.url(shop.database, role)], env=ENV, capture_output=True)
        assert b"permission denied" in done.stderr, query


def empty_pages_say_so_and_long_ones_page(shop):
    shop.open("qvard")
    for page, said in zip(PAGES, ("No delivery in the last", "Nothing needs a person", "No  jobs", "No entries", "id,booked_at", "Nothing has arrived")):
        assert said in ask(shop, page)[1], page
    pay(shop, 120)
    shop.send_together([qvard(f"x{n}") for n in range(120)])
    for query, prefix in (("page=ledger&from=2020-01-01&to=2999-01-01", "o"), ("page=jobs&state=pending", "o"), ("page=attention", "x")):
        seen = []
        while query:
            body = ask(shop, query)[1]
            seen += re.findall(rf'as=order&amp;q={prefix}(\d+)"', body)
            query = html.unescape("".join(re.findall(r'class="button more" href="\?([^"]*)', body)))
        same((len(seen), len(set(seen))), (120, 120), "rows over all pages")
    assert "No entries" in ask(shop, "page=ledger&to=2020-01-01")[1]
