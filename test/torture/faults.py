"""The processes of a campaign, and the harm done to them."""
import collections
import os
import random
import signal
import time

from rig import wait_until


class Faults:
    def __init__(self, shop, dice):
        self.shop, self.dice = shop, dice
        self.counts = collections.Counter()
        # The first responder reaches PostgreSQL through a relay, which drops some answers after their commit.
        self.cutting = random.Random(dice.random())
        self.relay = shop.postgres.relay(self.cuts)
        relayed = f"postgresql://shop@127.0.0.1:{self.relay.port}/{shop.database}"
        (shop.dir / "relayed.ini").write_text(shop.config.read_text().replace(shop.postgres.url(shop.database), relayed))
        shop.start_pool(0)
        shop.workers += [self.start_responder(n) for n in range(4)]
        self.pollers = [self.start_poller() for _ in range(2)]
        shop.start_lighttpd()

    def cuts(self, answer):
        cut = b"applied" in answer and self.cutting.random() < 0.05
        self.counts["connections cut between commit and answer"] += cut
        return cut

    def start_responder(self, n):
        config = self.shop.dir / "relayed.ini" if n == 0 else self.shop.config
        return self.shop.spawn(self.shop.build / "paidonce.fcgi", "--config", config, stdin=self.shop.listener)

    def start_poller(self):
        return self.shop.spawn(self.shop.build / "paidonce-outbox", "--follow")

    def kill_responder(self):
        n = self.dice.randrange(len(self.shop.workers))
        self.shop.workers[n].kill()
        self.shop.workers[n].wait()
        self.shop.workers[n] = self.start_responder(n)
        self.counts["kills of a responder"] += 1

    def kill_poller(self):
        n = self.dice.randrange(len(self.pollers))
        os.killpg(self.pollers[n].pid, signal.SIGKILL)
        self.pollers[n].wait()
        self.pollers[n] = self.start_poller()
        self.counts["kills of a poller"] += 1

    def kill_postgres(self):
        self.shop.postgres.kill()
        time.sleep(self.dice.uniform(0, 0.3))
        self.shop.postgres.start()
        self.counts["kills of PostgreSQL"] += 1

    def kill_responder_while_postgres_is_frozen(self):
        with self.shop.postgres.frozen():
            time.sleep(self.dice.choice((0.1, 0.1, 0.3, 3.2)))
            self.kill_responder()
        self.counts["freezes of PostgreSQL"] += 1

    def plan(self, kills, other):
        """Every ten kills hold each kind. Two of them strike the other installation."""
        deck = ([self.kill_responder] * 3 + [self.kill_poller] * 2 + [self.kill_postgres] + [self.kill_responder_while_postgres_is_frozen] * 2 +
                [other.kill_responder, other.kill_poller])
        return [fault for _ in range(kills // 10 + 1) for fault in self.dice.sample(deck, 10)][:kills]

    def hurry(self, table, change, condition="true"):
        """Passes over the rows that a poller holds, since waiting for one while holding another could deadlock."""
        free = f"SELECT ctid FROM paidonce.{table} WHERE {condition} FOR UPDATE SKIP LOCKED"
        self.shop.sql(f"UPDATE paidonce.{table} SET {change} WHERE ctid = ANY (ARRAY({free}))")

    def hurry_notices(self):
        """Neither the claims of dead pollers are waited for, nor the allowance that so many repeats would spend."""
        self.hurry("notice_lanes", "spent_until = now()")
        self.hurry("notices", "due_at = now()", "due_at < now() + interval '27 s' AND is_claimed")

    def settle(self):
        """Lets the pollers work off what is left. The leases of dead ones are not waited for."""
        def is_quiet():
            self.hurry("outbox_runs", "run_at = now()", "state = 'pending' AND attempts > 0")
            self.hurry("outbox_runs", "leased_until = now()", "leased_until < now() + interval '72 s'")
            self.hurry_notices()
            time.sleep(0.3)
            return not list((self.shop.dir / "spool").glob("*.request")) and not self.shop.sql(
                "SELECT 1 FROM paidonce.outbox_runs WHERE state = 'pending' UNION SELECT 1 FROM paidonce.payments_refused()"
                " UNION SELECT 1 FROM paidonce.notices UNION SELECT 1 FROM paidonce.watch_queue")
        wait_until(is_quiet, "the spool and the outbox to empty", 300)
        self.relay.close()
