"""Sends the console's forms as an operator's role, and looks at its pages in a browser."""
import contextlib
import html
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import web
from browser import Browser
from console_steps import MARKUP, ask, words
from rig import same, tool
from scenes import new_role, reasons
from senders import session

# Those of its words that the page breaks over two lines. An id may be broken.
BROKEN_WORDS = """(() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = document.createRange(), broken = [];
    while (walker.nextNode())
        for (const word of walker.currentNode.data.matchAll(/(?<![\\w/])[A-Za-z]{2,}(?!\\w)/g)) {
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(box => Math.round(box.bottom / 8))).size > 1) broken.push(word[0]);
        }
    return broken;
})()"""


def open_console(shop, part="operator"):
    """Order o1 is paid in part, and the job of o2 is dead."""
    script = shop.script("h", "echo out of paper; exit 1")
    shop.open("stripe", handler=f"[handler h]\ntopics = order.paid\nexec = {script}", extra="[outbox]\nmax_attempts = 1\n[console]\nactions = yes")
    for order, total in (("o1", "50.00"), ("o2", "10.00"), ("o3", "10.00")):
        shop.order(order, total)
    for sent in (session("pi_1", "o1", 500), session("pi_2", "o2")):
        shop.send(sent)
    shop.poll()
    admit(shop, part)


def admit(shop, part="operator"):
    """Gives the console a role and a configuration of its own."""
    shop.role = new_role(shop, "owner")
    shop.cli("grant", part, shop.role)
    (shop.dir / "console.ini").write_text(shop.config.read_text().replace("//shop@", f"//{shop.role}@"))


def get(shop, query, **variables):
    return ask(shop, query, PAIDONCE_CONFIG=str(shop.dir / "console.ini"), **variables)[1]


def post(shop, fields, **variables):
    body = urlencode(fields).encode()
    if {"file", "file_base64"} & set(fields):
        body = "".join(f'--x\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n' for name, value in fields.items()).encode() + b"--x--"
        variables["CONTENT_TYPE"] = "multipart/form-data; boundary=x"
    return ask(shop, "", body, REQUEST_METHOD="POST", CONTENT_LENGTH=str(len(body)), HTTP_HOST="shop.example", HTTPS="on",
               PAIDONCE_CONFIG=str(shop.dir / "console.ini"), **variables)


def hidden(page):
    """The hidden fields of the page's first form."""
    form = page.partition("<main")[2].partition('<form method="post"')[2].partition("</form>")[0]
    return {name: html.unescape(value) for name, value in re.findall(r'type="hidden" name="([^"]*)" value="([^"]*)"', form)}


def books(shop):
    return shop.count("ledger"), shop.count("actions"), reasons(shop), shop.sql("SELECT state FROM paidonce.outbox ORDER BY seq")


def preview(shop, action, **fields):
    before = books(shop)
    status, page = post(shop, {**hidden(get(shop, "page=record")), "action": action, "reason": MARKUP, **fields})
    same((status, books(shop)), (200, before), words(page))
    return page


def do(shop, action, **fields):
    shown = preview(shop, action, **fields)
    with ThreadPoolExecutor(3) as pool:
        answers = [words(page) for _, page in pool.map(lambda _: post(shop, hidden(shown)), range(3))]
    same(sorted((": done" in page, "sent before" in page) for page in answers), [(False, True), (False, True), (True, False)], answers)
    return shown


def looks_right(browser, name):
    """$SCREENSHOTS names a folder for a picture of each page."""
    for width, height, scheme in ((1200, 900, "light"), (360, 1300, "dark")):
        browser.emulate(width, height, scheme)
        if "SCREENSHOTS" in os.environ:
            Path(os.environ["SCREENSHOTS"], f"{name}-{scheme}.png").write_bytes(browser.screenshot())
    spilling = "[...document.querySelectorAll('button, .button, .card')].filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
    same(browser.value(f"[document.documentElement.scrollWidth <= innerWidth, {BROKEN_WORDS}, {spilling}]"), [True, [], []], f"{name} on a phone")


def slip(shop, action, **fields):
    """Sends a form that is refused. Returns the field at fault and its message, after seeing that all that was typed is there again."""
    before = books(shop)
    status, page = post(shop, {**hidden(get(shop, "page=record")), "action": action, "reason": MARKUP, **fields})
    values = [html.unescape(value) for value in re.findall('value="([^"]*)"', page)]
    assert status >= 400 and books(shop) == before, words(page)
    assert all(value in values for name, value in {"reason": MARKUP, **fields}.items() if value and name != "file"), (fields, values)
    assert not re.search(r"--[a-z]|`paidonce|\(\w\w[0-9P]\d\d\)", words(page)), words(page)
    field, message = re.search(r'(?:id="about-([a-z-]*)" )?role="alert">([^<]*)', page).groups()
    return field, html.unescape(message)


@contextlib.contextmanager
def browsing(shop):
    """A browser that is logged in behind lighttpd."""
    subprocess.run([tool("htpasswd"), "-ci", shop.dir / "console.htpasswd", "owner"], input=b"example", check=True, capture_output=True)
    web.install(shop, "paidonce-console.fcgi")
    with web.lighttpd(shop, web.shipped(shop, "servers/console-lighttpd.conf")), contextlib.closing(Browser(shop)) as browser:
        browser.open(f"http://owner:example@127.0.0.1:{shop.port}/console")
        browser.open(f"http://127.0.0.1:{shop.port}/console")
        yield browser
