"""A WooCommerce shop in the campaign, which a second installation on the same PostgreSQL only watches."""
from dataclasses import dataclass

import senders
from rig import wait_until
from woocommerce import SECRET, WooCommerce, flagged

# What the shop says last, the payments, the refund in cents, and whether the two sides then disagree.
ENDINGS = [("processing", 1, 0, False), ("completed", 1, 300, False), ("refunded", 1, 1000, False), ("cancelled", 0, 0, False),
           ("cancelled", 1, 0, True), ("completed", 0, 0, True), ("processing", 2, 0, True)]


@dataclass
class ForTheWatchdog:
    event: object
    provider = "watched"

    def __getattr__(self, name):
        return getattr(self.event, name)


class Watched:
    def __init__(self, shop):
        self.shop, self.woo, self.disagreeing, self.net = shop, WooCommerce(), set(), 0
        shop.open("stripe", serve=False, orders="[orders]\nwatch_only = yes\n", handler="",
                  extra=f"[http]\nlog = /dev/null\n[source woo]\nprovider = woocommerce\nsecret = {SECRET}\n")

    def story(self, dice, n):
        state, payments, refund, disagrees = dice.choice(ENDINGS)
        events = [self.woo.save(str(n), "pending"), *(senders.intent(f"pi_{n}_{k}", str(n)) for k in range(payments)),
                  *[senders.refund(f"pi_{n}_0", "a", refund)] * bool(refund), self.woo.save(str(n), state, [f"{refund / 100:.2f}"] * bool(refund))]
        self.disagreeing |= {str(n)} if disagrees else set()
        self.net += 10 * payments - refund // 100
        return [(ForTheWatchdog(event), None, None, None) for event in events]

    def judge(self):
        last = self.woo.save("last", "pending")  # or the shop may count as silent
        wait_until(lambda: self.shop.status(last) == 200, "the shop's last webhook")
        wrong = set(flagged(self.shop)) ^ self.disagreeing
        yield from (f"the watchdog is wrong about {order}" for order in wrong)
        if self.shop.net() != self.net:
            yield f"the watched shop's ledger has {self.shop.net()}, and not {self.net}"
