"""Random stories of six providers, which span months, against the independent model in rig/story_model.py.

STORIES=20000 SEED=7 pytest-3 test/cases/stories.py   runs them long, or differently.
"""
from collections import Counter

import pytest

from rig import same
from story_makers import Row
from story_telling import STORIES, Order, differing, endings, in_rounds, open_shop, order_faults, require_none, run_jobs, shuffled, tell, tellings

FALSE_ALARMS = "SELECT payment_id, cause FROM paidonce.attention WHERE reason IN ('conflict', 'refund_mismatch', 'unknown_payment', 'review')"


def _faults(shop, stories):
    ended = endings(shop)
    seconds = Counter(shop.sql("SELECT order_id FROM paidonce.attention WHERE reason = 'already_paid'").split())
    yield from order_faults(shop, stories)
    for story in stories:
        if seconds[story.order] not in story.second_payments():
            yield story, f"{seconds[story.order]} second payments are shown"
        for payment in story.payments:
            ending = ended[payment.id]
            yield from ((story, f"{payment.id}: {fault}") for fault in differing(net=(ending.net(), payment.net())))


@pytest.mark.slow
def test_events_that_race_end_as_the_model_says(shop):
    """A story's events stay together, so that they really race."""
    stories, step_lists = tellings(STORIES // 2, [shuffled])
    rounds = in_rounds(step_lists, 2)
    open_shop(shop)
    for steps in rounds:
        tell(shop, steps, together=True)
    run_jobs(shop)
    require_none(_faults(shop, stories), rounds)
    same(set(shop.sql("SELECT state FROM orders").split()), {"pending", "paid", "refunded"}, "endings among the stories")
    same(shop.count("deliveries", "via = 'webhook'"), sum(not isinstance(step, (Order, Row)) for steps in rounds for step in steps), "deliveries")
    same(shop.sql(FALSE_ALARMS), "", "false alarms")
    shop.cli("audit")
