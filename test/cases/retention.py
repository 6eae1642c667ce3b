"""Retention and erasure."""
from rig import same
from scenes import pay, with_script
from senders import charge, event, inbound, qvard, refund, session, stripe


def _age_everything(shop):
    shop.sql("""UPDATE paidonce.event_log SET received_at = received_at - interval '2 days';
                UPDATE paidonce.inbox SET created_at = created_at - interval '2 days';
                UPDATE paidonce.outbox_attempts SET started_at = started_at - interval '2 days'""")


def test_old_bodies_and_output_go_and_keys_stay(shop):
    pay(with_script(shop, "echo to 1 High Street", "[retention]\nbodies = 1d\nattempt_output = 1d"), 1)
    shop.send_together([qvard(f"x{n}", "wait") for n in range(1100)] + [event("qvard", "", {"status": "completed"})])
    shop.poll()
    same((shop.count("events", "body IS NULL"), shop.count("attempts", "output IS NULL")), (0, 0), "while they are new")
    shop.sql("UPDATE paidonce.marks SET rewound_at = '2020-01-01'")
    _age_everything(shop)
    shop.send(qvard("new", "wait"))
    shop.poll()
    same(shop.sql("SELECT decision FROM paidonce.events WHERE body IS NOT NULL ORDER BY 1").split(), ["ignored", "unreadable"], "bodies left")
    same([shop.send(qvard("o1")), shop.send(qvard("x1", "wait"))], ["duplicate", "ignored"], "replays")
    same((shop.count("events", "body IS NOT NULL"), shop.count("attempts", "output IS NULL"), shop.count("ledger")), (2, 1, 1), "after them")
    shop.cli("audit")


def test_message_text_stays_until_its_job_is_done(shop):
    script = shop.script("h", "! grep -q m2")
    shop.open("prepaid", handler=f"[handler h]\ntopics = message.received\nexec = {script}\n[retention]\nmessage_text = 1d")
    shop.send_together([inbound("acme", "m1"), inbound("acme", "m2")])
    _age_everything(shop)
    shop.poll()
    same(shop.sql("SELECT message_id FROM paidonce.messages WHERE text IS NOT NULL"), "m2", "text left")


def test_erased_account_stays_erased(shop):
    first = inbound("acme", "m1")
    shop.open("prepaid").send_together([first, inbound("other", "m2")])
    assert "bodies: 1, messages: 1" in shop.cli("erase", "--account", "acme")
    same([shop.send(first), shop.send(inbound("acme", "m1"))], ["duplicate", "no_change"], "replays")
    same((shop.count("messages", "text IS NOT NULL"), shop.count("events", "body IS NOT NULL"), shop.count("ledger")), (1, 1, 2), "rows")
    assert "nothing is stored" in shop.cli("erase", "--account", "acne", expect=1)
    shop.cli("audit")


def test_erased_order_takes_every_body_that_names_it(shop):
    shop.open("stripe", handler="[handler h]\ntopics = order.paid\nexec = /bin/echo address")
    for order in ("o1", "o11"):
        shop.order(order)
        shop.send_together([session(f"pi_{order}", order), refund(f"pi_{order}", "a", 100), stripe("customer.created", {"metadata": {"order_id": order}})])
    shop.poll()
    assert "bodies: 3, messages: 0, outputs of jobs: 1" in shop.cli("erase", "--order", "o1", "--by", "support")
    same((shop.count("events", "position('o11' IN body) > 0"), shop.count("events", "body IS NOT NULL"), shop.net()), (3, 3, 18), "what is left")
    assert "action erase: by support" in shop.cli("show", "o1")


def test_erasure_goes_by_ids_and_lasts(shop):
    shop.open("stripe").order("10115")
    buyer = {"billing_details": {"name": "Zelda Example"}}
    shop.send_together([session("pi_1", "10115", **buyer), charge("pi_1", kind="updated", **buyer), charge("pi_11", kind="updated", note="pi_1"),
                        stripe("customer.updated", {"id": "cus_2", "address": {"postal_code": "10115"}})])
    assert "bodies: 2," in shop.cli("erase", "--order", "10115")
    later = [charge("pi_1", **buyer), charge("pi_1", kind="updated", **buyer), charge("pi_1", kind="refunded", refunded=100, **buyer)]
    same([shop.send(event) for event in later], ["no_change", "ignored", "applied"], "later events")
    same((shop.count("events", "position('Zelda' IN body) > 0"), shop.count("events", "body IS NOT NULL"), shop.net()), (0, 2, 9), "what is left")
    assert "bodies: 1," in shop.cli("erase", "--payment", "pi_11") and "bodies: 1," in shop.cli("erase", "--subscription", "cus_2")
    shop.cli("audit")
