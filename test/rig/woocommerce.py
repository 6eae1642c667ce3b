"""A stand-in for a WooCommerce shop, with its webhooks and REST API, and steps for tests of the watchdog."""
import base64
import json
import time
from dataclasses import dataclass

from senders import mac

SECRET, KEY = "example-only-secret", "ck_example:cs_example"


def _gmt(at):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))


@dataclass
class Delivery:
    body: bytes
    source = "woo"

    def headers(self, secret=SECRET):
        return {"X-WC-Webhook-Signature": base64.b64encode(mac(secret, self.body)).decode()}


def delivery(document):
    return Delivery(json.dumps(document).encode())


class WooCommerce:
    """Each change returns the webhook that tells of it, for a test to send or to lose."""

    def __init__(self):
        self.orders, self.now = {}, int(time.time())

    def save(self, number, status, refunds=None, seconds=1, paid_days_ago=0, **members):
        self.now += seconds
        order = self.orders.setdefault(number, {
            "id": int(number) if number.isdigit() else 900 + len(self.orders), "number": number, "total": "10.00", "currency": "EUR",
            "payment_method": "stripe", "transaction_id": "", "refunds": [], "billing": {"email": f"buyer-{number}@example.org"}, "date_paid_gmt": None,
            "date_created_gmt": _gmt(self.now - paid_days_ago * 86400)})
        order.update(members, status=status, date_modified_gmt=_gmt(self.now))
        if refunds is not None:
            order["refunds"] = [{"total": f"-{amount}"} for amount in refunds]
        return delivery(order)

    def trash(self, number):
        self.save(number, "trash")
        return delivery({"id": self.orders[number]["id"]})

    def answer(self, call):
        if call.headers["Authorization"] != "Basic " + base64.b64encode(KEY.encode()).decode():
            return 401
        shown = [{name: order[name] for name in call.query["_fields"].split(",")} for order in self.orders.values()]
        if call.path != "/wp-json/wc/v3/orders":
            return next(((200, order) for order in shown if call.path == f"/wp-json/wc/v3/orders/{order['id']}"), 404)
        assert call.query["dates_are_gmt"] == "true"
        listed = [order for order in shown if order["date_modified_gmt"] > call.query["modified_after"][:19] and
                  (order["status"] == "trash") == (call.query.get("status") == "trash")]
        page = int(call.query.get("page", 1))
        return 200, listed[2 * page - 2:2 * page]


def look_later(shop):
    """A pass now, and one as if agree_within had gone by."""
    shop.poll()
    shop.sql("""UPDATE paidonce.watched_orders SET waits_since = waits_since - interval '31 min', announced_at = announced_at - interval '31 min',
                       unannounced_since = unannounced_since - interval '31 min';
                UPDATE paidonce.attention_items SET since = since - interval '31 min'""")
    shop.poll()


def flagged(shop):
    """The cause of each open item, by its order or else its reason."""
    shop.sql("UPDATE paidonce.marks SET at = '-infinity' WHERE name = 'watch'")
    look_later(shop)
    return dict(row.split("|") for row in shop.sql(
        "SELECT CASE reason WHEN 'disagreement' THEN order_id ELSE reason END, cause FROM paidonce.attention").splitlines())
