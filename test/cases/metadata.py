"""What a payment's metadata says: the key that names its order, and the site that it is for."""
from rig import same
from scenes import edit_config, reasons, reconcile
from senders import SECRETS, charge, intent, refund, session


def _open(shop, settings):
    return shop.open(extra=f"[source stripe]\nprovider = stripe\nsecret = {SECRETS['stripe']}\n{settings}\n")


def test_order_field_names_the_order_in_webhooks_and_exports(shop):
    _open(shop, 'order_field = "Order #"')
    for order in "abcd":
        shop.order(order)
    same([shop.send(intent("pi_1", metadata={"Order #": "a", "order_id": "b"})), shop.send(intent("pi_2", "b"))], ["applied", "unknown_order"], "decisions")
    reconcile(shop, "id,status,amount,currency,orderId (metadata),Order # (metadata)\npi_3,paid,10.00,eur,b,c\n", "--apply", source="stripe", expect=(0, 1))
    same([shop.state(order) for order in "abc"], ["paid", "pending", "paid"], "orders")
    edit_config(shop, '"Order #"', "metadata.orderCode")
    assert "one key of the metadata" in shop.cli("migrate", expect=2)


def test_payment_of_another_site_pays_no_order_and_asks_nobody(shop):
    _open(shop, "site_url = https://shop.example/")
    sites = {"a": "http://www.Shop.example", "b": None, "c": "https://staging.shop.example", "d": "https://shop.example/staging"}
    for order, site in sites.items():
        shop.order(order)
        shop.send(intent(f"pi_{order}", metadata={"order_id": order, "site_url": site}))
    shop.send(refund("pi_c", "1", 100))
    shop.order("e")
    reconcile(shop, "id,status,amount,currency,order_id (metadata),site_url (metadata)\npi_e,paid,10.00,eur,e,https://other.example\n",
              "--apply", source="stripe", expect=(0, 1))
    same(([shop.state(order) for order in "abcde"], reasons(shop), shop.net("is_other_shops")), (["paid"] * 2 + ["pending"] * 3, [], 29), "outcome")


def test_order_paid_gives_the_charge_where_it_is_known(shop):
    _open(shop, "")
    for order in "abcd":
        shop.order(order)
    for event in (intent("pi_a", "a", latest_charge="ch_first"), session("pi_b", "b"), charge("pi_b"), session("pi_c", "c"),
                  charge("pi_d", kind="failed", id="ch_declined"), charge("pi_d", "d")):
        shop.send(event)
    shop.poll()
    same({job["order_id"]: job.get("charge_id") for job in shop.jobs()}, {"a": "ch_first", "b": "ch_pi_b", "c": None, "d": "ch_pi_d"}, "charges")
