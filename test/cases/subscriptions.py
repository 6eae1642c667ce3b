"""Subscriptions: what the random stories leave out."""
import json
import re
import shlex
import textwrap

from gateways import source
from rig import ROOT, same, wait_until
from scenes import edit_config, new_role, reasons, recorder, seen
from senders import SECRETS, intent, refund, session, stripe
from subscribers import DAY, MONTH, START, Bill, LemonSqueezy, Life, Paddle, Polar, Razorpay, State, Stripe, iso, plain_life, stored_rows

NEW, OLD = Stripe(basil=True), Stripe(basil=False)
STRIPE = f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n"


def _open(shop, *providers, settings="", topics="subscription.*"):
    extra = "".join(f"{STRIPE if name == 'stripe' else source(name)}subscriptions = yes\n{settings}\n" for name in providers or ["stripe"])
    return shop.open(extra=extra, handler=recorder(shop, "told", topics))


def _send(shop, *events):
    return [shop.send(event) for event in events]


def _both_ways(shop, story):
    """Sends the events of story(name) forwards and, under another name, backwards. Returns the status and paid_through that both end in."""
    names = [f"{story.__name__}_{way}" for way in ("forwards", "backwards")]
    _send(shop, *story(names[0]), *story(names[1])[::-1])
    ends = [(stored_rows(shop)[name][2], _paid_through(shop, name)) for name in names]
    same(ends[1], ends[0], names[1])
    return ends[0]


def _hour_passes(shop):
    shop.sql("UPDATE paidonce.attention_items SET since = since - interval '1 hour'")


def _paid_through(shop, name="sub_1"):
    return (stored_rows(shop)[name][4] or START) - START


def test_renewal_opens_no_item_between_its_events(shop):
    _open(shop)
    for n, teller in enumerate((NEW, OLD)):
        life = plain_life(f"sub_{n}")
        for event in [*reversed(list(teller.bill(life, life.bills[0]))), *teller.bill(life, life.bills[1])]:
            assert shop.send(event) in ("applied", "no_change")
            same(reasons(shop), [], "items")
    same(json.loads(shop.cli("status", "--json"))["attention_open"], 0, "the count in status")


def test_jobs_say_who_has_what_until_when(shop):
    _open(shop, topics="subscription.*, payment.refunded")
    life = plain_life(months=1)
    _send(shop, *NEW.tell(life))
    shop.poll()
    row = {"source": "stripe", "scope": "stripe", "subscription_id": "sub_1", "customer_id": "csub_1", "reference": "user_1", "plan": "basic",
           "status": "active", "paid_through": "2025-07-15T15:06:40Z", "cancel_at": None, "updated_at": "2025-06-15T15:07:01Z", "order_id": None}
    invoice = {"invoice_id": "in_sub_1_0", "period_start": "2025-06-15T15:06:40Z", "period_end": "2025-07-15T15:06:40Z",
               "payment_id": "pi_sub_1_0", "amount": "29.00", "currency": "EUR"}
    shop.send(refund("pi_sub_1_0", "a", 2900))
    shop.poll()
    jobs = {job["topic"]: job for job in seen(shop, "told")}
    for topic, members in {"subscription.changed": row, "subscription.paid": {**row, **invoice},
                           "payment.refunded": {**row, **invoice, "paid_through": None}}.items():
        same({name: jobs[topic][name] for name in members}, members, topic)
    same(len(seen(shop, "told")), 3, "jobs")


def test_stale_updates_and_failures_are_not_told(shop):
    _open(shop, "stripe", "polar", "razorpay")
    life = plain_life()
    life.bills[1].failures = 1
    failure, *rest = NEW.bill(life, life.bills[1])
    late = State(START + MONTH + 10, "past_due", "basic", life.bills[1].period)
    _send(shop, *NEW.state(life, life.states[1]), *rest, failure, *NEW.state(life, late))
    for teller in (Polar(), Razorpay()):
        _send(shop, *teller.state(life, life.states[1]), *teller.bill(life, life.bills[1]), *teller.state(life, late))
    shop.poll()
    same(sorted(seen(shop, "told", "topic")), [("subscription.changed",)] * 3 + [("subscription.paid",)] * 3, "jobs")


def test_reference_may_come_from_the_checkout_session_alone(shop):
    _open(shop, topics="subscription.*, order.paid").order("o1", "24.00")
    life = plain_life(reference=None)
    taxed = {**NEW.invoice(life, life.bills[0]), "subtotal": 2400, "total_excluding_tax": 2400}
    _send(shop, *NEW.state(life, life.states[0]), stripe("invoice.paid", taxed), stripe("invoice_payment.paid", NEW.link(life.bills[0])),
          *NEW.money(life, life.bills[0]))
    same(shop.send(session(None, "o1", 2900, mode="subscription", subscription="sub_1", customer="csub_1")), "applied", "the session")
    _send(shop, *NEW.bill(life, life.bills[1]))
    same((stored_rows(shop)["sub_1"][0], shop.state("o1"), shop.fulfilments("o1"), shop.net("order_id = 'o1'"), shop.net()),
         ("o1", "paid", 1, 29, 58), "reference, order and money")
    same(shop.count("attention_items"), 0, "items")


def test_order_is_settled_by_the_first_money_even_if_it_comes_late(shop):
    _open(shop).order("after-trial", "29.00")
    shop.order("closed", "29.00", state="cancelled")
    for name in ("after-trial", "closed"):
        life = plain_life(f"sub_{name}", name, 3)
        life.bills[0].way, life.bills[0].amount = "trial", 0
        _send(shop, *NEW.tell(life))
    _send(shop, *NEW.tell(plain_life("sub_early", "late")))
    shop.order("late", "29.00")
    shop.poll()
    same(shop.sql("SELECT order_id, payment_id FROM paidonce.ledger WHERE order_id IS NOT NULL ORDER BY 1").split(),
         ["after-trial|pi_sub_after-trial_1", "late|pi_sub_early_0"], "what the orders stand on")
    same(([shop.state(name) for name in ("after-trial", "closed", "late")], shop.count("attention_items")), (["paid", "cancelled", "paid"], 0), "orders")


def test_second_subscription_for_one_order_is_a_second_payment(shop):
    _open(shop).order("o1", "29.00")
    _send(shop, *NEW.tell(plain_life("sub_1", "o1")), *NEW.tell(plain_life("sub_2", "o1")))
    same(shop.sql("SELECT reason, payment_id FROM paidonce.attention"), "already_paid|pi_sub_2_0", "items")


def test_another_shops_subscription_is_booked_and_not_told(shop):
    _open(shop, settings="order_prefix = shop-", topics="*")
    _send(shop, *NEW.tell(plain_life("sub_1", "other-1")), refund("pi_sub_1_1", "a", 100), *NEW.tell(plain_life("sub_2", "shop-user_2", 1)))
    shop.poll()
    same(({job["reference"] for job in seen(shop, "told") if job["topic"] != "alert"}, shop.net(), shop.count("attention_items")),
         ({"user_2"}, 86, 0), "jobs, money and items")


def test_what_stays_undecided_asks_a_person(shop):
    _open(shop)
    life, other = plain_life(), plain_life("sub_2")
    bill, period = life.bills[1], life.bills[1].period
    tied = [State(START + MONTH + DAY, status, "basic", period) for status in ("active", "past_due")]
    _send(shop, *NEW.money(life, bill), *(event for state in tied for event in NEW.state(life, state)),
          *(event for state in tied[::-1] for event in NEW.state(other, state)),
          stripe("invoice.paid", NEW.invoice(other, other.bills[0])), stripe("invoice_payment.paid", NEW.link(other.bills[0])))
    same((reasons(shop), stored_rows(shop)["sub_1"][2]), ([], stored_rows(shop)["sub_2"][2]), "at first")
    same(shop.send(intent("pi_alone", "o404", customer="cus_1")), "unknown_order", "a payment for an order")
    same(reasons(shop), ["unknown_order"], "which is shown at once")
    _hour_passes(shop)
    same(reasons(shop), ["subscription_unclear"] * 2 + ["unknown_order"] * 2 + ["unknown_payment"], "after an hour")
    said = shop.cli("attention")
    assert "sub_1 changed twice at 2025-07-16T15:06:40Z" in said and "no subscription claims it" in said and "a paid invoice tells" in said, said
    later = State(START + MONTH + 2 * DAY, "active", "basic", period)
    _send(shop, *NEW.bill(life, bill), *NEW.money(other, other.bills[0]), *NEW.state(life, later), *NEW.state(other, later))
    same(shop.sql("SELECT payment_id FROM paidonce.attention"), "pi_alone", "once the rest has come")


def test_changes_within_a_second_are_ordered_where_the_events_allow(shop):
    _open(shop, "stripe", "paddle")
    period = START, START + MONTH

    def word_after_the_end(name):
        return NEW.tell(Life(name, name, [State(START + n, status, "basic", period) for n, status in enumerate(("active", "ended", "active"))]))

    for name, statuses in {"a": ("incomplete", "active"), "b": ("trialing", "paused"), "c": ("active", "past_due", "ended")}.items():
        life = Life(name, name, [State(START, status, "basic", period) for status in statuses])
        _send(shop, *reversed(NEW.tell(life)))
    same(_both_ways(shop, word_after_the_end), ("ended", 0), "the end is final")
    life, paddle = Life("d", "d"), Paddle()
    _send(shop, *(paddle.event("subscription.updated", START, paddle.subscription(life, State(START, status, "basic", period)), fraction)
                  for status, fraction in (("paused", ".900000123"), ("active", ".1"))))
    same(({name: stored_rows(shop)[name][2] for name in "abcd"}, shop.count("attention_items")),
         ({"a": "active", "b": "paused", "c": "ended", "d": "paused"}, 0), "statuses and items")


def test_period_is_that_of_the_plans_line(shop):
    _open(shop)
    year, past = (START, START + 12 * MONTH), (START - MONTH, START)
    for n, teller in enumerate((NEW, OLD)):
        cases = {"to-monthly": ([teller.line(-20000, "yearly", year, True), teller.line(2900, "basic", (START, START + MONTH))], False),
                 "metered": ([teller.line(700, "usage", past), teller.line(2900, "basic", (START, START + MONTH))], False),
                 "cut-short": ([teller.line(100, "seat", past, True)] * 10, True)}
        for name, (lines, has_more) in cases.items():
            life = plain_life(f"{name}{n}", months=1)
            shop.send(stripe("invoice.paid", {**teller.invoice(life, life.bills[0]), "lines": {"data": lines, "has_more": has_more}}))
            if has_more:
                _send(shop, *teller.state(life, life.states[0]))
            same((_paid_through(shop, life.id), stored_rows(shop)[life.id][3]), (MONTH, "basic"), life.id)


def test_job_waits_for_a_period_that_its_invoice_does_not_state(shop):
    _open(shop, "lemon-squeezy", "polar")
    lemon, life = LemonSqueezy(), plain_life()
    _send(shop, *lemon.state(life, life.states[0]), *lemon.bill(life, life.bills[0]), *lemon.bill(life, life.bills[1]))
    shop.poll()
    same((_paid_through(shop), len(seen(shop, "told")), reasons(shop)), (MONTH, 2, []), "before the subscription's update")
    _hour_passes(shop)
    assert "invoice sub_1_1 of subscription sub_1 is paid, but no event says until when" in shop.cli("attention")
    _send(shop, *lemon.state(life, life.states[1]))
    shop.poll()
    same((_paid_through(shop), seen(shop, "told")[-1]["period_end"], reasons(shop)), (2 * MONTH, iso(START + 2 * MONTH, ""), []), "after it")

    life = plain_life(months=3)
    _send(shop, *lemon.bill(life, life.bills[2]))
    shop.sql("UPDATE paidonce.outbox_runs SET run_at = run_at - interval '5 minutes'")
    shop.poll()
    _send(shop, *lemon.state(life, life.states[2]))
    shop.poll()
    same(seen(shop, "told", "topic", "paid_through")[-2:], [("subscription.paid", iso(START + 2 * MONTH, "")),
                                                            ("subscription.changed", iso(START + 3 * MONTH, ""))], "an update that is later still")

    polar, life = Polar(), plain_life("sub_2")
    _send(shop, *polar.state(life, life.states[0]), polar.event("order.paid", START + MONTH + DAY, polar.order(life, life.bills[0], life.states[1])))
    same(_paid_through(shop, "sub_2"), MONTH, "an order that was paid once the next period had begun")


def test_unknown_status_is_shown_and_costs_no_money(shop):
    _open(shop, "paddle")
    paddle, life = Paddle(), plain_life()
    same(shop.send(paddle.event("subscription.updated", START, {**paddle.subscription(life, life.states[0]), "status": "frozen"})), "unreadable", "a status")
    shop.send(paddle.event("transaction.completed", START, {**paddle.transaction(life, life.bills[1]), "billing_period": {"ends_at": "soon"}}))
    said = shop.cli("attention")
    assert "[subscription_statuses] does not list" in said and "/data/billing_period/ends_at is not a time" in said, said
    same(shop.net(), 29, "money")


def test_first_releases_invoice_rule_is_warned_of_and_books_no_more(shop):
    (shop.dir / "mine.ini").write_text("[provider]\nformat = 1\nextends = stripe\n[rule mine]\ntype = invoice.paid\nfact = paid\n"
                                       "amount = /data/object/amount_paid\n")
    shop.open(extra=STRIPE.replace("= stripe", "= mine.ini"))
    life = plain_life()
    _send(shop, *NEW.bill(life, life.bills[0]))
    assert "[rule mine] of stripe takes invoice.paid as a payment; an invoice's money can be booked a second time" in shop.cli("check")
    same(shop.net(), 58, "the first month")
    edit_config(shop, "= mine.ini", "= mine.ini\nsubscriptions = yes")
    wait_until(lambda: shop.send(NEW.state(life, life.states[1])[0]) != "ignored", "the new configuration")
    _send(shop, *NEW.bill(life, life.bills[1]))
    shop.cli("reprocess", "stripe", "--reason", "subscriptions")
    same((shop.net(), _paid_through(shop)), (87, 2 * MONTH), "with the second month")
    assert "[rule mine] of stripe takes invoice.paid as a payment; it is passed over" in shop.cli("check")
    assert "names another payment today" in shop.cli("reprocess", "stripe", "--recheck", "--apply", "--reason", "again")
    assert "invoice_booked_twice: in_sub_1_0" in shop.cli("audit", expect=1)
    shop.cli("reverse", shop.sql("SELECT id FROM paidonce.ledger WHERE payment_id = 'in_sub_1_0'"), "--reason", "booked twice")
    shop.cli("audit")
    same((shop.net(), _paid_through(shop), reasons(shop)), (58, 2 * MONTH, []), "once the double is taken back")


def test_subscriptions_from_before_are_taken_up_from_their_stored_events(shop):
    shop.open(extra=STRIPE + source("paddle") + source("razorpay"))
    lives = {NEW: plain_life("sub_1"), OLD: plain_life("sub_2"), Paddle(): plain_life("sub_3"), Razorpay(): plain_life("sub_4")}
    _send(shop, *(event for teller, life in lives.items() for event in teller.tell(life)))
    same((stored_rows(shop), shop.net(), shop.count("outbox"), set(reasons(shop))), ({}, 232, 0, {"unknown_order"}), "without the setting")
    shop.config.write_text(shop.config.read_text().replace("\nprovider =", "\nsubscriptions = yes\nprovider ="))
    for name in ("stripe", "paddle", "razorpay"):
        shop.cli("reprocess", name, "--reason", "subscriptions")
        shop.cli("reprocess", name, "--recheck", "--apply", "--reason", "subscriptions")
    same((stored_rows(shop), shop.net(), reasons(shop)), ({life.id: life.row() for life in lives.values()}, 232, []), "with it")
    shop.cli("audit")


def test_subscription_is_found_by_its_id_customer_or_reference(shop):
    _open(shop)
    life = plain_life()
    life.bills[1].back = "chargeback"
    life.states.append(State(START + 2 * MONTH - DAY, "active", "pro", life.bills[1].period, START + 2 * MONTH))
    _send(shop, *NEW.tell(life), *NEW.state(Life("sub_2", "user_2", [None]), State(START, "past_due", "basic", (START, START + MONTH))))
    for name in ("sub_1", "csub_1", "user_1"):
        said = shop.cli("show", name)
        for text in ("subscription sub_1 from stripe: active, paid through 2025-07-15T15:06:40Z, ends 2025-08-14T15:06:40Z", "in_sub_1_1: charged back",
                     "in_sub_1_0: paid, 29.00 EUR", "active on plan pro until 2025-08-14", "ledger chargeback -29.00", "subscription.paid as job_"):
            assert text in said and "sub_2" not in said, (text, said)
    same([json.loads(line)["subscription_id"] for line in shop.cli("subscriptions", "--json").splitlines()], ["sub_1", "sub_2"], "the list")
    same(json.loads(shop.cli("subscriptions", "--status", "past_due", "--json"))["reference"], "user_2", "by status")
    assert "incomplete" in shop.cli("subscriptions", "--status", "overdue", expect=2)
    shop.cli("erase", "--subscription", "user_1", "--reason", "asked")
    same((shop.sql("SELECT DISTINCT subject FROM paidonce.events WHERE body IS NOT NULL"), _paid_through(shop)), ("subscription:sub_2", MONTH), "erased")


def test_audit_finds_a_subscription_that_was_tampered_with(shop):
    _open(shop, "lemon-squeezy")
    _send(shop, *LemonSqueezy().tell(plain_life()))
    told = shop.cli("audit")
    for damage, violation in {"UPDATE paidonce.invoices SET period_end = period_end + interval '1 day'": "invoice_period_wrong",
                              "UPDATE paidonce.payments SET recurrence = 'first'": "stands as the first",
                              "DELETE FROM paidonce.subscription_states": "is not known as a subscription's"}.items():
        assert violation not in told
        shop.sql(damage)
        told = shop.cli("audit", expect=1)
        assert violation in told, damage


def test_setting_is_refused_where_it_cannot_work(shop):
    shop.open("qvard", serve=False)
    edit_config(shop, "provider = qvard", "provider = qvard\nsubscriptions = yes")
    assert "has no [subscription] rules" in shop.cli("check", expect=2)
    edit_config(shop, "provider = qvard\nsubscriptions = yes", f"provider = qvard\nsecret = x\n{STRIPE}subscriptions = yes\n[source again]\nprovider = stripe")
    assert "subscriptions: differs from that of source stripe" in shop.cli("check", expect=2)


def test_manual_leads_from_nothing_to_an_access_check(shop):
    page = (ROOT / "docs/subscriptions.md").read_text()
    blocks = {language: textwrap.dedent(code) for language, code in re.findall(r"^ +```(\w+)\n(.*?)^ +```", page, re.S | re.M)}
    shop.configure("")
    shop.config.write_text(blocks["ini"].replace("postgresql:///saas", shop.postgres.url(shop.database)).replace("/home/saas", str(shop.dir)))
    shop.cli("migrate")
    shop.start_pool()
    shop.start_lighttpd()
    shop.sql(blocks["sql"])
    role = new_role(shop, "application")
    shop.sql("".join(f"{grant} TO {role};" for grant in re.findall("`(GRANT .*?)`", page)))
    same(shop.sql("SELECT has_access(42)", role=role), "f", "before")
    said = "".join(shop.cli(*shlex.split(line.replace("8080", str(shop.port)))[1:]) for line in blocks["sh"].splitlines())
    assert "subscription sample_user_42 from stripe: active, paid through" in said, said
    same(shop.sql("SELECT has_access(42), has_access(43)", role=role), "t|f", "once paid")
    back = stripe("refund.created", {"id": "re_1", "payment_intent": "sample_user_42_period0", "amount": 1000, "status": "succeeded"}, live=False)
    same(shop.status(back, secret="whsec_example"), 200, "a refund")
    same(shop.sql("SELECT has_access(42)", role=role), "f", "once refunded")


def test_send_plays_a_life_at_each_provider(shop):
    providers = ["stripe", "paddle", "polar", "lemon-squeezy", "razorpay"]
    shop.open(extra="".join(f"{source(name)}subscriptions = yes\n" for name in providers), handler=recorder(shop, "told", "subscription.*"))
    assert "add --live" in shop.cli("send", "stripe", "http://127.0.0.1:1/", "--subscription", "u", expect=2)
    for name in providers:
        for step, want in {"paid": "active|30|f", "failed": "past_due|30|f", "renewed": "active|60|f",
                           "cancelled": f"active|60|{'f' if name == 'razorpay' else 't'}", "ended": "ended|60|f"}.items():
            shop.cli("send", name, f"http://127.0.0.1:{shop.port}/hooks/{name}", "--subscription", f"user_{name}", "--until", step, "--live")
            same(shop.sql(f"""SELECT status, (paid_through AT TIME ZONE 'UTC')::date - (now() AT TIME ZONE 'UTC')::date, cancel_at IS NOT NULL
                              FROM paidonce.subscriptions WHERE reference = 'user_{name}'"""), want, f"{name} until {step}")
        same((shop.net(f"source = '{name}'"), shop.count("attention_items")), (20, 0), f"{name}'s money and items")
        same([shop.count("outbox", f"source = '{name}' AND topic = 'subscription.{topic}'") for topic in ("paid", "payment_failed", "ended")],
             [2, 1, 1], f"{name}'s jobs")


def test_period_that_has_gone_back_is_not_kept_alive_by_another_invoice(shop):
    _open(shop, "stripe", "lemon-squeezy")
    life = plain_life()
    life.bills[1].back = "chargeback"
    life.bills.append(Bill("free_change", START + MONTH + DAY, "change", "pro", (START + MONTH + DAY, START + 2 * MONTH), 1000, "credit", paid_at=START))
    _send(shop, *NEW.tell(life))
    same(_paid_through(shop), MONTH, "after a change of plan that cost nothing")

    lemon, life = LemonSqueezy(), plain_life("sub_2", months=3)
    life.bills[2].back = "refund"
    _send(shop, *lemon.state(life, life.states[2]), *(event for bill in life.bills[1:] for event in lemon.bill(life, bill)))
    same(stored_rows(shop)["sub_2"][4], None, "where an earlier invoice never learned its own period")
    shop.cli("audit")


def test_unpaid_period_is_not_granted_by_another_invoice(shop):
    _open(shop, "stripe", "paddle", "polar", "lemon-squeezy")
    paddle, polar, lemon = Paddle(), Polar(), LemonSqueezy()
    second = START + MONTH, START + 2 * MONTH

    def overdue(name):
        life = plain_life(name)
        life.bills[1].way, life.bills[1].failures = "unpaid", 1
        life.states[1] = State(second[0] + 2 * 3600, "past_due", "basic", second)
        return life, Bill(f"{name}_extra", second[0] + DAY, "change", "basic", (second[0] + DAY, second[1]), 100, paid_at=second[0] + DAY)

    def free_downgrade(name):
        life, extra = overdue(name)
        extra.way = "credit"
        return [*NEW.tell(life), *NEW.bill(life, extra)]

    def one_time_charge(name):
        life, extra = overdue(name)
        return [*paddle.tell(life), paddle.event("transaction.completed", extra.at, {**paddle.transaction(life, extra), "origin": "subscription_charge"})]

    def usage(name):
        life, extra = overdue(name)
        return [*polar.tell(life), polar.event("order.paid", extra.at, {**polar.order(life, extra), "billing_reason": "subscription_meter_cycle"})]

    def upgrade_in_the_last_hour(name):
        life, extra = overdue(name)
        extra.at = extra.paid_at = second[0] - 1800
        extra.period = extra.at, second[0]
        return [*polar.tell(life), *polar.bill(life, extra)]

    for story in (free_downgrade, one_time_charge, usage, upgrade_in_the_last_hour):
        same(_both_ways(shop, story), ("past_due", MONTH), story.__name__)

    def first_update_lost(name):
        life, _ = overdue(name)
        life.states[0] = State(second[0], "active", "basic", second)
        return lemon.tell(life)

    same(_both_ways(shop, first_update_lost), ("past_due", 0), "an invoice that never learned its own period")
    shop.cli("audit")


def test_cancellation_says_until_when_a_renewal_has_paid(shop):
    _open(shop, "lemon-squeezy")

    def update_lost(name):
        life = plain_life(name)
        life.states[1] = State(START + MONTH + DAY, "active", "basic", life.bills[1].period, START + 2 * MONTH)
        return LemonSqueezy().tell(life)

    same((_both_ways(shop, update_lost), shop.count("attention_items")), (("active", 2 * MONTH), 0), "the row and items")


def test_trial_can_be_extended_and_leaves_its_order_open(shop):
    tellers = [Paddle(), Polar(), LemonSqueezy(), Razorpay()]
    _open(shop, *(teller.source for teller in tellers))
    for teller in tellers:
        def extended(name):
            shop.order(name, "29.00")
            trial, longer = (State(START + day * DAY, "trialing", "basic", (START, START + days * DAY)) for day, days in ((0, 7), (5, 14)))
            life = Life(name, name, [trial, longer], [Bill(name, START, "first", "basic", trial.period, 0, "trial", paid_at=START)])
            last = teller.state(life, longer)
            if teller.source == "razorpay":
                last = [teller.event("subscription.updated", longer.at, subscription={**teller.subscription(life, longer), "start_at": longer.period[1]})]
            return [*teller.bill(life, life.bills[0]), *teller.state(life, trial), *last]

        extended.__name__ = teller.source
        same(_both_ways(shop, extended), ("trialing", 14 * DAY), teller.source)
        same(shop.count("outbox_jobs", f"subject = 'subscription:{teller.source}_forwards' AND topic = 'subscription.changed'"), 2, "changes")
    same((shop.sql("SELECT DISTINCT state FROM orders"), shop.count("attention_items"), shop.count("outbox", "topic = 'subscription.paid'")),
         ("pending", 0, 8), "orders, items and jobs")
    shop.cli("audit")


def test_razorpays_charge_for_a_change_of_plan_is_told(shop):
    _open(shop, "razorpay")
    razorpay, life = Razorpay(), plain_life(months=1)
    payment = razorpay.payment(Bill("change", START + DAY, "change", "pro", None, 1000, paid_at=START + DAY))
    invoice = {"id": "inv_change", "subscription_id": "sub_1", "payment_id": "pay_change", "amount_paid": 1000, "currency": "EUR", "billing_end": None}
    _send(shop, *razorpay.tell(life), razorpay.event("payment.captured", START + DAY, payment=payment),
          razorpay.event("invoice.paid", START + DAY, payment=payment, invoice=invoice))
    shop.poll()
    same(sorted(job["amount"] for job in seen(shop, "told") if job["topic"] == "subscription.paid"), ["10.00", "29.00"], "jobs")
    same((shop.net(), _paid_through(shop), shop.count("attention_items")), (39, MONTH, 0), "money, period and items")
