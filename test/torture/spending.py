"""An application in the campaign, which spends a few accounts' credit until there is none."""
import json
from dataclasses import dataclass

import senders
from rig import wait_until
from scenes import TOKEN

ACCOUNTS = ("spender0", "spender1", "spender2")


@dataclass
class Spend:
    body: bytes
    source = "accounts/spend"
    provider = "application"

    def headers(self):
        return {"Authorization": f"Bearer {TOKEN}"}


class Spenders:
    def __init__(self):
        self.asked = dict.fromkeys(ACCOUNTS, 0)

    def story(self, dice, n):
        account = dice.choice(ACCOUNTS)
        self.asked[account] += 1
        return [(Spend(json.dumps({"account": account, "id": f"s{n}", "amount": "1", "currency": "USD"}).encode()), None, None, None)]

    def credit(self, account):
        """It is all there at the start, so that a spend which was refused cannot go through later."""
        return self.asked[account] * 3 // 4 + 1

    def top_up(self, shop):
        for account in ACCOUNTS:
            top_up = senders.top_up(account, str(self.credit(account)))
            wait_until(lambda: shop.status(top_up) == 200, "a top-up")

    def judge(self, shop, granted):
        debited = shop.sql("SELECT item_id FROM paidonce.ledger WHERE kind = 'debit' AND account LIKE 'spender%'").split()
        if sorted(debited) != sorted(json.loads(body)["id"] for body in granted):
            yield "the debits are not one for each spend that was granted"
        for account in ACCOUNTS:
            left = int(shop.sql(f"SELECT balance::integer FROM paidonce.accounts WHERE account = '{account}'"))
            if left != max(0, self.credit(account) - self.asked[account]):
                yield f"{account} has {left} left of {self.credit(account)}, after {self.asked[account]} spends"
