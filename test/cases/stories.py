"""Random stories of six providers, which span months, against the independent model in rig/story_model.py.

STORIES=20000 SEED=7 pytest-3 test/cases/stories.py   runs them long, or differently.
"""
from collections import Counter

import pytest

from rig import same
from story_makers import Row
from story_telling import (STORIES, Order, endings, in_rounds, job_faults, ledger_faults, natural, open_shop, order_faults, refund_id_faults,
                           require_none, run_jobs, settled_rows, shuffled, tell, tellings)

FALSE_ALARMS = "SELECT payment_id, cause FROM paidonce.attention WHERE reason IN ('conflict', 'refund_mismatch', 'unknown_payment', 'review')"


def _faults(shop, stories, *checks):
    ended = endings(shop)
    seconds = Counter(shop.sql("SELECT order_id FROM paidonce.attention WHERE reason = 'already_paid'").split())
    yield from order_faults(shop, stories)
    for story in stories:
        if seconds[story.order] not in story.second_payments():
            yield story, f"{seconds[story.order]} second payments are shown"
        for payment in story.payments:
            for check in (ledger_faults, job_faults, refund_id_faults, *checks):
                yield from ((story, f"{payment.id}: {fault}") for fault in check(payment, ended[payment.id]))


def _check(shop, stories, rounds, *checks):
    tell(shop, settled_rows(rounds))
    require_none(_faults(shop, stories, *checks), rounds)
    same(set(shop.sql("SELECT state FROM orders").split()), {"pending", "paid", "refunded"}, "endings among the stories")
    same(shop.count("deliveries", "via = 'webhook'"), sum(not isinstance(step, (Order, Row)) for steps in rounds for step in steps), "deliveries")
    same(shop.sql(FALSE_ALARMS), "", "false alarms")
    shop.cli("audit")


def _needless_job_faults(payment, ending):
    """Until a handler has run, a false job is cancelled rather than taken back."""
    failures = sum(bool(refund.undone_by) for refund in payment.refunds)
    if len(ending.of_topic("payment.refund_failed")) > failures:
        yield f"{failures} refunds failed, but the jobs are {ending.jobs}"


@pytest.mark.slow
def test_events_that_race_end_as_the_model_says(shop):
    """A story's events stay together, so that they really race. No job runs before the end."""
    stories, step_lists = tellings(STORIES // 2, [shuffled])
    rounds = in_rounds(step_lists, 2)
    open_shop(shop)
    for steps in rounds:
        tell(shop, steps, together=True)
    run_jobs(shop)
    _check(shop, stories, rounds, _needless_job_faults)
    same(shop.sql("SELECT id FROM orders JOIN handled ON job->>'order_id' = id WHERE state = 'refunded' AND job->>'topic' = 'order.paid'"), "",
         "refunded orders that were fulfilled")


@pytest.mark.slow
def test_shop_that_acts_on_each_job_at_once_is_told_the_truth_in_the_end(shop):
    stories, step_lists = tellings(STORIES * 2 // 3, [natural, shuffled, shuffled, shuffled])
    rounds = in_rounds(step_lists, 5)
    open_shop(shop)
    for steps in rounds:
        tell(shop, steps)
        run_jobs(shop)
    _check(shop, stories, rounds)
