"""The console's forms: in a browser behind Apache with TLS, and sent directly. The role is an operator's."""
import contextlib
import html
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import web
from browser import ENTER, TAB, Browser
from console_steps import MARKUP, ask, words
from rig import same, tool
from scenes import edit_config, holding, is_denied, new_role, reasons
from senders import dispute, session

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


def _open(shop, part="operator"):
    """Order o1 is paid in part, and the job of o2 is dead."""
    script = shop.script("h", "echo out of paper; exit 1")
    shop.open("stripe", handler=f"[handler h]\ntopics = order.paid\nexec = {script}", extra="[outbox]\nmax_attempts = 1\n[console]\nactions = yes")
    for order, total in (("o1", "50.00"), ("o2", "10.00"), ("o3", "10.00")):
        shop.order(order, total)
    for sent in (session("pi_1", "o1", 500), session("pi_2", "o2")):
        shop.send(sent)
    shop.poll()
    shop.role = new_role(shop, "owner")
    shop.cli("grant", part, shop.role)
    (shop.dir / "console.ini").write_text(shop.config.read_text().replace("//shop@", f"//{shop.role}@"))


def _get(shop, query, **variables):
    return ask(shop, query, PAIDONCE_CONFIG=str(shop.dir / "console.ini"), **variables)[1]


def _post(shop, fields, **variables):
    body = fields if isinstance(fields, bytes) else urlencode(fields).encode()
    return ask(shop, "", body, REQUEST_METHOD="POST", CONTENT_LENGTH=str(len(body)), HTTP_HOST="shop.example", HTTPS="on",
               PAIDONCE_CONFIG=str(shop.dir / "console.ini"), **variables)


def _hidden(page):
    """The hidden fields of the page's first form."""
    form = page.partition('<form method="post"')[2].partition("</form>")[0]
    return {name: html.unescape(value) for name, value in re.findall(r'type="hidden" name="([^"]*)" value="([^"]*)"', form)}


def _books(shop):
    return shop.count("ledger"), shop.count("actions"), reasons(shop), shop.sql("SELECT state FROM paidonce.outbox ORDER BY seq")


def _preview(shop, action, **fields):
    before = _books(shop)
    status, page = _post(shop, {**_hidden(_get(shop, "page=record")), "action": action, "reason": MARKUP, **fields})
    same((status, _books(shop)), (200, before), words(page))
    return page


def _do(shop, action, **fields):
    preview = _preview(shop, action, **fields)
    with ThreadPoolExecutor(3) as pool:
        answers = [words(page) for _, page in pool.map(lambda _: _post(shop, _hidden(preview)), range(3))]
    same(sorted((": done" in page, "sent before" in page) for page in answers), [(False, True), (False, True), (True, False)], answers)
    return preview


def test_each_action_shows_its_effect_and_is_done_once(shop):
    _open(shop)
    job = shop.sql("SELECT id FROM paidonce.outbox")
    retry = _do(shop, "retry", job=job)
    shop.poll()
    assert "sent before" in _post(shop, _hidden(retry))[1] and "dead_job" in reasons(shop)
    _do(shop, "cancel", job=job)
    assert "job order.paid for order o1" in words(_do(shop, "attach", source="stripe", payment="pi_1", order="o1"))
    assert "payment of 10.00 EUR" in words(_do(shop, "record", source="manual", fact="paid", payment="BANK-1", order="o3", amount="10.00", currency="eur"))
    shop.send(session("pi_4", None))
    _do(shop, "resolve", item=shop.sql("SELECT id FROM paidonce.attention"))
    shop.order("o5")
    missed = session("pi_5", "o5")
    shop.sql(f"""INSERT INTO paidonce.event_log (received_at, event_id, scope, source, via, decision, body)
                 VALUES (now(), '{missed.id}', 'stripe', 'stripe', 'webhook', 'ignored', '\\x{missed.body.hex()}')""")
    _do(shop, "reprocess", source="stripe", event=missed.id)
    same(shop.sql("SELECT command, actor, reason FROM paidonce.actions ORDER BY id").splitlines(),
         [f"{command}|owner|{MARKUP}" for command in ("retry", "cancel", "attach", "record", "resolve", "reprocess")], "the log")
    same(([shop.state(order) for order in ("o1", "o3", "o5")], reasons(shop)), (["paid"] * 3, []), "the end")
    assert is_denied(shop, shop.role, "DELETE FROM paidonce.settlements")


def test_confirmation_holds_only_for_the_effect_that_was_shown(shop):
    _open(shop)
    form = _hidden(_preview(shop, "attach", source="stripe", payment="pi_1", order="o1"))
    assert "Something has changed" in _post(shop, {**form, "order": "o3"})[1]
    shop.send(dispute("pi_1", "funds_withdrawn", "lost", 500))
    page = words(_post(shop, form)[1])
    assert "Something has changed" in page and "Charged back 5.00" in page, page
    same((shop.state("o1"), shop.state("o3"), shop.count("actions")), ("pending", "pending", 0), "the orders")


def test_upload_takes_a_providers_export_as_it_is(shop):
    _open(shop)
    export = ("automatic_payout_id,created,currency,gross,fee,reporting_category,payment_intent_id,payment_metadata[order_id]\n"
              "po_1,2026-09-21 12:00:00,eur,10.00,0.40,charge,pi_3,o3\npo_1,2026-09-21 13:00:00,eur,-2.00,0,refund,pi_2,o2\n")
    form = {"source": "stripe", "file": export, "skip-orders": "yes"}
    assert "names no time zone" in words(_preview(shop, "reconcile", **form))
    status, page = _post(shop, {**_hidden(_get(shop, "page=record")), "action": "reconcile", "reason": "x", "zone": "Mars", **form})
    assert status == 400 and "is unknown" in words(page), words(page)
    _do(shop, "reconcile", zone="Europe/Berlin", **form)
    same((shop.net(), shop.sql("SELECT paidonce.utc(occurred_at), amount FROM paidonce.fees"), shop.sql("SELECT explained FROM paidonce.payouts")),
         (23, "2026-09-21T10:00:00Z|-0.40", "7.60"), "the books")


def test_upload_that_breaks_off_says_so(shop):
    _open(shop)
    form = _hidden(_preview(shop, "reconcile", source="stripe", file="id,status,amount,currency,order_id\npi_3,paid,10.00,EUR,o3\n",
                            **{"skip-orders": "yes"}))
    with holding(shop, "LOCK paidonce.payments IN EXCLUSIVE MODE"):
        status, page = _post(shop, form)
    assert status == 503 and "is incomplete" in page and "send the form again" not in page, words(page)
    assert "may be incomplete" in _post(shop, form)[1]


def test_form_is_refused_without_its_token_origin_or_reason(shop):
    _open(shop)
    form, before = _hidden(_preview(shop, "attach", source="stripe", payment="pi_1", order="o1")), _books(shop)
    for fields, variables, status in (
            ({"token": ""}, {}, 403), ({"token": "9" + form["token"][1:]}, {}, 403), ({}, {"REMOTE_USER": "other"}, 403),
            ({}, {"HTTP_ORIGIN": "https://other.example"}, 403), ({}, {"HTTP_ORIGIN": "null"}, 403), ({}, {"HTTP_SEC_FETCH_SITE": "same-site"}, 403),
            ({"reason": " "}, {}, 400), ({"reason": "x" * 1001}, {}, 400), ({"action": "erase"}, {}, 400), ({"order": "absent"}, {}, 400),
            ({"reason": "x" * 70000}, {}, 413), ({}, {"CONTENT_TYPE": "multipart/form-data; boundary=x"}, 400)):
        same(_post(shop, {**form, **fields}, **variables)[0], status, (str(fields)[:40], variables))
    _get(shop, urlencode(form))
    shop.config = shop.dir / "console.ini"
    edit_config(shop, "actions = yes", "actions = no")
    same((_post(shop, form)[0], _hidden(_get(shop, "page=attention")), _books(shop)), (405, {}, before), "without the setting")
    edit_config(shop, "actions = no", "actions = yes")
    assert ": done" in _post(shop, form, HTTP_ORIGIN="https://shop.example")[1]


def test_console_role_cannot_act_even_with_the_setting(shop):
    _open(shop, "console")
    page = _get(shop, "page=attention")
    assert not _hidden(page) and "grant operator" in page and "paidonce attach" in page
    assert is_denied(shop, shop.role, "SELECT paidonce.jobs_retry(NULL)")


def _looks_right(browser, name):
    """$SCREENSHOTS names a folder for a picture of each page."""
    for width, height, scheme in ((1200, 900, "light"), (360, 1300, "dark")):
        browser.emulate(width, height, scheme)
        if "SCREENSHOTS" in os.environ:
            Path(os.environ["SCREENSHOTS"], f"{name}-{scheme}.png").write_bytes(browser.screenshot())
    same(browser.value(f"[document.documentElement.scrollWidth <= innerWidth, {BROKEN_WORDS}]"), [True, []], f"{name} on a phone")


def _tab_to(browser, test):
    for _ in range(30):
        browser.press(TAB)
        if browser.value(f"document.activeElement.{test}"):
            return
    raise AssertionError(f"the keyboard does not reach {test}")


def test_owner_acts_by_keyboard_on_a_phone(shop):
    _open(shop)
    shop.status(session("pi_9", "o9"), secret="other")
    (shop.dir / "export.csv").write_text("id,status,amount,currency,order_id\npi_1,paid,5.00,EUR,o1\npi_2,paid,10.00,EUR,o2\npi_3,paid,10.00,EUR,o3\n")
    subprocess.run([tool("htpasswd"), "-ci", shop.dir / "console.htpasswd", "owner"], input=b"example", check=True, capture_output=True)
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout tls.pem -out tls.pem".split(),
                   cwd=shop.dir, check=True, capture_output=True)
    web.install(shop, "paidonce-console.fcgi")
    web.hand_over(shop.dir)
    recipe = web.shipped(shop, "servers/console-apache.conf") + "SSLEngine on\nSSLCertificateFile tls.pem"
    with web.apache(shop, ["cgid", "ssl", *web.LOGIN_MODULES], recipe), contextlib.closing(Browser(shop)) as browser:
        browser.open(f"https://owner:example@127.0.0.1:{shop.port}/console")
        for page in ("overview", "jobs", "ledger", "record", "reconcile", "setup", "search&q=o1", "attention"):
            browser.open(f"https://127.0.0.1:{shop.port}/console?page={page}")
            _looks_right(browser, page.partition("&")[0])
        _tab_to(browser, "name == 'reason'")
        browser.press("agreed by phone" + ENTER)
        browser.await_text("Attach a payment: confirm")
        _looks_right(browser, "confirm")
        _tab_to(browser, "textContent == 'Confirm'")
        browser.press(ENTER)
        browser.await_text("Attach a payment: done")

        browser.click("//a[.='Reconcile']")
        browser.call(browser.element("//input[@name='file']") + "/value", text=str(shop.dir / "export.csv"))
        browser.type("//input[@name='reason']", "month's end" + ENTER)
        browser.await_text("missing here")
        _looks_right(browser, "differences")
        same(shop.state("o3"), "pending", "after the dry run")
        browser.click("//button[.='Confirm']")
        browser.await_text("Booked now: 1")
    same((shop.state("o1"), shop.state("o3"), shop.sql("SELECT command, actor FROM paidonce.actions ORDER BY id").split()),
         ("paid", "paid", ["attach|owner", "reconcile|owner"]), "the end")
