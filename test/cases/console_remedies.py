"""Mending mistakes in the console, and what its forms and pages say."""
import re
import time
from urllib.parse import quote

from browser import ENTER
from console_forms import browsing, do, get, hidden, looks_right, open_console, post, preview, slip
from console_steps import read, words
from rig import same
from scenes import edit_config, holding, reasons
from senders import dispute, intent, refund, session
from subscribers import DAY, Bill, Life, State, Stripe

TRANSFER = {"source": "manual", "fact": "paid", "payment": "BANK-1", "order": "o3", "amount": "10.00", "currency": "EUR"}


def _confirm(browser, name):
    browser.type("//main//input[@name='reason']", "as agreed" + ENTER)
    browser.await_text(": confirm")
    looks_right(browser, name)
    browser.click("//button[.='Confirm']")
    browser.await_text(": done")


def test_owner_mends_mistakes_from_the_page_that_shows_them(shop):
    open_console(shop)
    for order in ("t", "d1", "d2", "other"):
        shop.order(order, "50.00")
    for payment, order in (("pi_d1", "d1"), ("pi_d2", "d2"), ("pi_twice", "d2")):
        shop.send(session(payment, order, 5000))
    shop.poll()
    with browsing(shop) as browser:
        browser.click("//a[.='Jobs']")
        browser.click("//a[.='dead']")
        looks_right(browser, "dead")
        browser.click("//a[.='Retry all…']")
        _confirm(browser, "retry-all")
        browser.await_text("No dead jobs")

        browser.click("//a[.='Record']")
        for name, text in (("amount", "60,00"), ("currency", "eur"), ("payment", "BANK-1"), ("order", "typo"), ("reason", "transfer" + ENTER)):
            browser.type(f"//main//input[@name='{name}']", text)
        browser.await_text("there is no such order")
        looks_right(browser, "slip")
        same(browser.value("[document.activeElement.name, document.querySelector('[name=amount]').value]"), ["order", "60,00"], "the form again")
        browser.type("//input[@name='order']", "t" + ENTER)
        browser.await_text("60.00 EUR is more than the order's 50.00")
        browser.click("//button[.='Change…']")
        browser.await_text("What happened")
        _confirm(browser, "record")

        browser.click("//a[.='Ledger']")
        browser.click("//tr[.//a[.='t']]//a[.='Reverse…']")
        _confirm(browser, "reverse")
        looks_right(browser, "reversed")
        assert browser.value("document.querySelector('h1').textContent").startswith("Ledger")

        browser.click("//a[.='Attention']")
        looks_right(browser, "items")
        browser.click("//article[.//span[.='already paid']]//a[.='Attach to an order…']")
        browser.await_text("Nothing changes until")
        browser.type("//input[@name='order']", "other")
        _confirm(browser, "attach")
        browser.click("//section[@role='status']//a[.='other']")
        browser.await_text("Erase personal data")
        looks_right(browser, "order")
    same((shop.sql("SELECT sum(amount) FROM paidonce.ledger WHERE order_id = 't'"), shop.state("other"), shop.count("outbox", "state = 'dead'")),
         ("0.00", "paid", 0), "the end")
    shop.cli("audit")


def test_slip_comes_back_at_its_field(shop):
    open_console(shop)
    back = {**TRANSFER, "source": "stripe", "fact": "refund", "payment": "pi_2", "order": "", "id": "r", "amount": "1"}
    for fields, field, said in (
            ({"amount": "0"}, "amount", "more than zero"), ({"amount": "-5"}, "amount", "more than zero"), ({"amount": "10.0050"}, "amount", "2 decimals"),
            ({"amount": "1.250"}, "amount", "thousands"), ({"amount": "$10"}, "amount", "symbol"), ({"amount": "ten"}, "amount", "such as"),
            ({"currency": "USD"}, "currency", "another currency"), ({"order": "o9"}, "order", "no such order"), ({"payment": ""}, "payment", "needs"),
            ({"at": "2006-01-31"}, "at", "2006"), ({"at": "2999-01-31"}, "at", "future"), ({"at": "31.1."}, "at", "a day"),
            ({**back, "at": "2026-09-20"}, "at", "before its payment"), ({**back, "id": ""}, "id", "needs"),
            ({**back, "source": "manual"}, "payment", "through manual"), ({**back, "fact": "chargeback_reversed"}, "amount", "charged back")):
        at_fault, message = slip(shop, "record", **{**TRANSFER, **fields})
        assert at_fault == field and said in message, (fields, at_fault, message)
    preview(shop, "record", **{**back, "at": "2026-09-21"})
    for amount in ("10,00", "€ 10.00", "10.00 EUR", "\u200b10.00\t"):
        assert "payment of 10.00 EUR , dated" in words(preview(shop, "record", **{**TRANSFER, "amount": amount})), amount
    assert slip(shop, "reconcile", source="stripe", file="a,b\n1,2\n")[0] == "id-column"
    attach = {"source": "stripe", "payment": "pi_1", "order": "o3"}
    same(slip(shop, "attach", **{**attach, "order": "o9"}), ("order", "There is no order o9."), "a mistyped order")
    with holding(shop, "SELECT FROM orders FOR UPDATE"):
        assert "locked just now" in slip(shop, "attach", **attach)[1] and "locked just now" in slip(shop, "record", **TRANSFER)[1]


def test_reference_stands_for_one_transfer_and_a_reversal_leaves_its_month_right(shop):
    open_console(shop)
    day = shop.sql("SELECT current_date - 45")
    do(shop, "record", **{**TRANSFER, "amount": "5.00", "at": day})
    field, message = slip(shop, "record", **{**TRANSFER, "amount": "5.00"})
    assert field == "payment" and f"on {day}" in message and "BANK-1-2" in message, message
    flags = "manual paid --payment BANK-1 --order o3 --amount 5.00 --currency EUR --reason x --at".split()
    assert "another reference" in shop.cli("record", *flags, shop.sql("SELECT current_date - 44"), expect=1)
    do(shop, "reverse", entry=shop.sql("SELECT id FROM paidonce.ledger WHERE order_id = 'o3'"))
    same(shop.sql("SELECT paidonce.utc(occurred_at), sum(amount) FROM paidonce.ledger WHERE order_id = 'o3' GROUP BY 1"), f"{day}T00:00:00Z|0.00", "that day")
    assert "Paid 0.00 EUR Refunded 0.00 EUR" in words(get(shop, "page=search&q=o3"))
    do(shop, "record", **{**TRANSFER, "payment": "BANK-1-2", "at": day})
    same(shop.state("o3"), "paid", "after the right entry")

    do(shop, "record", **{**TRANSFER, "source": "stripe", "fact": "refund", "payment": "pi_2", "order": "", "id": "r"})
    same(shop.state("o2"), "refunded", "after the mistake")
    do(shop, "reverse", entry=re.findall(r"page=reverse&amp;entry=(\d+)", get(shop, "page=search&q=o2"))[-1])
    same(shop.state("o2"), "paid", "after its reversal")
    shop.cli("audit")


def test_all_that_are_listed_go_at_once(shop):
    open_console(shop)
    shop.send(session("pi_3", "o3"))
    shop.poll()
    shop.send(dispute("pi_3", "funds_withdrawn", "lost", 100))
    shop.sql("UPDATE paidonce.outbox_runs SET state = 'dead', ended_at = NULL WHERE topic = 'order.paid'")
    assert "left alone order.paid for order o3, whose money has gone back" in words(do(shop, "retry", state="dead"))
    same(shop.sql("SELECT order_id, state FROM paidonce.outbox WHERE topic = 'order.paid' ORDER BY 1").split(), ["o2|pending", "o3|dead"], "retried")
    do(shop, "cancel", state="pending", topic="order.*")
    same(shop.sql("SELECT DISTINCT topic FROM paidonce.outbox WHERE state = 'cancelled'"), "order.paid", "cancelled")

    for n in (4, 5):
        shop.send(session(f"pi_{n}", None))
        shop.order(f"o{n}")
        missed = session(f"pi_m{n}", f"o{n}")
        shop.sql(f"""INSERT INTO paidonce.event_log (received_at, event_id, scope, source, via, decision, body)
                     VALUES (now(), '{missed.id}', 'stripe', 'stripe', 'webhook', 'unreadable', '\\x{missed.body.hex()}');
                     INSERT INTO paidonce.attention_items (reason, scope, subject, source, event_id)
                     VALUES ('unreadable', 'stripe', '{missed.id}', 'stripe', '{missed.id}')""")
    page = get(shop, "page=attention")
    assert "Reprocess all" in page and "page=resolve&amp;kind=unknown_order" in page
    do(shop, "reprocess")
    do(shop, "resolve", kind="unknown_order")
    assert [shop.state("o4"), shop.state("o5")] == ["paid"] * 2 and not {"unreadable", "unknown_order"} & set(reasons(shop))


def test_preview_warns_of_a_waiver_and_claims_no_log_for_nothing(shop):
    open_console(shop)
    do(shop, "resolve", item=shop.sql("SELECT id FROM paidonce.attention WHERE payment_id = 'pi_1'"))
    assert "page=attach&amp;source=stripe&amp;payment=pi_1" in get(shop, "page=search&q=o1")
    page = do(shop, "attach", source="stripe", payment="pi_1", order="o1")
    assert "verdict paid" not in page and "45.00 EUR too little" in page and "logged under" in page
    page = preview(shop, "attach", source="stripe", payment="pi_1", order="o1")
    assert "nothing to do" in page and "ogged under" not in page and ">Confirm<" not in page
    assert "ogged under" not in post(shop, hidden(page))[1]


def test_orders_page_erases_its_buyer(shop):
    open_console(shop)
    assert "page=erase&amp;kind=order&amp;id=o2" in get(shop, "page=search&q=o2")
    assert "cannot be undone" in do(shop, "erase", kind="order", id="o2")
    same(shop.sql("SELECT subject FROM paidonce.events WHERE body IS NOT NULL"), "pi_1", "the bodies that are left")
    assert "order o3" in words(preview(shop, "attach", source="stripe", payment="pi_1", order="Order #O3."))


def test_order_says_how_it_stands_now(shop):
    open_console(shop)
    edit_config(shop, "max_attempts = 1", "max_attempts = 5")
    for order in ("again", "back", "debit", "Mixed-7"):
        shop.order(order)
    for sent in (session("pi_a", "again"), dispute("pi_a", "funds_withdrawn", "lost"), session("pi_b", "again"), session("pi_c", "back"),
                 refund("pi_c", "a", 1000), intent("pi_d", "debit", kind="processing")):
        shop.send(sent)
    shop.poll()
    assert "paid, fulfilment failing" in words(get(shop, "page=search&q=again")) and "verdict paid" in get(shop, "page=search&q=again")
    assert "Missing" not in get(shop, "page=search&q=back") and "on its way" in get(shop, "page=search&q=debit")
    for text in ("#O2", "Order #o2.", "“O2”", "o\u200b2", "order no. o2"):
        assert "order o2 paid" in words(get(shop, f"page=search&q={quote(text)}")), text
    assert "order Mixed-7 unpaid" in read(shop, "page=search&q=%23mixed-7")
    for text in ("buyer@example.org", "10.00 EUR"):
        assert "cannot search by name, e-mail address or amount" in read(shop, f"page=search&q={quote(text)}")


def test_outage_claims_only_the_orders_own_request(shop):
    shop.open("stripe")
    with shop.postgres.stopped():
        same(shop.status(session("pi_1", "771", 1000)), 503, "the answer")
        same([text for text in ("77", "71", "771", "%23771", "1000", "pi_1", "pi_") if "waits in the spool" in read(shop, f"page=search&q={text}")],
             ["771", "%23771", "pi_1"], "ids that find it")


def test_overview_and_setup_agree(shop):
    script = shop.script("h", "true")
    shop.open("stripe", handler=f"[handler h]\ntopics = order.paid\nexec = {script}").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.sql("UPDATE paidonce.outbox_runs SET run_at = now() - interval '3 h'")
    assert "no handler;" not in read(shop, "page=setup")
    shop.poll()
    assert "nothing needs a person" in read(shop, "")
    edit_config(shop, str(script), f"{script}-gone")
    page = read(shop, "")
    assert "Something needs a look" in page and "cannot run" in page, page

    shop.order("o2")
    shop.sql("""CREATE SEQUENCE invoice; CREATE FUNCTION number() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM nextval('invoice'); RETURN NEW; END$$;
                CREATE TRIGGER number BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION number()""")
    read(shop, "")
    same(shop.sql("SELECT is_called FROM invoice"), "f", "whether a look at the overview ran the shop's trigger")
    shop.sql("ALTER TABLE orders DROP CONSTRAINT orders_pkey")
    assert "has no unique index" in read(shop, "")


def test_cancelled_subscription_has_access_while_it_is_paid(shop):
    shop.open(extra="[source stripe]\nprovider = stripe\nsecret = whsec_exampleOnlyStripeSecret\nsubscriptions = yes")
    start = int(time.time()) - 10 * DAY
    period = start, start + 30 * DAY
    life = Life("sub_1", "user", [State(start, "active", "basic", period), State(start + DAY, "ended", "basic", period)],
                [Bill("sub_1_0", start, "first", "basic", period, 2900, paid_at=start + 20)])
    shop.send_together(Stripe(basil=True).tell(life))
    page = read(shop, "page=search&q=sub_1")
    assert "Has access until" in page and "It is cancelled, but the current period is paid" in page, page


def test_ledger_reads_days_in_the_typed_zone_and_pages_fit_a_phone(shop):
    open_console(shop)
    decisions = ("applied duplicate no_change unknown_order amount_mismatch already_paid not_payable order_refused wrong_mode ignored unreadable "
                 "needs_review").split()
    shop.sql(f"""INSERT INTO paidonce.event_log (received_at, event_id, scope, source, via, decision)
                 SELECT now(), d, 'stripe', 'stripe', 'webhook', d FROM unnest(ARRAY{decisions}) d""")
    shop.status(session("pi_9", "o9"), secret="other")
    shop.poll()
    with browsing(shop) as browser:
        looks_right(browser, "decisions")
        colours = browser.value("[...document.querySelectorAll('.legend i')].map(key => getComputedStyle(key).backgroundColor)")
        same(len(set(colours)), len(decisions), "colours")
        browser.click("//a[.='Ledger']")
        browser.value("[...document.querySelectorAll('[type=date]')].map(input => input.value = '2026-09-22')")
        browser.type("//input[@name='zone' and not(@type)]", "Pacific/Auckland" + ENTER)
        browser.await_text("2026-09-22 02:13:20")
        looks_right(browser, "days")
        with shop.postgres.stopped():
            browser.click("//a[.='Overview']")
            browser.await_text("database is down")
            looks_right(browser, "outage")
