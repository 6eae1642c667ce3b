"""Which jobs are made, and which handlers get them."""
import json
import time

from gateways import gocardless, gocardless_item, source
from rig import BUILD, ORDERS_TABLE, same, wait_until
from scenes import edit_config, gate, make_due, pay, reasons, recorder, seen
from senders import SECRETS, Event, dispute, intent, qvard, refund, session, stripe

FORWARDING = f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\nforward = customer.*, payment_intent.succeeded\n"


def _add(shop, section):
    shop.config.write_text(shop.config.read_text() + section)


def _states(shop):
    return shop.sql("SELECT state FROM paidonce.outbox ORDER BY seq").split()


def test_each_handler_has_its_own_retries_and_sequence(shop):
    shop.open("stripe", handler=recorder(shop, "ship", "order.paid, payment.refunded") + recorder(shop, "mail", "Order.* payment.*", f"test -e {shop.dir}/go"))
    shop.order("o1")
    shop.send(session("pi_1", "o1"))
    shop.send(refund("pi_1", "a", 100))
    shop.poll()
    same((seen(shop, "ship", "topic"), seen(shop, "mail", "topic"), _states(shop)),
         ([("order.paid",), ("payment.refunded",)], [("order.paid",)], ["pending"] * 2), "while mail fails")
    same([job["waits_for"] for job in map(json.loads, shop.cli("jobs", "--json").splitlines())], ["mail"] * 2, "who is waited for")
    (shop.dir / "go").touch()
    shop.cli("retry", seen(shop, "mail")[0]["id"])
    shop.poll()
    same((seen(shop, "mail", "id")[1:], _states(shop)), (seen(shop, "ship", "id"), ["done"] * 2), "afterwards")
    same(shop.sql("SELECT handler, attempt FROM paidonce.attempts WHERE topic = 'order.paid' ORDER BY 1, 2").split(),
         ["mail|1", "mail|2", "ship|1"], "attempts")


def test_job_is_dead_while_any_handler_has_given_it_up(shop):
    pay(shop.open("qvard", handler=recorder(shop, "ship", "order.paid") + recorder(shop, "mail", "order.paid", f"test -e {shop.dir}/go"),
                  extra="[outbox]\nmax_attempts = 1"), 1)
    shop.poll()
    assert _states(shop) == ["dead"] and "in handler mail" in shop.cli("attention")
    (shop.dir / "go").touch()
    shop.cli("retry", "--dead")
    shop.poll()
    same((_states(shop), len(seen(shop, "ship")), reasons(shop)), (["done"], 1, []), "after the retry")


def test_added_handler_gets_what_is_unhandled_or_new(shop):
    shop.open("stripe", handler=recorder(shop, "ship", "order.paid")).order("old")
    shop.order("new")
    shop.send(session("pi_old", "old"))
    shop.send(refund("pi_old", "a", 100))
    shop.poll()
    _add(shop, recorder(shop, "books", "*"))
    shop.send(session("pi_new", "new"))
    shop.poll()
    same(sorted(seen(shop, "books", "topic", "order_id")), [("order.paid", "new"), ("payment.refunded", "old")], "jobs")


def test_renamed_handler_takes_over_unless_another_has_done_the_job(shop):
    shop.open("qvard", handler=recorder(shop, "ship", "order.paid", "exit 1") + recorder(shop, "mail", "order.paid", '! tail -c 200 "${0%.sh}" | grep -q o2'))
    for order in ("o1", "o2"):
        shop.order(order)
        shop.send(qvard(order))
        shop.poll()
    edit_config(shop, "[handler ship]", "[handler parcel]")
    shop.script("ship.sh", "true")
    make_due(shop)
    shop.poll()
    same(shop.sql("SELECT order_id FROM paidonce.attempts WHERE handler = 'parcel'"), "o2", "taken over")
    same(_states(shop), ["unhandled", "pending"], "states")
    edit_config(shop, "[handler parcel]", "[handler ship]")
    shop.poll()
    same(_states(shop)[0], "done", "once the handler is back")
    shop.cli("audit")


def test_handlers_share_the_workers_or_have_their_own(shop):
    pay(shop.open("qvard", handler=recorder(shop, "a", "order.paid", gate(shop)) + recorder(shop, "b", "order.paid", gate(shop)) +
                  recorder(shop, "own", "order.paid", gate(shop), "concurrency = 5")), 8)
    shop.spawn(BUILD / "paidonce-outbox")
    wait_until(lambda: shop.count("attempts") >= 9, "nine at once")
    time.sleep(0.4)
    same(shop.sql("SELECT handler, count(*) FROM paidonce.attempts GROUP BY 1 ORDER BY 1").split(), ["a|2", "b|2", "own|5"], "running")
    (shop.dir / "go").touch()
    wait_until(lambda: _states(shop) == ["done"] * 8, "the rest")


def test_optional_topics_tell_the_rest_of_a_payments_life(shop):
    def life(n):
        shop.order(f"o{n}")
        p = f"pi_{n}"
        for event in (intent(p, kind="payment_failed"), intent(p, f"o{n}", kind="payment_failed"), session(p, f"o{n}"), refund(p, "a", 1000),
                      refund(p, "a", 1000, "failed", "failed"), dispute(p, "funds_withdrawn", "needs_response", 700),
                      dispute(p, "funds_reinstated", "won", 700)):
            shop.send_together([event, event])
    shop.open("stripe")
    life(1)
    same(shop.sql("SELECT topic FROM paidonce.outbox ORDER BY seq").split(), ["order.paid", "payment.refunded", "payment.disputed"], "if nobody asks")
    _add(shop, recorder(shop, "all", "order.*, payment.*"))
    shop.poll()
    life(2)
    shop.poll()
    same([(job["topic"], job["amount"]) for job in seen(shop, "all") if job["order_id"] == "o2"],
         [("payment.failed", None), ("order.paid", "10.00"), ("payment.refunded", "10.00"), ("order.refunded", "10.00"), ("payment.refund_failed", "10.00"),
          ("payment.disputed", "7.00"), ("payment.charged_back", "7.00"), ("payment.dispute_won", "7.00")], "jobs")


def test_forwarded_event_comes_once_and_as_it_was_sent(shop):
    shop.open(handler=recorder(shop, "crm", "event.*"), extra=FORWARDING + "[retention]\njobs = 1s\n").order("o1")
    odd = stripe("customer.updated", {"id": "cus_1", "name": "Zoë \0 \"x\"", "balance": 10 ** 25})
    events = [odd, intent("pi_1", "o1"), stripe("product.created", {}), stripe("customer.updated", {}, live=False)]
    shop.send_together(events * 3)
    shop.poll()
    same(sorted(seen(shop, "crm", "topic", "order_id", "body"), key=str),
         [("event.customer.updated", None, json.loads(odd.body)), ("event.payment_intent.succeeded", "o1", json.loads(events[1].body))], "jobs")
    wait_until(lambda: shop.poll() or shop.count("outbox", "topic LIKE 'event.%'") == 0, "the purge")
    shop.send_together(events)
    shop.cli("reprocess", "stripe", "--reason", "test")
    same((shop.count("outbox", "topic LIKE 'event.%'"), shop.state("o1")), (0, "paid"), "after repeats")


def test_each_event_of_a_batch_is_forwarded_alone_also_to_sql(shop):
    shop.open(handler="[handler crm]\ntopics = event.*\nsql = public.note", extra=source("gocardless") + "forward = *\n", table=ORDERS_TABLE + """;
        CREATE TABLE notes (body jsonb); CREATE FUNCTION note(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO notes VALUES (job->'body') $$""")
    items = [gocardless_item("resubmission_requested", f"p{n}") for n in range(20)]
    shop.send(gocardless(*items))
    shop.poll()
    same(sorted(map(json.loads, shop.sql("TABLE notes").splitlines()), key=lambda item: item["id"]), sorted(items, key=lambda item: item["id"]), "bodies")


def test_forwarded_copy_is_forgotten_with_the_body(shop):
    shop.open(handler=recorder(shop, "crm", "event.*", '! tail -c 900 "${0%.sh}" | grep -q stubborn'), extra=FORWARDING + "[retention]\nbodies = 1d\n")
    shop.order("o1")
    for event in (stripe("customer.created", {}), stripe("customer.updated", {"name": "stubborn"}), intent("pi_1", "o1")):
        shop.send(event)
        shop.sql("UPDATE paidonce.event_log SET received_at = now() - interval '2 days' WHERE subject IS NULL;"
                 "UPDATE paidonce.marks SET rewound_at = '2020-01-01'")
        shop.poll()
    shop.cli("erase", "--order", "o1")
    same(shop.sql("SELECT topic FROM paidonce.outbox_jobs WHERE body IS NOT NULL"), "event.customer.updated", "copies left")


def test_stray_byte_leaves_a_forwarded_job_valid(shop):
    shop.open(handler=recorder(shop, "crm", "event.*"), extra=FORWARDING)
    event = stripe("customer.updated", {"name": "NAME"})
    shop.send(Event("stripe", "stripe", event.id, event.body.replace(b"NAME", b"Zo\xeb Zo\xc3\xab")))
    shop.poll()
    same(seen(shop, "crm")[0]["body"]["data"]["object"]["name"], "Zo? Zoë", "the name")


def test_every_handler_of_alerts_gets_each_alert(shop):
    shop.open("qvard", handler=recorder(shop, "page", "alert", f"test -e {shop.dir}/go") + recorder(shop, "mail", "alert")).send(qvard("absent"))
    shop.poll()
    (shop.dir / "go").touch()
    shop.poll()
    same((seen(shop, "page", "attempt"), seen(shop, "mail", "id")), ([(1,), (2,)], seen(shop, "page", "id")[:1]), "calls")


def test_retry_hands_a_renamed_handlers_job_on(shop):
    pay(shop.open("qvard", handler=recorder(shop, "mail", "order.paid") + recorder(shop, "ship", "order.paid", f"test -e {shop.dir}/go")), 1)
    shop.poll()
    edit_config(shop, "[handler ship]", "[handler send]")
    (shop.dir / "go").touch()
    shop.poll()
    assert "paidonce retry JOB" in shop.cli("check")
    shop.cli("retry", shop.sql("SELECT id FROM paidonce.outbox WHERE state = 'unhandled'"))
    shop.poll()
    same((len(seen(shop, "mail")), seen(shop, "ship", "attempt"), shop.sql("SELECT state FROM paidonce.outbox")), (1, [(1,), (2,)], "done"), "calls")


def test_sql_handler_gets_a_body_less_what_jsonb_cannot_hold(shop):
    shop.open(handler=FORWARDING + "[handler h]\ntopics = event.*\nsql = public.keep\n", table=ORDERS_TABLE + """; CREATE TABLE names (name text);
        CREATE FUNCTION keep(job jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO names VALUES (job #>> '{body,data,object,name}') $$""")
    shop.send(stripe("customer.created", {"name": "a\0b\ud83dc\N{GRINNING FACE}\\u0000"}))
    shop.poll()
    same(shop.sql("TABLE names"), "abc\N{GRINNING FACE}\\u0000", "the name")
