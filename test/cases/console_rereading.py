"""The console's forms that read a provider's word again, and its pages for held jobs, unknown types, spends and a watched shop."""
import re

from api_steps import account
from apis import KEY
from browser import ENTER
from console_forms import admit, browsing, do, get, looks_right, open_console, preview, slip
from console_steps import words
from gateways import source
from rig import same
from scenes import edit_config, reasons
from senders import dispute, intent, session, stripe, top_up
from woocommerce import SECRET, WooCommerce, flagged

ACTIONS = "[console]\nactions = yes\n"


def test_recheck_corrects_the_chosen_days_after_a_preview(shop):
    open_console(shop)
    (shop.dir / "mine.ini").write_text("[provider]\nformat = 1\nextends = stripe\n[rule gift]\ntype = gift.paid\nfact = paid\n"
                                       "payment = /data/object/id\norder = /data/object/for\namount = /data/object/sum\ncurrency = \"EUR\"\n")
    shop.send(stripe("gift.paid", {"id": "g1", "for": "o3", "sum": 1000}))
    edit_config(shop, "provider = stripe", "provider = mine.ini\nscope = stripe")
    (shop.dir / "console.ini").write_text(shop.config.read_text().replace("//shop@", f"//{shop.role}@"))
    assert "nothing to do" in preview(shop, "recheck", source="stripe", to="2020-01-01")
    assert "corrected g1 from “nothing” to “paid 10" in words(do(shop, "recheck", source="stripe", **{"from": "2020-01-01"}))
    same((shop.state("o3"), shop.count("actions", "command = 'recheck'")), ("paid", 1), "the order, and the log")
    shop.cli("audit")
    shop.sql("""INSERT INTO paidonce.event_log (received_at, event_id, scope, source, via, decision)
                SELECT now(), n, 'stripe', 'stripe', 'webhook', 'ignored' FROM generate_series(1, 500) n""")
    same(slip(shop, "recheck", source="stripe")[0], "from", "the field at fault, with too many")


def test_console_without_the_key_has_the_poller_ask_but_reads_nothing_by_other_rules(shop):
    asked = []
    with account(shop, "gocardless", lambda request: asked.append(request) or (500, b""), f"{source('polar')}{ACTIONS}"):
        admit(shop)
        (shop.dir / "console.ini").write_text((shop.dir / "console.ini").read_text().replace(f"api_key = {KEY}\n", ""))
        assert "api_key_env" in slip(shop, "recheck", source="gocardless")[1] and slip(shop, "ask_api", source="polar")[0] == "source"
        shop.poll()
        same(asked, [], "requests before the run is due")
        with browsing(shop) as browser:
            browser.click("//a[.='Ask the provider now…']")
            looks_right(browser, "ask")
            browser.value("document.querySelector('[name=from]').value = '2020-01-01'")
            browser.type("//main//input[@name='reason']", "a buyer wrote" + ENTER)
            browser.await_text(": confirm")
            browser.click("//button[.='Confirm']")
            browser.await_text(": done")
        same(shop.sql("SELECT since = installed_at FROM paidonce.reconciliations, paidonce.installation"), "t", "it starts at the installation")
        assert "at it already" in preview(shop, "ask_api", source="gocardless")
        shop.poll(expect=(0, 1))
        assert asked


def test_held_job_unknown_type_and_spend_each_have_their_remedy(shop):
    shop.open("stripe", "prepaid", extra=ACTIONS).order("o1")
    admit(shop)
    for event in (session("pi_1", "o1"), dispute("pi_1", "funds_withdrawn", "lost"), stripe("new.kind", {"id": "x"}), top_up("acme", "2")):
        shop.send(event)
    assert "ignore this type" in get(shop, "page=attention") and "Retry all" not in get(shop, "page=jobs&state=cancelled")
    for reason in ("unknown_type", "fulfilment_held"):
        do(shop, "resolve", kind=reason)
    shop.send(stripe("new.kind", {"id": "y"}))
    page = get(shop, "page=search&q=o1")
    assert "job held order.paid" in words(page), words(page)
    do(shop, "retry", job=re.search(r'name="job" value="(\w+)"', page).group(1))
    shop.poll()
    same((reasons(shop), [job["topic"] for job in shop.jobs()].count("order.paid")), ([], 1), "items, and fulfilments")
    shop.sql("SELECT paidonce.spend('acme', 'm1', 1, 'USD')")
    assert "message m1 Timeline" in words(get(shop, "page=search&q=m1"))


def test_watched_order_is_not_green_while_the_shop_disagrees(shop):
    shop.open("stripe", orders="[orders]\nwatch_only = yes\n", extra=f"[source woo]\nprovider = woocommerce\nsecret = {SECRET}\n{ACTIONS}")
    admit(shop)
    woo = WooCommerce()
    for event in (woo.save("4", "cancelled"), intent("pi_4", "4"), woo.save("5", "completed"), intent("pi_stray", None)):
        shop.send(event)
    same(sorted(flagged(shop)), ["4", "5", "unknown_order"], "items")
    page = get(shop, "page=search&q=4")
    assert "paid, but the shop disagrees" in page and "verdict paid" not in page and "State in the shop cancelled" in words(page), words(page)
    assert "Record a payment" in get(shop, "page=search&q=5") and "fulfilled" not in words(get(shop, "page=attention"))
