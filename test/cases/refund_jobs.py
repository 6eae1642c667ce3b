"""What the shop is told of refunds, and the months in which they count, when their reports come in an awkward order."""
from datetime import datetime
from itertools import permutations

from export_steps import SQUARE, book, square_refund_row
from gateways import source, square, square_refund
from rig import same
from scenes import refunded_by_month
from senders import charge, enveloped, intent, qvard, refund

BEFORE_BASIL = "2024-06-20"  # reports the release of a hold as a refund


def _open(shop, topics="payment.*", extra=""):
    script = shop.script("handler", f'job=$(cat) && printf "%s\\0" "$job" >> {shop.dir}/jobs')
    return shop.open("stripe", extra=extra, handler=f"[handler tell]\ntopics = {topics}\nexec = {script}\n")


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


def test_later_refund_does_not_empty_the_month_of_a_running_total(shop):
    """January's total cannot hold a refund of March. Until March's total comes, the later event may be about January's money."""
    _open(shop)
    stories = {"late": ([("01-10", 300), ("03-10", "b", 300)], ["01|3"]),
               "second": ([("01-10", 300), ("03-10", "b", 500), ("03-10", 800)], ["01|3", "03|5"]),
               "failed": ([("02-10", 1000), ("03-10", "a", 1000, "failed", "failed"), ("04-10", "b", 400), ("04-10", 400)], ["02|10", "03|-10", "04|4"])}
    for name, (reports, months) in stories.items():
        for n, steps in enumerate(permutations(reports)):
            payment = f"{name}{n}"
            shop.send(intent(payment))
            for day, *rest in steps:
                shop.send(_on(day, refund(payment, *rest) if rest[1:] else charge(payment, kind="refunded", refunded=rest[0])))
            same(refunded_by_month(shop, payment), months, repr(steps))
    shop.poll()
    same({(job["refund_id"][:9], job["amount"]) for job in shop.jobs() if job["topic"] == "payment.refunded" and "second" in job.get("refund_id", "")},
         {("re_second", "5.00")}, "the amounts of the jobs that name that refund")
    shop.cli("audit")


def test_failure_names_a_refund_only_by_the_providers_id(shop):
    _open(shop, extra=source("square"))
    shop.send(square("listed"))
    book(shop, "square", SQUARE + square_refund_row("listed", "01-29"))
    shop.send(square_refund("listed", "R1", "01-29"))
    shop.send(square_refund("listed", "R1", "02-05", "FAILED"))
    shop.send(charge("summed", kind="refunded", refunded=300))
    shop.cli("reverse", shop.sql("SELECT id FROM paidonce.ledger WHERE payment_id = 'summed' AND kind = 'refund'"), "--reason", "it bounced")
    shop.poll()
    same(sorted(_told(shop, "listed")), [("refund_failed", "3.00", "R1"), ("refunded", "3.00", "R1")], "a row's refund")
    same(sorted(_told(shop, "summed")), [("refund_failed", "3.00", None), ("refunded", "3.00", None)], "a total's refund")


def test_export_dates_a_payment_whose_webhook_stated_no_time_and_came_late(shop):
    shop.open("qvard")
    for order in ("hook", "file"):
        shop.order(order)
    shop.send(qvard("hook"))
    book(shop, "qvard", "id,status,amount,currency,date\n" + "".join(f"{order},completed,10.00,EUR,2026-01-20\n" for order in ("hook", "file")))
    shop.send(qvard("file"))
    same((shop.net("occurred_at < '2026-02-01'"), shop.net(), shop.count("outbox")), (20, 20, 2), "January, all time, and the jobs")
    shop.cli("audit")


def test_equal_refunds_are_each_named_once_whichever_was_taken_for_the_total(shop):
    _open(shop)
    for n, steps in enumerate(permutations([("03-02", None), ("03-02", "a"), ("04-02", "b")])):
        for day, name in steps:
            shop.send(_on(day, refund(f"p{n}", name, 200) if name else charge(f"p{n}", kind="refunded", refunded=200)))
        shop.poll()
        same(sorted(_told(shop, f"p{n}")), [("refunded", "2.00", f"re_p{n}_{name}") for name in "ab"], repr(steps))
