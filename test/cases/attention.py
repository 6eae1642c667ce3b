"""What a person does about the rest."""
import json
import shlex

from rig import same
from senders import charge, intent, qvard, refund, session

WHY = ("--reason", "because")


def _items(shop):
    return [json.loads(line) for line in shop.cli("attention", "--json").splitlines()]


def _follow(shop, item, order=""):
    """Runs the item's own remedy."""
    words = [{"ORDER": order}.get(word, word) for word in shlex.split(item["remedy"])]
    return shop.cli(*words[1:], "--by", "support") if "--" not in words else shop.cli(*words[1:])


def test_each_remedy_resolves_its_item(shop):
    shop.open("stripe")
    for order in ("it's short", "unnamed", "double"):
        shop.order(order)
    for event in (session("-pi 1", "it's short", 950), intent("pi_2"), session("pi_3", "double"), session("pi_4", "double")):
        shop.send(event)
    items = _items(shop)
    same([item["reason"] for item in items], ["amount_mismatch", "unknown_order", "already_paid"], "items")
    assert "9.50 EUR is less than the order's 10.00" in shop.cli("attention")
    for item in items * 2:
        _follow(shop, item, "unnamed")
    same((shop.cli("attention"), shop.count("outbox"), shop.count("ledger")), ("Nothing needs attention.\n", 3, 4), "afterwards")
    same(shop.sql("SELECT command, subject, reason FROM paidonce.actions WHERE actor = 'support' ORDER BY id").split(),
         ["attach|pi_2|WHY", "resolve|pi_4|WHY"], "the log, once each")
    shop.send(intent("pi_4", "double"))
    same(_items(shop), [], "a resolved item after another event")
    shop.cli("audit")


def test_attach_moves_only_a_payment_that_is_spare(shop):
    shop.open("stripe").order("o1")
    shop.order("o2")
    shop.send(session("pi_1", "o1"))
    assert "counts once" in shop.cli("attach", "stripe", "pi_1", "o2", *WHY, expect=1)
    assert "no order" in shop.cli("attach", "stripe", "pi_1", "o9", *WHY, expect=1)
    assert "no payment" in shop.cli("attach", "stripe", "pi_9", "o2", *WHY, expect=1)
    assert "--reason" in shop.cli("attach", "stripe", "pi_1", "o2", expect=2)
    shop.send(session("pi_2", "o1"))
    shop.cli("attach", "stripe", "pi_1", "o2", *WHY)
    same((shop.state("o2"), shop.net("order_id = 'o2'"), _items(shop)), ("paid", 10, []), "afterwards")
    shop.cli("audit")


def test_attach_never_unseats_the_payment_that_paid(shop):
    shop.open("stripe").order("o1")
    for event in (session("short", "o1", 950), session("full", "o1"), intent("stray")):
        shop.send(event)
    for payment in ("short", "stray", "stray"):
        assert "paid before" in shop.cli("attach", "stripe", payment, "o1", "--reason", "x", expect=1)
    assert "already" in shop.cli("attach", "stripe", "full", "o1", "--reason", "x")
    same(shop.sql("SELECT reason, payment_id FROM paidonce.attention ORDER BY 2").split(), ["already_paid|short", "already_paid|stray"], "items")


def test_attach_books_a_payment_without_an_amount_and_respects_the_state(shop):
    shop.open("qvard").order("o1", "12.00", state="on_hold")
    shop.send(qvard("typo"))
    assert "not payable" in shop.cli("attach", "qvard", "typo", "o1", *WHY, expect=1)
    shop.sql("UPDATE orders SET state = 'pending'")
    _follow(shop, _items(shop)[0])
    same((shop.state("o1"), shop.net(), shop.fulfilments("o1"), _items(shop)), ("paid", 12, 1, []), "afterwards")


def test_resolved_payment_pays_no_later_order(shop):
    shop.open("stripe").send(session("pi_1", "o1"))
    shop.cli("resolve", _items(shop)[0]["id"], *WHY)
    shop.order("o1")
    shop.poll()
    same(shop.state("o1"), "pending", "state")
    assert "no item" in shop.cli("resolve", 999, *WHY, expect=1)


def test_recorded_transfer_and_refund_count_once(shop):
    shop.open("stripe").order("o1")
    day = shop.sql("SELECT current_date - 40")
    money = ("--amount", "10.00", "--currency", "eur", *WHY)
    for decision in ("applied", "duplicate"):
        assert decision in shop.cli("record", "manual", "paid", "--payment", "BANK-7", "--order", "o1", "--at", day, *money)
    same((shop.state("o1"), shop.fulfilments("o1"), shop.count("ledger", f"occurred_at = '{day}Z'")), ("paid", 1, 1), "transfer")
    for _ in range(2):
        shop.cli("record", "manual", "refund", "--payment", "BANK-7", "--id", "back-1", *money)
    same((shop.state("o1"), shop.net(), shop.count("actions")), ("refunded", 0, 2), "refund")
    shop.cli("audit")


def test_slip_in_a_manual_entry_books_nothing(shop):
    shop.open("stripe").order("o1")
    shop.order("o2", "19.99")
    shop.send(session("pi_1", "o1"))
    for said, status, words in (("no such order", 1, "manual paid --payment B --order o9 --amount 10 --currency EUR"),
                                ("nothing was recorded", 1, "manual paid --payment B --order o2 --amount 1999 --currency EUR"),
                                ("nothing was recorded", 1, "manual paid --payment B --order o2 --amount 19.99 --currency EUO"),
                                ("nothing was recorded", 1, "manual paid --payment B --order o2 --amount 19.99 --currency EUR --at 2999-01-01"),
                                ("no payment pi_9", 1, "stripe refund --payment pi_9 --id r --amount 1 --currency EUR"),
                                ("100 refunded of 10.00", 1, "stripe refund --payment pi_1 --id r --amount 100 --currency EUR"),
                                ("is in EUR", 1, "stripe refund --payment pi_1 --id r --amount 1 --currency USD"),
                                ("10.00 EUR was booked", 1, "stripe paid --payment pi_1 --order o1 --amount 9 --currency EUR"),
                                ("decimal", 2, "stripe refund --payment pi_1 --id r --amount 1,500 --currency EUR"),
                                ("FACT", 2, "stripe refunded --payment pi_1 --id r --amount 1 --currency EUR"),
                                ("takes no --payment", 2, "manual credit --payment pi_1 --id r --account a --amount 1 --currency EUR"),
                                ("1 to 255 bytes", 2, f"stripe refund --payment pi_1 --id {'r' * 256} --amount 1 --currency EUR"),
                                ("either --order or --account", 2, "manual paid --payment B --amount 10 --currency EUR"),
                                ("either --order or --account", 2, "manual paid --payment B --order o2 --account a --amount 19.99 --currency EUR"),
                                ("such as EUR", 2, "manual paid --payment B --order o2 --amount 19.99 --currency $"),
                                ("needs --id", 2, "stripe refund --payment pi_1 --amount 1 --currency EUR")):
        assert said in shop.cli("record", *words.split(), *WHY, expect=status), words
    same((shop.count("events"), shop.count("ledger"), shop.count("actions"), _items(shop)), (1, 1, 0, []), "rows")


def test_reverse_keeps_payment_and_order_in_step(shop):
    shop.open("stripe").order("o1")
    shop.send(session("pi_1", "o1"))
    shop.send(refund("pi_1", "a", 1000))
    shop.cli("reverse", 2, *WHY)
    same((shop.state("o1"), shop.net()), ("paid", 10), "the refund reversed")
    shop.send(refund("pi_1", "a", 1000, kind="failed", status="failed"))
    shop.cli("reverse", 1, *WHY)
    same((shop.state("o1"), shop.net(), shop.count("ledger", "event_id LIKE 'reverse:%'"), _items(shop)), ("refunded", 0, 2, []),
         "the payment reversed")
    for entry, said in ((1, "already"), (3, "itself a reversal"), (99, "no entry")):
        assert said in shop.cli("reverse", entry, *WHY, expect=1)
    shop.cli("audit")


def test_refund_that_was_booked_in_parts_is_reversed_as_a_whole(shop):
    shop.open("stripe")
    for payment, part in (("pi_1", "-3.00"), ("pi_2", "-2.00")):
        shop.order(payment)
        for sent in (session(payment, payment), charge(payment, kind="refunded", refunded=300), refund(payment, "a", 500)):
            shop.send(sent)
        entry = shop.sql(f"SELECT id FROM paidonce.ledger WHERE payment_id = '{payment}' AND amount = {part}")
        shop.cli("reverse", entry, *WHY)
        same(shop.sql(f"SELECT sum(amount) FROM paidonce.ledger WHERE payment_id = '{payment}'"), "10.00", part)
        assert "already" in shop.cli("reverse", entry, *WHY, expect=1)
    shop.cli("audit")


def test_control_characters_never_reach_the_terminal(shop):
    shop.open("qvard").send(qvard("a\x1b[2J\nb\x9b"))
    said = shop.cli("attention")
    assert "a\\x1b[2J\\x0ab\\x9b" in said and "\x1b" not in said + shop.log(), said
