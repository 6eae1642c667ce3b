"""What the shop is told of refunds, and the months in which they count, when their reports come in an awkward order."""
from datetime import datetime

from rig import same
from senders import charge, enveloped, intent, refund

BEFORE_BASIL = "2024-06-20"  # reports the release of a hold as a refund


def _open(shop, topics="payment.*"):
    script = shop.script("handler", f'job=$(cat) && printf "%s\\0" "$job" >> {shop.dir}/jobs')
    return shop.open("stripe", handler=f"[handler tell]\ntopics = {topics}\nexec = {script}\n")


def _told(shop, payment):
    return [(job["topic"].split(".")[1], job["amount"], job.get("refund_id")) for job in shop.jobs() if job["payment_id"] == payment]


def _on(day, event):
    return enveloped(event, created=int(datetime.fromisoformat(f"2026-{day}T12:00:00+00:00").timestamp()))


def test_refund_moves_to_its_own_month_and_is_told_once(shop):
    """The story of docs/architecture.md."""
    _open(shop).order("o1", "50.00")
    shop.send(_on("01-10", intent("pi_1", "o1", 5000)))
    shop.send(_on("02-02", charge("pi_1", amount=5000, kind="refunded", refunded=2000)))
    shop.poll()
    same(shop.send(_on("01-30", refund("pi_1", "a", 2000))), "no_change", "the refund's own event")
    shop.poll()
    same(shop.sql("SELECT to_char(occurred_at, 'MM'), amount FROM paidonce.ledger ORDER BY id").split(),
         ["01|50.00", "02|-20.00", "01|-20.00", "02|20.00"], "entries")
    same(_told(shop, "pi_1"), [("refunded", "20.00", None)], "jobs")
    shop.cli("audit")


def test_job_of_a_refund_has_the_same_id_whatever_came_before_it(shop):
    _open(shop)
    ids = []
    for before in ([], [refund("pi_1", "b", 500)], [charge("pi_1", kind="refunded", refunded=300)]):
        shop.sql("DROP SCHEMA paidonce CASCADE")
        shop.cli("migrate")
        shop.sql("UPDATE paidonce.installation SET id = 'the same'")
        for event in (intent("pi_1"), *before, refund("pi_1", "a", 300)):
            shop.send(event)
        shop.poll()
        ids = [job["id"] for job in shop.jobs() if job.get("refund_id") == "re_pi_1_a"]
    same((len(ids), len(set(ids))), (3, 1), "jobs of that refund, and their ids")


def test_refund_that_was_none_is_cancelled_or_taken_back(shop):
    _open(shop)
    for payment, has_run in (("waits", False), ("ran", True)):
        shop.order(payment, "7.00")
        shop.send(enveloped(refund(payment, "a", 300), api_version=BEFORE_BASIL))
        if has_run:
            shop.poll()
        shop.send(enveloped(intent(payment, payment, amount_received=700), api_version=BEFORE_BASIL))
    shop.poll()
    same(_told(shop, "waits"), [], "jobs, where none had run")
    same(_told(shop, "ran"), [("refunded", "3.00", "re_ran_a"), ("refund_failed", "3.00", None)], "jobs, where one had")


def test_shop_that_takes_no_failures_is_not_told_of_a_refund_that_has_failed(shop):
    _open(shop, "payment.refunded").order("o1")
    for event in (intent("pi_1", "o1"), refund("pi_1", "a", 300), refund("pi_1", "b", 200), refund("pi_1", "a", 300, "failed", "failed")):
        shop.send(event)
    shop.poll()
    same(_told(shop, "pi_1"), [("refunded", "2.00", "re_pi_1_b")], "jobs")


def test_job_that_took_a_refunds_name_does_not_swallow_a_later_one(shop):
    """While the capture is thought to be smaller, a part of the refund passes for the release of the hold."""
    _open(shop).order("o1")
    for event in (charge("pi_1", "o1", kind="captured", amount_captured=700), charge("pi_1", kind="refunded", amount_captured=700, refunded=600),
                  refund("pi_1", "a", 300), refund("pi_1", "b", 300), charge("pi_1", kind="captured", amount_captured=1000)):
        shop.send(enveloped(event, api_version=BEFORE_BASIL))
    shop.poll()
    same((sum(float(amount) for _, amount, _ in _told(shop, "pi_1")), shop.net()), (6, 4), "told as refunded, and kept")
