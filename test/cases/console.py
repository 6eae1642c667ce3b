"""The web console: in a real browser, behind each shipped login, and asked directly."""
import base64
import contextlib
import csv
import html
import json
import re
import subprocess
from urllib.parse import quote

import web
from browser import Browser
from console_steps import MARKUP, ask, read, words
from rig import BUILD, same, tool, wait_until
from scenes import edit_config, is_denied, new_role, pay, reconcile
from senders import charge, dispute, prepaid, qvard, refund, session
from subscribers import Stripe, plain_life

PAGES = ("", "page=attention", "page=jobs", "page=subscriptions", "page=ledger", "page=ledger.csv", "page=search&q=o1", "page=setup")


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


def test_support_finds_an_order_and_downloads_the_ledger(shop):
    _prepare(shop)
    real_ip = 'server.modules += ("mod_extforward")\nextforward.headers = ("X-Real-IP")\nextforward.forwarder = ("127.0.0.1" => "trust")\n'
    with web.lighttpd(shop, real_ip + web.shipped(shop, "servers/console-lighttpd.conf")), contextlib.closing(Browser(shop)) as browser:
        web.asks_for_a_password_only_in_private(shop, "/console")
        browser.open(f"http://owner:example@127.0.0.1:{shop.port}/console")
        browser.await_text("Something needs a look")
        same(browser.value("getComputedStyle(document.querySelector('header')).display"), "flex", "the style, under the policy")
        browser.value("document.querySelector('[name=q]').value = '\\tOrder\\t#O\\u200b1.'")  # as if pasted
        browser.click("//button[.='Find']")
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
        for page in (page for page in PAGES if not page.endswith(".csv")):
            browser.open(f"http://127.0.0.1:{shop.port}/console?{page}")
            assert browser.value("document.documentElement.scrollWidth <= innerWidth && !!document.querySelector('main')"), f"{page} on a phone"
        browser.click("//a[.='Ledger']")
        browser.click("//button[.='Download CSV']")
        wait_until(lambda: any(path.stat().st_size for path in shop.dir.glob("ledger-2026-09.csv")), "the download")  # it is empty at first
    with open(shop.dir / "ledger-2026-09.csv", encoding="utf-8") as file:
        same([(row["order_id"], row["amount"]) for row in csv.DictReader(file)], [("o1", "10.00"), ("o1", "-2.50"), (MARKUP, "5.00")], "the ledger")


def test_apaches_recipe_asks_for_a_login(shop):
    _prepare(shop)
    web.hand_over(shop.dir)
    with web.apache(shop, ["cgid", *web.LOGIN_MODULES], web.shipped(shop, "servers/console-apache.conf")):
        web.asks_for_a_password_only_in_private(shop, "/console")
        answers = [shop.request("?page=ledger", headers={"Authorization": "Basic " + base64.b64encode(login).decode()}, method="GET", prefix="/console")
                   for login in (b"owner:wrong", b"owner:example")]
    same([(status, b"evt_" in body) for status, _, body in answers], [(401, False), (200, True)], "answers")


def test_no_login_or_no_tls_gets_no_data(shop):
    _prepare(shop)
    for page in PAGES:
        for variables in ({"REMOTE_USER": ""}, {"REMOTE_USER": "", "HTTP_REMOTE_USER": "owner", "HTTPS": "on"},
                          {"HTTP_X_FORWARDED_PROTO": "http"}, {"REMOTE_ADDR": "192.0.2.1"},
                          {"REMOTE_ADDR": "192.0.2.1", "HTTPS": "off", "HTTP_X_FORWARDED_PROTO": "https"}):
            status, body = ask(shop, page, **variables)
            assert status == 403 and "o1" not in body and "evt_" not in body, (page, variables)
        same(ask(shop, page, REMOTE_ADDR="192.0.2.1", HTTPS="on")[0], 200, page)
    same([ask(shop, query)[0] for query in ("page=x", "page=ledger&from=31.1.", "page=jobs&after=x", "page=search&q=%00%ff", "page=search&q=o1&before=1")],
         [404, 400, 400, 200, 400], "odd requests")
    same(ask(shop, "", b"action=retry", REQUEST_METHOD="POST", CONTENT_LENGTH="12")[0], 405, "a POST")
    with shop.postgres.stopped():
        status, body = ask(shop, "")
    assert status == 503 and str(shop.postgres.dir) not in body


def test_role_reads_every_page_but_no_body_and_writes_nothing(shop):
    role = _prepare(shop)
    for page in (*PAGES, "page=search&q=acme", "page=search&q=m1", "page=search&q=pi_1"):
        status, body = ask(shop, page, PAIDONCE_CONFIG=str(shop.dir / "console.ini"))
        assert status == 200 and not re.search("buyer@|private|Nothing was found", body), page
    assert "not readable from here" in ask(shop, "", PAIDONCE_CONFIG=str(shop.dir / "console.ini"))[1]
    for query in ("SELECT body FROM paidonce.event_log", "TABLE paidonce.events", "SELECT text FROM paidonce.inbox", "DELETE FROM paidonce.outbox_jobs",
                  "SELECT paidonce.receive(0, '{}', '')"):
        assert is_denied(shop, role, query), query


def test_empty_pages_say_so_and_long_ones_page(shop):
    shop.open("qvard")
    for page, said in zip(PAGES, ("No delivery in the last", "Nothing needs a person", "No  jobs", "subscriptions</h2>",
                                  "No entries", "id,booked_at", "Nothing was found")):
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
    assert "past the last item" in read(shop, "page=attention&after=9999")


def shows(shop, *conditions):
    """The overview and `status` name the same conditions, each with its next step."""
    status, page = json.loads(shop.run("paidonce", "status", "--json", expect=int("database_down" in conditions)).stdout), read(shop, "")
    same(sorted(row["condition"] for row in status["conditions"]), sorted(conditions), "conditions")
    assert all(row["step"] in page for row in status["conditions"]) and ("nothing needs a person" in page) == (not conditions), page
    return page


def test_overview_is_green_only_when_all_is_well(shop):
    shop.open("stripe", handler=f"[handler h]\ntopics = order.paid\nexec = {shop.script('h', 'echo out of paper; exit 1')}").order("o1")
    shows(shop, "poller_late")
    shop.poll()
    shows(shop)
    shop.status(session("pi_1", "o1"), secret="other")
    assert not re.search(r"\blog\b", shows(shop, "rejected_signatures"))
    for sent in (session("pi_1", "o1"), refund("pi_1", "a", 100)):
        shop.send(sent)
    shop.poll()
    reconcile(shop, "id,status,amount,currency\npi_1,paid,11.00,EUR\n", source="stripe")
    shop.sql("UPDATE paidonce.heartbeats SET beat_at = now() - interval '34 min'")
    assert "(payment.refunded)" in shows(shop, "failing_jobs", "unhandled_jobs", "reconciliation_differences", "poller_late")
    assert "out of paper" in read(shop, "page=jobs")
    with shop.postgres.stopped():
        same(shop.status(session("pi_2", "Spooled-2")), 503, "the answer")
        page = shows(shop, "database_down", "spool_files", "unavailable")
        assert "wait in the spool: 1" in page and "unknown" in page and "No money moved" not in page
        assert "waits in the spool" in read(shop, "page=search&q=spooled-2")
    assert "waits in the spool" in read(shop, "page=search&q=pi_2") and "waits in the spool" in shop.cli("show", "pi_2", expect=1)


def test_console_that_is_set_up_wrongly_says_so_and_blames_no_outage(shop):
    shop.open("qvard", serve=False)
    good = shop.config.read_text()
    for old, new, said in (("[database]", "[database]\nmode = test", "installed in live mode"), ("[database]", "[database]\nschema = other", "migrate"),
                           ("//shop@", f"//{new_role(shop, 'ungranted')}@", "permission denied")):
        shop.config.write_text(good.replace(old, new))
        for page in (read(shop, ""), read(shop, "page=jobs"), shop.cli("status", expect=1)):
            assert said in page and not re.search("is down|be reached|Start PostgreSQL", page), page


def test_stopped_service_is_missed_at_once(shop):
    poller = shop.open("qvard", serve=False).spawn(BUILD / "paidonce-outbox", "--follow")
    wait_until(lambda: shop.count("heartbeats", "next_within > '0'"), "the poller")
    shows(shop)
    poller.terminate()
    same(poller.wait(20), 0, "its status")
    shows(shop, "poller_late")


def test_order_opens_with_where_it_stands(shop):
    role = _prepare(shop)
    for order in ("short", "unpaid", "77"):
        shop.order(order, "50.00")
    for sent in (session("pi_3", "short", 500), session("77", None, 5000)):
        shop.send(sent)
    shop.order("other", "50.00")
    shop.cli("attach", "stripe", "77", "other", "--reason", "by phone")
    assert ("part paid, and not fulfilled by paidonce Total 50.00 EUR Paid 5.00 EUR Refunded 0.00 EUR Charged back 0.00 EUR Missing 45.00 EUR "
            "State in the shop pending") in read(shop, "page=search&q=short")
    assert "tag paid" not in ask(shop, "page=search&q=short")[1].partition("<main")[2]
    assert "unpaid, and not fulfilled" in read(shop, "page=search&q=unpaid") and "part refunded, fulfilment done" in read(shop, "page=search&q=o1")
    same(["by phone" in read(shop, f"page=search&as=order&q={order}") for order in ("77", "other")], [False, True], "whose action it is")

    limited = {"PAIDONCE_CONFIG": str(shop.dir / "console.ini")}
    assert "Missing 45.00 EUR State in the shop unknown" in read(shop, "page=search&q=short", **limited)
    assert "such an order is unknown" in read(shop, "page=search&q=unpaid", **limited)
    shop.sql(f"GRANT SELECT ON orders TO {role}")
    assert "State in the shop pending" in read(shop, "page=search&q=unpaid", **limited)


def test_search_takes_what_a_dashboard_gives(shop):
    shop.open("stripe")
    for order in ("A-1001", "A-1002", "B-7"):
        shop.order(order)
    for sent in (session("pi_3AbC", "A-1001"), charge("pi_3AbC"), refund("pi_3AbC", "a", 100), dispute("pi_3AbC", "created", "needs_response"),
                 session("pi_3aXy", "A-1002")):
        shop.send(sent)
    job = shop.sql("SELECT id FROM paidonce.outbox WHERE order_id = 'A-1002'")
    found = {"a-1001": "order A-1001", "\t A-1001 ": "order A-1001", "#B-7": "order B-7", "b-7": "order B-7", "PI_3ab": "payment pi_3AbC",
             job: f"job {job}", job[:12].upper(): f"job {job}", "pi_3a": "payment pi_3AbC payment pi_3aXy", "a-10": "order A-1001 order A-1002",
             "pi_%": "Nothing was found", **dict.fromkeys(("cs_pi_3AbC", "CH_pi_3ab", "re_pi_3AbC_a", "dp_pi_3AbC"), "payment pi_3AbC")}
    for collected in (False, True):
        for text, heading in found.items():
            assert heading in read(shop, f"page=search&q={quote(text)}"), (text, collected)
        shop.sql("UPDATE paidonce.event_log SET received_at = received_at - interval '1 h'; SELECT paidonce.summarise()")
    same(ask(shop, "page=search&q=" + "x" * 256)[0], 400, "a long id")


def test_search_opens_no_order_by_the_start_of_its_id(shop):
    shop.open("stripe").order("1001")
    shop.send(session("pi_1", "1001"))
    page = read(shop, "page=search&q=100")
    assert "Ids like" in page and "Total" not in page, page
    assert "Total" in read(shop, "page=search&q=%231001")


def test_order_that_is_refunded_in_part_is_not_called_paid(shop):
    shop.open("stripe").order("o1")
    for sent in (session("pi_1", "o1"), refund("pi_1", "a", 990)):
        shop.send(sent)
    assert "part refunded" in read(shop, "page=search&q=o1")


def test_advice_never_ships_an_order_whose_money_has_gone(shop):
    shop.open("stripe", handler="[handler h]\ntopics = order.paid\nexec = /bin/false\n[outbox]\nmax_attempts = 1")
    for n, amount in ((1, 500), (2, 1000)):
        shop.order(f"o{n}")
        shop.send(session(f"pi_{n}", f"o{n}", amount))
    shop.poll()
    shop.send(refund("pi_1", "a", 100))
    page = read(shop, "page=attention")
    assert all(part in page for part in ("1.00 has been refunded", "paidonce attach", "marked paid and fulfilled", "paidonce retry")), page
    for n, amount in ((1, 400), (2, 1000)):
        shop.send(dispute(f"pi_{n}", "funds_withdrawn", "lost", amount))
    page = read(shop, "page=attention") + read(shop, "page=jobs&state=dead")
    assert "4.00 has been charged back" in page and "fulfilment is held" in page, page
    assert not re.search("<pre>paidonce (attach|retry)", ask(shop, "page=attention")[1] + ask(shop, "page=jobs")[1])


def test_setup_shows_the_url_and_why_the_schema_is_missing(shop):
    shop.configure("[orders]\ntable = public.later\nid_column = id\nstate_column = state\npaid = paid\nunchecked = amount, currency\n"
                   "[source shop]\nprovider = qvard\nsecret = example\n")
    shop.run("paidonce-outbox", expect=1)
    same(shop.sql("SELECT to_regnamespace('paidonce')"), "", "the schema, without the setting")
    edit_config(shop, "[spool]", "auto_migrate = yes\n[spool]")
    shop.run("paidonce-outbox", expect=1)
    page = read(shop, "page=setup", HTTP_HOST="shop.example")
    assert "https://shop.example/hooks/shop" in page and "there is no table public.later" in page, page
    shop.sql("CREATE TABLE later (id text PRIMARY KEY, state text)")
    shop.run("paidonce-outbox", expect=0)
    assert "failure" not in read(shop, "page=setup")
    edit_config(shop, "paid = paid", "paid = settled")
    shop.run("paidonce-outbox", expect=0)
    same(shop.sql("SELECT orders->>'paid' FROM paidonce.installation"), "settled", "the mapping")


def test_order_status_and_advice_tell_of_waivers_disputes_and_spare_money(shop):
    shop.open("stripe")
    for order in ("waived", "disputed", "spare", "gone"):
        shop.order(order)
        shop.send(session(order + "_1", order, 400))
    shop.cli("attach", "stripe", "waived_1", "waived", "--reason", "goodwill")
    for sent in (dispute("disputed_1", "created", "needs_response", 400), session("spare_2", "spare"), refund("gone_1", "a", 399)):
        shop.send(sent)
    assert "Waived by attaching 6.00 EUR" in read(shop, "page=search&q=waived") and "disputed, and not" in read(shop, "page=search&q=disputed")
    same(shop.sql("SELECT order_id, split_part(remedy, ' ', 2), split_part(cause, '; ', 2) FROM paidonce.attention ORDER BY 1").splitlines(),
         ["disputed|attach|it is disputed", "gone|resolve|3.99 has been refunded", "spare|resolve|the order is paid without it, so refund it"], "items")


def test_webhook_to_a_mistyped_url_is_a_condition(shop):
    shop.open("stripe").poll()
    same(shop.request(".env", method="GET")[0], 404, "status of a crawler's visit")
    assert "a source that is not configured" not in read(shop, "")
    same(shop.request("strpe")[0], 404, "status")
    assert "a source that is not configured" in read(shop, "")


def test_subscription_is_listed_and_found_with_its_invoices(shop):
    shop.open(extra="[source stripe]\nprovider = stripe\nsecret = whsec_exampleOnlyStripeSecret\nsubscriptions = yes")
    life = plain_life(reference=MARKUP)
    life.bills[1].back = "refund"
    shop.send_together([*Stripe(basil=True).tell(life), *(event for n in range(2, 53) for event in Stripe(basil=True).tell(plain_life(f"sub_{n}", months=1)))])
    role = new_role(shop, "support")
    shop.cli("grant", "console", role)
    edit_config(shop, shop.postgres.url(shop.database), shop.postgres.url(shop.database, role))
    for text in ("sub_1", "csub_1", MARKUP, "CSUB_1", "in_sub_1_1"):
        status, page = ask(shop, f"page=search&q={quote(text)}")
        assert status == 200 and MARKUP not in page, page
        for said in ("No access since 2025-07-15 15:06:40 UTC The payment for the latest period was refunded", f"{MARKUP} no access active 2025-07-15 15:06:40",
                     "in_sub_1_1 2025-07-15 15:06:40 2025-08-14 15:06:40 refunded 29.00 EUR", "active on plan basic"):
            assert said in words(page), (said, words(page))
    pages = [ask(shop, f"page=subscriptions&state=active{after}")[1] for after in ("", "&after=50")]
    same(([page.count("as=subscription&") for page in pages], ["after=" in page for page in pages]), ([50, 2], [True, False]), "pages")
    assert "No ended subscriptions" in read(shop, "page=subscriptions&state=ended")
