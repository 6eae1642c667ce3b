"""The same events go to the second release and to this one. Every public view, the orders and the jobs' payloads must be the same,
but for the corrections that are listed here.

STORIES=5000 SEED=7 pytest-3 test/cases/comparison.py   runs it long, or differently.
"""
import contextlib
import json
import random
import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass

import pytest

import subscribers
from gateways import source
from release import second_release
from rig import BUILD, Shop, same
from senders import SECRETS, charged, inbound, stripe, top_up
from story_model import Payment
from story_telling import (LAST_STORY_YEAR, SEED, STORIES, Ending, endings, in_rounds, natural, open_shop, require_none, run_jobs, shuffled, tell,
                           tellings)
from views import differences, public_rows, rows, view_columns

TIME = re.compile(r"(\d{4})-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)")
SERIAL_NUMBERS = {"ledger": "id", "outbox": "seq", "attention": "id"}  # which any added row shifts


@dataclass
class Pair:
    """The rows of one payment in both releases, by view. A correction takes out or blanks what it explains."""
    payment: Payment
    old: dict
    new: dict
    old_ending: Ending
    new_ending: Ending

    def drop(self, view, is_explained):
        for side in (self.old, self.new):
            side[view] = [row for row in side[view] if not is_explained(row)]

    def blank(self, view, columns, is_explained=lambda row: True):
        for side in (self.old, self.new):
            side[view] = [{name: value for name, value in row.items() if name not in columns} if is_explained(row) else row for row in side[view]]

    def differences(self):
        return differences(self.old, self.new)


def _drop_refund_jobs(pair):
    for view in ("outbox", "attempts", "payloads"):
        pair.drop(view, lambda row: row["topic"] in ("payment.refunded", "payment.refund_failed"))


def refund_job_is_named_after_its_refund(pair):
    """It has another id, and `refund_id` in its payload. Its event is the refund's own, also if a running total came first."""
    def is_refunded(row):
        return row["topic"] == "payment.refunded"
    pair.blank("outbox", {"id", "event_id"}, is_refunded)
    pair.blank("attempts", {"job_id"}, is_refunded)
    pair.blank("payloads", {"id", "event_id", "refund_id"}, is_refunded)


def more_is_told(pair):
    """Jobs have further members, and an event's note says why a payment is pending or disputed."""
    pair.blank("payloads", {"charge_id", "reason", "deadline"})
    unexplained = {row["event_id"] for row in pair.old["events"] if row["note"] is None and row["decision"] in ("applied", "no_change")}
    pair.blank("events", {"note"}, lambda row: row["event_id"] in unexplained)


def unpaid_upgrade_is_not_the_plan(pair):
    """The cases of subscription_stories.py say what the plan is."""
    for view in ("subscriptions", "payloads"):
        pair.blank(view, {"plan"})


def _drop_entries(pair, kind=""):
    pair.drop("ledger", lambda row: row["kind"].startswith(kind))
    for view in ("events", "deliveries"):
        pair.drop(view, lambda row: row["via"] == "adjustment")


def entries_move_to_their_months(pair):
    if pair.old_ending.months != pair.payment.months() == pair.new_ending.months and pair.old_ending.net() == pair.new_ending.net():
        _drop_entries(pair)


def entries_that_cancel_out_may_differ(pair):
    """One release takes an entry back where the other never made it, as of a refund whose failure came first. Each month comes to the same."""
    if pair.old_ending.months == pair.new_ending.months and any(row["kind"].endswith("_reversed") for row in pair.old["ledger"] + pair.new["ledger"]):
        _drop_entries(pair)


def entry_of_a_running_total_is_named_after_its_refund(pair):
    has_total = pair.payment.release_id or any(row["event_type"] == "charge.refunded" for row in pair.old["events"])
    if has_total and (pair.old_ending.months, pair.old_ending.refunded) == (pair.new_ending.months, pair.new_ending.refunded):
        _drop_entries(pair, "refund")


def later_report_is_decided_by_what_it_changes(pair):
    """Of a payment's several reports, another may be the one that shows the mismatch. A row that tells nothing new is `no_change`."""
    changed = {row["event_id"] for row in pair.old["events"] + pair.new["events"]
               if row["decision"] == "amount_mismatch" or (row["via"], row["decision"]) == ("file", "no_change")}
    for view in ("events", "deliveries"):
        pair.blank(view, {"decision"}, lambda row: row["event_id"] in changed)


def equal_refund_weeks_apart_is_booked_and_shown(pair):
    if any(row["reason"] == "same_money_unclear" for row in pair.new["attention"]) and pair.new_ending.months == pair.payment.months():
        for view in {*pair.old, *pair.new}:
            pair.drop(view, lambda row: True)


def total_of_several_refunds_gives_a_job_for_each(pair):
    if pair.old_ending.refunds_told() == pair.new_ending.refunds_told() and len(pair.old_ending.jobs) != len(pair.new_ending.jobs):
        _drop_refund_jobs(pair)


def nothing_refunded_has_decimals(pair):
    for row in pair.old["payloads"] + pair.new["payloads"]:
        if row.get("refunded") == "0.00":
            row["refunded"] = "0"


def row_that_only_knows_a_date_is_put_on_record(pair):
    """It may also be the first to name the order."""
    known = {row["event_id"] for row in pair.old["events"]}
    added = {row["event_id"] for row in pair.new["events"] if row["via"] == "file"} - known
    if added:
        for view in ("events", "deliveries"):
            pair.drop(view, lambda row: row["event_id"] in added)
        pair.blank("payloads", {"order_id"})


def false_refund_job_is_cancelled_or_taken_back(pair):
    if pair.old_ending.refunds_told() != pair.payment.refunded() == pair.new_ending.refunds_told():
        _drop_refund_jobs(pair)


OF_ANY_ROW = [refund_job_is_named_after_its_refund, more_is_told, unpaid_upgrade_is_not_the_plan]
CORRECTIONS = [*OF_ANY_ROW, entries_move_to_their_months, entries_that_cancel_out_may_differ,
               entry_of_a_running_total_is_named_after_its_refund, nothing_refunded_has_decimals,
               row_that_only_knows_a_date_is_put_on_record, later_report_is_decided_by_what_it_changes,
               false_refund_job_is_cancelled_or_taken_back, total_of_several_refunds_gives_a_job_for_each, equal_refund_weeks_apart_is_booked_and_shown]


@pytest.fixture(name="new_shop")
def _new_shop(shop):
    """A second shop, for the code under test."""
    with contextlib.closing(Shop(shop.postgres)) as second:
        yield second
        second.check_sanitizers()


def _open_both(old, new, **options):
    """The new shop is an upgraded copy of the empty old one, since a job's id depends on the installation."""
    old.build = second_release()
    open_shop(old, serve=False, **options)
    new.database = new.postgres.new_database(template=old.database)
    shutil.copytree(old.dir, new.dir, dirs_exist_ok=True)
    new.config.write_text(old.config.read_text().replace(str(old.dir), str(new.dir)).replace(f"/{old.database}?", f"/{new.database}?"))
    assert new.build == BUILD
    new.cli("migrate")
    for shop in (old, new):
        shop.start_pool(1)
        shop.start_lighttpd()


def _comparable(view, row):
    """Without serial numbers, and with "now" for the times of the test itself."""
    text = json.dumps({name: value for name, value in row.items() if name != SERIAL_NUMBERS.get(view)})
    text = TIME.sub(lambda time: "now" if int(time[1]) > LAST_STORY_YEAR else time[0], text)
    return json.loads(re.sub(r"(--reason WHY) \d+", r"\1 ID", text))


def _by_payment(shop, columns):
    """Rows that belong to no payment, such as the orders, are under None."""
    views = public_rows(shop, columns) | {"payloads": [row["job"] for row in rows(shop, "TABLE handled")]}
    of_event = {(row["scope"], row["event_id"]): row["subject"] for row in views["events"]}
    of_job = {row["id"]: row["payment_id"] for row in views["outbox"]}
    found = defaultdict(lambda: defaultdict(list))
    for view, view_rows in views.items():
        for row in view_rows:
            payment = row.get("payment_id") or of_job.get(row.get("job_id")) or of_event.get((row.get("scope"), row.get("event_id")))
            found[payment][view].append(_comparable(view, row))
    return found


def _tell_both(old, new, rounds, payments):
    """Returns a pair for each payment's id."""
    for shop in (old, new):
        for steps in rounds:
            tell(shop, steps)
            run_jobs(shop)
    new.cli("audit")
    columns = view_columns(old)
    old_rows, new_rows, old_endings, new_endings = _by_payment(old, columns), _by_payment(new, columns), endings(old), endings(new)
    return {name: Pair(payments.get(name), old_rows[name], new_rows[name], old_endings[name], new_endings[name]) for name in {*old_rows, *new_rows}}


def _explain(pairs):
    """Yields each payment's id, the corrections that it needed, and what they do not explain."""
    for name, pair in pairs.items():
        needed = []
        for correction in CORRECTIONS if pair.payment else OF_ANY_ROW:
            before = len(pair.differences())
            correction(pair)
            needed += [correction] * (len(pair.differences()) < before)
        yield name, needed, pair.differences()


@pytest.mark.slow
def test_payments_differ_only_by_the_listed_corrections(shop, new_shop):
    """Left out are the orders that this release may hold back: those that are charged back, or come after their money."""
    told = zip(*tellings(STORIES * 2 // 3, [natural, shuffled, shuffled]))
    stories, step_lists = zip(*((story, steps) for story, steps in told if not story.is_late and not any(p.chargebacks for p in story.payments)))
    rounds = in_rounds(step_lists, 3)
    story_of = {payment.id: story for story in stories for payment in story.payments}
    _open_both(shop, new_shop)
    outcomes = list(_explain(_tell_both(shop, new_shop, rounds, {payment.id: payment for story in stories for payment in story.payments})))
    print("Corrections:", Counter(correction.__name__ for _, needed, _ in outcomes for correction in needed))
    same([rest for name, _, rest in outcomes if rest and name not in story_of], [], "orders, and other rows of no payment")
    require_none([(story_of[name], "\n".join(rest)) for name, _, rest in outcomes if rest], rounds)


def test_subscriptions_prepaid_accounts_and_payouts_do_not_differ(shop, new_shop):
    dice = random.Random(SEED)
    events = [top_up("acme"), charged("acme", "m1"), inbound("acme", "m2"), stripe("payout.paid", {"id": "po_1", "amount": 900, "arrival_date": 1750000000})]
    for kind, teller in enumerate(subscribers.TELLERS):
        for n in range(max(1, STORIES // 150)):
            events += teller.tell(subscribers.invent(dice, f"s{kind}x{n}x", f"user_{kind}_{n}", teller.can))
    sources = [f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n", *(source(teller.source) for teller in subscribers.TELLERS[2:])]
    _open_both(shop, new_shop, makers=[], topics="*", extra="".join(f"{text}subscriptions = yes\n" for text in sources) +
               f"[source prepaid]\nprovider = prepaid\nsecret = {SECRETS['prepaid']}\n")
    same([rest for _, _, rest in _explain(_tell_both(shop, new_shop, [events], {})) if rest][:3], [], "differences")
    assert all(new_shop.count(view) for view in ("subscriptions", "accounts", "messages", "payouts"))
