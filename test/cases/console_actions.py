"""The console's forms: in a browser behind Apache with TLS, and sent directly. The role is an operator's."""
import contextlib
import subprocess
from urllib.parse import urlencode

import web
from browser import ENTER, TAB, Browser
from console_forms import books, do, get, hidden, looks_right, open_console, post, preview, slip
from console_steps import MARKUP, words
from rig import same, tool
from scenes import edit_config, holding, is_denied, reasons
from senders import dispute, session


def test_each_action_shows_its_effect_and_is_done_once(shop):
    open_console(shop)
    job = shop.sql("SELECT id FROM paidonce.outbox")
    retry = do(shop, "retry", job=job)
    shop.poll()
    assert "sent before" in post(shop, hidden(retry))[1] and "dead_job" in reasons(shop)
    do(shop, "cancel", job=job)
    assert "job order.paid for order o1" in words(do(shop, "attach", source="stripe", payment="pi_1", order="o1"))
    assert "payment of 10.00 EUR" in words(do(shop, "record", source="manual", fact="paid", payment="BANK-1", order="o3", amount="10.00", currency="eur"))
    shop.send(session("pi_4", None))
    do(shop, "resolve", item=shop.sql("SELECT id FROM paidonce.attention"))
    shop.order("o5")
    missed = session("pi_5", "o5")
    shop.sql(f"""INSERT INTO paidonce.event_log (received_at, event_id, scope, source, via, decision, body)
                 VALUES (now(), '{missed.id}', 'stripe', 'stripe', 'webhook', 'ignored', '\\x{missed.body.hex()}')""")
    do(shop, "reprocess", source="stripe", event=missed.id)
    same(shop.sql("SELECT command, actor, reason FROM paidonce.actions ORDER BY id").splitlines(),
         [f"{command}|owner|{MARKUP}" for command in ("retry", "cancel", "attach", "record", "resolve", "reprocess")], "the log")
    same(([shop.state(order) for order in ("o1", "o3", "o5")], reasons(shop)), (["paid"] * 3, []), "the end")
    assert is_denied(shop, shop.role, "DELETE FROM paidonce.settlements")


def test_confirmation_holds_only_for_the_effect_that_was_shown(shop):
    open_console(shop)
    form = hidden(preview(shop, "attach", source="stripe", payment="pi_1", order="o1"))
    assert "Something has changed" in post(shop, {**form, "order": "o3"})[1]
    shop.send(dispute("pi_1", "funds_withdrawn", "lost", 500))
    page = words(post(shop, form)[1])
    assert "Something has changed" in page and "Charged back 5.00" in page, page
    same((shop.state("o1"), shop.state("o3"), shop.count("actions")), ("pending", "pending", 0), "the orders")


def test_upload_takes_a_providers_export_as_it_is(shop):
    open_console(shop)
    export = ("automatic_payout_id,created,currency,gross,fee,reporting_category,payment_intent_id,payment_metadata[order_id]\n"
              "po_1,2026-09-21 12:00:00,eur,10.00,0.40,charge,pi_3,o3\npo_1,2026-09-21 13:00:00,eur,-2.00,0,refund,pi_2,o2\n")
    form = {"source": "stripe", "file": export}
    assert "names no time zone" in words(preview(shop, "reconcile", **form))
    field, message = slip(shop, "reconcile", zone="Mars", **form)
    assert field == "zone" and "is unknown" in message, message
    shown = words(do(shop, "reconcile", zone="Europe/Berlin", **form))
    for said in ("fees of 0.40 EUR", "payout po_1 of 7.60 EUR", "Order o3 is marked paid", "refund of -2.00 EUR , dated 21 September 2026"):
        assert said in shown, shown
    assert "The books get" not in words(preview(shop, "reconcile", zone="Europe/Berlin", **form))
    same((shop.net(), shop.sql("SELECT paidonce.utc(occurred_at), amount FROM paidonce.fees"), shop.sql("SELECT explained FROM paidonce.payouts")),
         (23, "2026-09-21T10:00:00Z|-0.40", "7.60"), "the books")


def test_upload_books_more_than_one_transaction_holds_and_says_if_it_breaks_off(shop):
    open_console(shop)
    export = "id,status,amount,currency,order_id\n" + "".join(f"pi_x{n:03},paid,1.00,EUR,\n" for n in range(502)) + "pi_y,paid,10.00,EUR,o3\n"
    shown = preview(shop, "reconcile", source="stripe", file=export)
    assert "Differences booked: 503" in words(shown) and "are not listed here: 3" in words(shown), words(shown)[:500]
    with holding(shop, "SELECT paidonce.lock_subject('stripe', 'pi_y')"):
        status, page = post(shop, hidden(shown))
    assert status == 503 and "is incomplete" in page and "file_base64" in hidden(page), words(page)
    assert "may be incomplete" in post(shop, hidden(shown))[1]
    do(shop, "reconcile", source="stripe", file=export)
    same((shop.count("ledger"), shop.state("o3")), (505, "paid"), "in the end")


def test_fees_of_a_long_upload_are_shown_first_and_stored_afterwards(shop):
    open_console(shop)
    export = "balance_transaction_id,created,currency,gross,fee,reporting_category,payment_intent_id\n" + "".join(
        f"txn_{n},2026-09-21 12:00:00,eur,-0.01,0,fee,\n" for n in range(2001))
    shown = preview(shop, "reconcile", source="stripe", file=export)
    assert "fees of 20.01 EUR" in words(shown) and shop.count("fees") == 0, words(shown)
    assert ": done" in post(shop, hidden(shown))[1]
    same(shop.sql("SELECT sum(amount) FROM paidonce.fees"), "-20.01", "the fees")


def test_form_is_refused_without_its_token_origin_or_reason(shop):
    open_console(shop)
    form, before = hidden(preview(shop, "attach", source="stripe", payment="pi_1", order="o1")), books(shop)
    for fields, variables, status in (
            ({"token": ""}, {}, 403), ({"token": "9" + form["token"][1:]}, {}, 403), ({}, {"REMOTE_USER": "other"}, 403),
            ({}, {"HTTP_ORIGIN": "https://other.example"}, 403), ({}, {"HTTP_ORIGIN": "null"}, 403), ({}, {"HTTP_SEC_FETCH_SITE": "same-site"}, 403),
            ({"reason": " "}, {}, 400), ({"reason": "x" * 1001}, {}, 400), ({"action": "migrate"}, {}, 400), ({"order": "absent"}, {}, 400),
            ({"reason": "x" * 70000}, {}, 413), ({}, {"CONTENT_TYPE": "multipart/form-data; boundary=x"}, 400)):
        same(post(shop, {**form, **fields}, **variables)[0], status, (str(fields)[:40], variables))
    get(shop, urlencode(form))
    shop.config = shop.dir / "console.ini"
    edit_config(shop, "actions = yes", "actions = no")
    same((post(shop, form)[0], hidden(get(shop, "page=attention")), books(shop)), (405, {}, before), "without the setting")
    edit_config(shop, "actions = no", "actions = yes")
    assert ": done" in post(shop, form, HTTP_ORIGIN="https://shop.example")[1]


def test_console_role_cannot_act_even_with_the_setting(shop):
    open_console(shop, "console")
    page = get(shop, "page=attention")
    assert not hidden(page) and "grant operator" in page and "paidonce attach" in page
    assert is_denied(shop, shop.role, "SELECT paidonce.jobs_retry(NULL)")


def _tab_to(browser, test):
    for _ in range(30):
        browser.press(TAB)
        if browser.value(f"document.activeElement.{test}"):
            return
    raise AssertionError(f"the keyboard does not reach {test}")


def test_owner_acts_by_keyboard_on_a_phone(shop):
    open_console(shop)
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
            looks_right(browser, page.partition("&")[0])
        _tab_to(browser, "name == 'reason'")
        browser.press("agreed by phone" + ENTER)
        browser.await_text("Attach a payment: confirm")
        looks_right(browser, "confirm")
        _tab_to(browser, "textContent == 'Confirm'")
        browser.press(ENTER)
        browser.await_text("Attach a payment: done")

        browser.type("//input[@name='q']", "#o1" + ENTER)
        browser.await_text("too little")
        browser.click("//a[.='Reconcile']")
        browser.call(browser.element("//input[@name='file']") + "/value", text=str(shop.dir / "export.csv"))
        browser.type("//input[@name='reason']", "month's end" + ENTER)
        browser.await_text("missing here")
        looks_right(browser, "differences")
        same(shop.state("o3"), "pending", "after the dry run")
        browser.click("//button[.='Confirm']")
        browser.await_text("Reconcile: done")
        assert browser.value("!document.body.innerText.includes('missing') && document.querySelector('.effects .tag').textContent") == "booked"
    same((shop.state("o1"), shop.state("o3"), shop.sql("SELECT command, actor FROM paidonce.actions ORDER BY id").split()),
         ("paid", "paid", ["attach|owner", "reconcile|owner"]), "the end")
