"""The three events of one Stripe checkout. The members that paidonce does not read are made up, to the size and number of Stripe's."""
import hashlib

from bench.load import CONNECTIONS, for_order, shoot
from senders import charge, intent, session

WORDS = "payment method billing address details statement shipping customer network receipt transfer capture".split()


def _unread(seed, members):
    """As in Stripe's objects: half of the members are null, one in eight is an id, and they nest in groups."""
    groups = {}
    for n in range(members):
        unique = hashlib.sha256(f"{seed}{n}".encode()).hexdigest()[:24]
        value = None if n % 2 else f"id_{unique}" if n % 8 == 0 else (True, n * 37, WORDS[n % 11])[n % 3]
        groups.setdefault(f"{WORDS[n // 12 % 12]}_{n // 12}", {})[f"{WORDS[n % 12]}_{WORDS[n * 5 % 7]}"] = value
    return groups


def _template(order):
    payment = f"pi_{order}"
    return [charge(payment, **_unread(order, 66)), intent(payment, **_unread(order, 144)),
            session(payment, order, amount_subtotal=1000, total_details=dict.fromkeys(("amount_discount", "amount_shipping", "amount_tax"), 0),
                    **_unread(order, 84))]


TEMPLATE = _template("o#######")


def checkout(order):
    """Of 3, 6 and 4 KB. Only the last names the order."""
    return [for_order(event, order) for event in TEMPLATE]


def checkouts(shop, most, connections=CONNECTIONS):
    """Each checkout's events are sent together. Requires a 200 for each, and a paid order for each three."""
    before = int(shop.sql("SELECT count(*) FROM orders WHERE state = 'paid'"))
    result = shoot(shop, [event for _ in range(most) for event in checkout(f"o{next(shop.order_numbers)}")], connections)
    paid = int(shop.sql("SELECT pg_sleep(0.2); SELECT count(*) FROM orders WHERE state = 'paid'")) - before
    assert result.refused == 0 and abs(paid - result.requests / 3) <= connections + 1, (result, paid)
    return result
