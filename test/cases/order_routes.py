"""PUT and GET .../orders."""
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from rig import same
from scenes import API, TOKEN, edit_config, new_role, reasons
from senders import SECRETS, intent, qvard, refund

ORDER = {"id": "wc 17/ä&+", "amount": "10.00", "currency": "EUR"}


def _open(shop, extra=""):
    return shop.open("stripe", table="SELECT", orders="", extra=API + extra)


def _put(shop, order, token=TOKEN):
    status, _, body = shop.request("orders", order if isinstance(order, bytes) else json.dumps(order).encode(), {"Authorization": f"Bearer {token}"}, "PUT")
    return status, json.loads(body)


def _get(shop, order_id, token=TOKEN):
    status, _, body = shop.request(f"orders?id={quote(order_id, safe='')}", b"", {"Authorization": f"bearer {token}"}, "GET")
    return status, json.loads(body)


def test_order_is_registered_paid_and_read_by_the_least_role(shop):
    role = new_role(_open(shop), "hooks")
    shop.cli("grant", "responder", role)
    owners = shop.config.read_text()
    edit_config(shop, "//shop@", f"//{role}@")
    same(_put(shop, ORDER | {"amount": 9, "currency": "eur"}), (200, ORDER | {"amount": "9", "state": "pending", "paid": "0.00", "refunded": "0.00"}), "new")
    same(_put(shop, ORDER)[1]["amount"], "10.00", "changed")
    shop.send(intent("pi_1", ORDER["id"]))
    shop.send(refund("pi_1", "a", 250))
    same(_get(shop, ORDER["id"]), (200, ORDER | {"state": "paid", "paid": "10.00", "refunded": "2.50"}), "paid")
    same([_put(shop, ORDER | change)[0] for change in ({}, {"amount": "10"}, {"amount": "99"}, {"currency": "USD"}, {"state": "cancelled"})],
         [200, 200, 409, 409, 409], "once it is paid")
    same(shop.sql(f"SELECT count(*) FROM information_schema.column_privileges WHERE grantee = '{role}'"), "0", "columns that the role may use")
    shop.config.write_text(owners)
    shop.cli("audit")


def test_money_that_is_there_settles_the_order_at_once(shop):
    _open(shop)
    for order, first, payments in (("early", None, [400, 600]), ("reopened", {"state": "cancelled"}, [1000]), ("lowered", {"amount": "12"}, [1000])):
        if first:
            _put(shop, ORDER | {"id": order} | first)
        for n, amount in enumerate(payments):
            assert shop.send(intent(f"{order}{n}", order, amount)) != "applied"
        same((_put(shop, ORDER | {"id": order})[1]["state"], shop.fulfilments(order), reasons(shop)), ("paid", 1, []), order)
    shop.cli("audit")


def test_orders_and_payments_may_race(shop):
    _open(shop)
    with ThreadPoolExecutor(8) as pool:
        steps = [pool.submit(*step) for n in range(60) for step in [(_put, shop, ORDER | {"id": f"o{n}"}), (shop.send, intent(f"pi_{n}", f"o{n}"))] * 2]
    same({step.result()[0] for step in steps[::2]}, {200}, "answers")
    shop.poll()
    same((shop.count("orders", "state = 'paid'"), len(shop.jobs()), reasons(shop)), (60, 60, []), "outcome")


def test_bad_requests_are_told_why_and_change_nothing(shop):
    _open(shop)
    for order, said in ((b"[]", "one JSON object"), (b"{", "one JSON object"), (ORDER | {"id": ""}, "id"), (ORDER | {"id": "a\0b"}, "id"),
                        (ORDER | {"id": "x" * 256}, "id"), (ORDER | {"amount": "-1"}, "amount"), (ORDER | {"amount": "1,50"}, "amount"),
                        (ORDER | {"amount": None}, "amount"), (ORDER | {"currency": "€"}, "currency"), (ORDER | {"state": "paid"}, "state"),
                        (ORDER | {"status": "cancelled"}, "only the members")):
        status, problem = _put(shop, order)
        assert status == 400 and said in problem["detail"], (order, problem)
    same([_put(shop, ORDER, token)[0] for token in ("", TOKEN[:-1], TOKEN + "x")] + [_get(shop, "x", "wrong")[0], shop.request("orders", method="GET")[0]],
         [401] * 5, "without the token")
    same([_put(shop, b" " * 5000)[0], _get(shop, "absent")[0], _get(shop, "")[0], shop.count("orders")], [413, 404, 400, 0], "the rest")
    with shop.postgres.stopped():
        same([_put(shop, ORDER)[0], _get(shop, "x")[0]], [503, 503], "with the database down")
    assert TOKEN not in shop.log()
    edit_config(shop, TOKEN, "hunter2")
    told = shop.cli("check", expect=2)
    assert "[api] token: is too short" in told and "hunter2" not in told, told


def test_shops_own_table_is_only_read_and_a_source_may_have_the_name(shop):
    shop.open(extra=f"{API}[source orders]\nprovider = qvard\nsecret = {SECRETS['qvard']}").order("o1", "9.999")
    event = qvard("o1")
    event.source = "orders"
    same((shop.send(event), _put(shop, ORDER)[0]), ("applied", 405), "POST and PUT")
    same(_get(shop, "o1"), (200, {"id": "o1", "state": "paid", "amount": "10.00", "currency": "EUR", "paid": "10.00", "refunded": "0.00"}), "GET")
    edit_config(shop, API, "")
    same(_get(shop, "o1")[0], 405, "without [api]")


def test_lowered_total_may_race_with_its_payment(shop):
    _open(shop)
    with ThreadPoolExecutor(2) as pool:
        for n in range(60):
            _put(shop, {**ORDER, "id": f"o{n}", "amount": "20"})
            paying, lowering = pool.submit(shop.send, intent(f"pi_{n}", f"o{n}")), pool.submit(_put, shop, {**ORDER, "id": f"o{n}"})
            assert paying.result() and lowering.result()[0] == 200
    same((shop.count("orders", "state = 'paid'"), reasons(shop)), (60, []), "paid orders, and items")
