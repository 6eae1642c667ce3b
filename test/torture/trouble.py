"""Trouble with single orders and one handler, beside which everything else must go on."""
import collections
import contextlib
import time

from rig import wait_until
from scenes import holding

REFUSING_TRIGGER = """CREATE TABLE refused (order_id text, code text);
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $f$
    DECLARE v_code text := (SELECT code FROM refused WHERE order_id = NEW.id);
    BEGIN IF v_code IS NOT NULL THEN RAISE 'refused' USING ERRCODE = v_code; END IF; RETURN NEW; END $f$;
    CREATE TRIGGER refuse BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION refuse()"""


class Trouble:
    def __init__(self, shop, dice):
        self.shop, self.dice, self.counts = shop, dice, collections.Counter()

    @contextlib.contextmanager
    def for_some(self, errands, violations):
        """While these are sent, three of their orders refuse, three are locked, and a handler hangs. Before that ends, the
        other orders must have been shipped, or else a violation is added."""
        orders = sorted({errand.order for errand in errands if errand.is_enough and not errand.dispute} - {None})
        self.dice.shuffle(orders)
        refusing, locked, healthy = orders[:3], orders[3:6], orders[6:]
        self.shop.sql("".join(f"INSERT INTO refused VALUES ('{order}', '{self.dice.choice(['P0001', '08001', '23505', '40001'])}');" for order in refusing))
        (self.shop.dir / "hang").touch()
        with holding(self.shop, f"SELECT FROM orders WHERE id = ANY ('{{{','.join(locked)}}}') FOR UPDATE"):
            yield
            try:
                wait_until(lambda: time.sleep(0.2) or not self._unshipped(healthy), "the healthy orders", 100)
            except AssertionError:
                violations.append(f"held up by the trouble of others: {self._unshipped(healthy)[:5]}")
        (self.shop.dir / "hang").unlink()
        self.shop.sql("DELETE FROM refused")
        self.counts.update({"orders that refused": len(refusing), "orders that were locked": len(locked), "hangs of a handler": 1,
                            "healthy orders shipped meanwhile": len(healthy)})

    def _unshipped(self, orders):
        """But for those whose job or notice a killed poller still has a lease on."""
        return self.shop.sql(f"""SELECT id FROM unnest('{{{','.join(orders)}}}'::text[]) id WHERE NOT EXISTS (SELECT FROM parcels WHERE order_id = id)
                                 EXCEPT SELECT order_id FROM paidonce.outbox_runs
                                        WHERE handler = 'ship' AND state = 'pending' AND order_id IS NOT NULL AND attempts > 0
                                 EXCEPT SELECT 'o' || substr(object_id, 4) FROM paidonce.notices WHERE is_claimed""").split()
