"""What an application asks before it serves a customer: whether credit covers a message, and whether a subscriber has access."""
import json
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import permutations

import pytest

from gateways import source
from paypal import paypal_shop
from rig import same
from scenes import API, TOKEN, balance, edit_config, holding, is_denied, new_role, reasons
from senders import SECRETS, charged, intent, prepaid, top_up
from subscribers import DAY, MONTH, TELLERS, Bill, State, Stripe, iso, plain_life

NOW = int(time.time())
STRIPE = Stripe(basil=True)
PREPAID = f"provider = prepaid\nsecret = {SECRETS['prepaid']}\n"


def _spend(shop, message, amount="1.00", account="acme", **options):
    return shop.sql(f"SELECT paidonce.spend('{account}', '{message}', {amount}, 'usd')", **options) == "t"


def _ask(shop, path, document=None, token=TOKEN):
    status, _, body = shop.request(path, json.dumps(document).encode() if document else b"", {"Authorization": f"Bearer {token}"},
                                   method="POST" if document else "GET")
    return status, json.loads(body)


def _via(name, event):
    event.source = name
    return event


def test_callers_get_only_what_the_credit_covers_also_while_webhooks_debit(shop):
    shop.open("prepaid").send(top_up("acme", "6"))
    shop.send_together([charged("acme", f"sent{n}", "0.025") for n in range(40)])  # which spreads the balance over slots
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda n: (n // 2, _spend(shop, f"m{n // 2}")), range(32)))
    same((len(set(answers)), sum(paid for _, paid in set(answers)), balance(shop, "acme")), (16, 5, 0), "answers, those paid for, and the balance")
    refused = next(n for n, paid in answers if not paid)
    shop.send(prepaid("balance.topped_up", "acme", topup_id="more", amount="1"))
    same([_spend(shop, f"m{refused}", account="other"), _spend(shop, f"m{refused}"), _spend(shop, f"m{refused}", account="other")],
         [False, True, False], "a refused id, tried by another account, by its own after a top-up, and by the other again")
    shop.cli("audit")


def test_accounts_do_not_wait_for_each_other_and_a_rollback_costs_nothing(shop):
    shop.open("prepaid").send_together([top_up("acme", "1"), top_up("other", "1")])
    with holding(shop, "SELECT paidonce.spend('acme', 'm1', 1, 'USD')"):
        assert _spend(shop, "m2", account="other")
    same((balance(shop, "acme"), balance(shop, "other"), _spend(shop, "m3")), (1, 0, True), "balances, and a later spend")
    for amount in ("-1", "'NaN'", "NULL", "1e-19"):
        with pytest.raises(AssertionError, match="the amount must"):
            _spend(shop, "m4", amount)


@pytest.mark.parametrize("gateway", ["prepaid", "second"])
def test_spend_charge_and_refund_agree_in_any_order_and_scope(shop, gateway):
    shop.open(extra=f"[source prepaid]\n{PREPAID}scope = one\n[source second]\n{PREPAID}scope = two\n")
    stories = [(price, steps) for price in ("0.40", "1.00", "1.25") for told in ("sc", "scr") for steps in permutations(told)]
    for n, (price, steps) in enumerate(stories):
        account, message = f"a{n}", f"m{n}"
        shop.send(top_up(account, "10"))
        for step in steps * 2:
            if step == "s":
                paid = _spend(shop, message, account=account)
            else:
                shop.send(_via(gateway, charged(account, message, price) if step == "c" else prepaid("message.refunded", account, message_id=message)))
        same((balance(shop, account), paid), (10, False) if "r" in steps else (10 - Decimal(price), True), f"after {steps} at {price}")
    same((shop.sql("SELECT DISTINCT source, scope FROM paidonce.ledger WHERE event_id LIKE 'spend:%'"), reasons(shop)), ("prepaid|one", []), "spends")
    shop.send(_via(gateway, charged("a0", "m0", "1.00")))
    same((balance(shop, "a0"), reasons(shop)), (Decimal("9.60"), ["conflict"]), "after a second price")
    shop.cli("audit")
    shop.sql("UPDATE paidonce.spends SET amount = 1 WHERE message_id = 'm0'")
    assert "spend_booked_wrongly" in shop.cli("audit", expect=1)


def test_reversal_gives_back_all_that_a_message_has_cost(shop):
    shop.open("prepaid").send(top_up("acme", "10"))
    for message, price, entry in (("dearer", "1.25", "min"), ("cheaper", "0.40", "min"), ("by_its_difference", "2", "max")):
        _spend(shop, message)
        shop.send(charged("acme", message, price))
        reverse = ("reverse", shop.sql(f"SELECT {entry}(id) FROM paidonce.ledger WHERE item_id = '{message}'"), "--reason", "never sent")
        shop.cli(*reverse)
        assert "reversed already" in shop.cli(*reverse, expect=(1, 2))
        same((balance(shop, "acme"), _spend(shop, message)), (10, False), f"after {message} was given back")
    same(shop.sql("SELECT sum(deliveries) FROM paidonce.delivery_hours"), str(shop.count("deliveries", "event_type <> 'spend'")), "what counts as heard")
    shop.cli("audit")


def test_application_role_spends_and_reads_access_and_nothing_else(shop):
    shop.open("prepaid").send(top_up("acme", "2"))
    role, stranger = new_role(shop, "app"), new_role(shop, "support")
    shop.cli("grant", "application", role)
    shop.cli("grant", "console", stranger)
    shop.cli("migrate")
    same([_spend(shop, "m1", role=role), shop.sql("SELECT balance, (SELECT count(*) FROM paidonce.subscriptions) FROM paidonce.accounts", role=role)],
         [True, "1.00|0"], "what it may do")
    for query in ("TABLE paidonce.ledger", "TABLE paidonce.messages", "UPDATE paidonce.balances SET amount = 9", "SELECT paidonce.receive(1, '{}', '')"):
        assert is_denied(shop, role, query), query
    assert is_denied(shop, stranger, "SELECT paidonce.spend('acme', 'm2', 1, 'USD')")


def test_routes_spend_as_the_responders_role_and_leave_a_source_its_url(shop):
    shop.open(extra=f"{API}[source spend]\n{PREPAID}", serve=False)
    shop.cli("grant", "responder", role := new_role(shop, "hooks"))
    edit_config(shop, "//shop@", f"//{role}@")
    shop.start_pool(1)
    shop.start_lighttpd()
    same(shop.send(_via("accounts/spend", top_up("ä b", "1.50"))), "applied", "a webhook at the route's own path")
    wish = {"account": "ä b", "id": "m1", "amount": 1, "currency": "usd"}
    left = (200, {"account": "ä b", "balances": [{"currency": "USD", "balance": "0.50"}]})
    same([_ask(shop, "accounts/spend", wish), _ask(shop, "accounts/spend", wish), _ask(shop, "accounts?id=%C3%A4+b")], [left] * 3, "answers")
    same([_ask(shop, "accounts/spend", wish | change)[0] for change in ({"id": "m2"}, {"amount": "-1"}, {"id": ""}, {"price": 1})],
         [402, 400, 400, 400], "refusals")
    same([_ask(shop, "accounts?id=nobody"), _ask(shop, "subscriptions?reference=nobody")],
         [(200, {"account": "nobody", "balances": []}), (200, [])], "strangers")
    same([_ask(shop, "accounts")[0], _ask(shop, "accounts?id=x", token="wrong")[0], _ask(shop, "subscriptions?reference=x", token="")[0]],
         [400, 401, 401], "statuses")


def _open_subscriptions(shop, more=""):
    shop.open(extra=f"{API}[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\nsubscriptions = yes\n{more}")


def _days_of_grace(shop):
    rows = shop.sql("SELECT subscription_id, extract(epoch FROM access_until - paid_through)::int / 86400, has_access FROM paidonce.subscriptions")
    return {name: (int(days), access == "t") for name, days, access in (row.split("|") for row in rows.splitlines())}


def test_every_provider_gives_grace_unless_the_money_went_back(shop):
    _open_subscriptions(shop, "".join(f"{source(teller.source)}subscriptions = yes\n" for teller in TELLERS[2:]))
    want = {}
    for n, teller in enumerate(TELLERS):
        for name, months, days, back, access in (("grace", 1, 2, "", (3, True)), ("lapsed", 1, 4, "", (3, False)), ("refunded", 2, 1, "refund", (0, False))):
            life = plain_life(f"{name}{n}x", f"user_{name}{n}", months, NOW - MONTH - days * DAY)
            life.bills[-1].back = back
            shop.send_together(teller.tell(life))
            want[life.id] = access
    same(_days_of_grace(shop), want, "access")


def test_grace_is_the_sources_own_also_after_a_renaming(shop):
    _open_subscriptions(shop, "grace = 5d\n")
    shop.send_together(STRIPE.tell(plain_life(months=1, start=NOW - MONTH - 4 * DAY)))
    status, (row,) = _ask(shop, "subscriptions?reference=user_1")
    same((status, row["has_access"], row["access_until"]), (200, True, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(NOW + DAY))), "over HTTP")
    listed = json.loads(shop.cli("subscriptions", "--json"))
    same((listed["has_access"], listed["access_until"]), (True, row["access_until"]), "in the list")
    edit_config(shop, "[source stripe]", "[source cards]")
    edit_config(shop, "grace = 5d", "grace = 0")
    shop.poll()
    same(_days_of_grace(shop), {"sub_1": (0, False)}, "access")


def test_only_a_renewals_bank_debit_outlasts_the_grace_and_only_by_weeks(shop):
    _open_subscriptions(shop)
    for name, days, renews, kinds, since in (("debited", 6, True, ["processing"], 0), ("stuck", 22, True, ["processing"], 0),
                                             ("bounced", 6, True, ["processing", "payment_failed"], 0), ("card", 6, True, ["requires_action"], 0),
                                             ("old", 6, True, ["processing"], -20), ("purchase", 6, False, ["processing"], 0)):
        end = NOW - days * DAY
        life = plain_life(name, f"user_{name}", 1, end - MONTH)
        life.states += [State(end, "active", "basic", (end, end + MONTH))] * renews
        shop.send_together(STRIPE.tell(life) + STRIPE.at(end + 3600 + since * DAY, *(intent(f"pi_{name}", kind=kind, customer=f"c{name}") for kind in kinds)))
    same(_days_of_grace(shop), {"debited": (21, True), "stuck": (21, False)} | dict.fromkeys(["bounced", "card", "old", "purchase"], (3, False)), "access")
    same(shop.sql("SELECT count(*) FROM paidonce.attention_items"), "0", "items")
    assert "bank debit is on its way" in shop.cli("show", "debited") and "bank debit" not in shop.cli("show", "bounced")
    shop.send_together(STRIPE.at(NOW, intent("pi_stuck", customer="cstuck")))
    same(shop.sql("SELECT question.* FROM paidonce.attention_items item, paidonce.lookup_question(item) question"), "unknown_invoice|pi_stuck",
         "what the API is asked about a debit that no invoice has claimed")
    end = NOW - 6 * DAY
    arrived = Bill("debited", end, "renewal", "basic", (end, end + MONTH), 2900, paid_at=NOW)
    shop.send_together(STRIPE.bill(plain_life("debited", "user_debited"), arrived))
    same((_days_of_grace(shop)["debited"], shop.count("attention_items", "payment_id <> 'pi_stuck'")), ((3, True), 0), "once the money has arrived")
    shop.cli("audit")


def test_paypal_sale_that_is_pending_keeps_access_until_it_is_denied(shop):
    end = NOW - 6 * DAY
    with paypal_shop(shop) as paypal:
        edit_config(shop, "[source paypal]\n", "[source paypal]\nsubscriptions = yes\n")

        def sale(name, stage, at):
            resource = {"id": name, "billing_agreement_id": "I-1", "create_time": iso(at), "amount": {"total": "29.00", "currency": "EUR"}}
            return {"event_type": f"PAYMENT.SALE.{stage}", "create_time": iso(at), "resource": resource}

        active = {"event_type": "BILLING.SUBSCRIPTION.ACTIVATED", "create_time": iso(end - MONTH), "resource": {
            "id": "I-1", "status": "ACTIVE", "update_time": iso(end - MONTH), "billing_info": {"next_billing_time": iso(end)}}}
        for n, (event, access) in enumerate(((active, None), (sale("S1", "COMPLETED", end - MONTH), (3, False)),
                                             (sale("S2", "PENDING", end), (21, True)), (sale("S2", "DENIED", NOW), (3, False)))):
            shop.send(paypal.request(json.dumps({"id": f"WH-{n}", **event}).encode()))
            shop.poll()
            assert access is None or _days_of_grace(shop) == {"I-1": access}, event


def test_upgrade_that_is_not_paid_for_is_not_the_plan(shop):
    _open_subscriptions(shop, "".join(f"{source(teller.source)}subscriptions = yes\n" for teller in TELLERS[2:]))
    want, events = {}, []
    for n, teller in enumerate(TELLERS):
        for name, status, bill, plan in (("paid", "active", {}, "pro"), ("failed", "past_due", {"way": "unpaid", "failures": 1}, "basic"),
                                         ("refunded", "active", {"back": "refund"}, "basic"), ("deferred", "active", None, "pro")):
            life = plain_life(f"{name}{n}x", f"user_{name}{n}", 1, NOW - 10 * DAY)
            period = life.bills[0].period
            life.states.append(State(NOW - DAY, status, "pro", period))
            if bill is not None:
                life.bills.append(Bill(f"{life.id}up", NOW - DAY, "change", "pro", (NOW - DAY, period[1]), 1000, paid_at=NOW - DAY + 20, **bill))
            events += teller.tell(life)
            want[life.id] = f"{plan}|pro"
    shop.send_together(events)
    same(dict(row.split("|", 1) for row in shop.sql("SELECT subscription_id, plan, stated_plan FROM paidonce.subscriptions WHERE has_access").split()),
         want, "plans")
