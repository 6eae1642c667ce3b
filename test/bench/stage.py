"""One PostgreSQL for all figures, shops on it, and interleaved rounds."""
import os
import statistics
from pathlib import Path

from bench.mappings import PLAIN
from rig import ORDERS_SECTION, ORDERS_TABLE, Postgres, Shop

ROUNDS = int(os.environ.get("ROUNDS", 7))
HERE = Path(__file__).resolve().parent
NO_OP = "CREATE FUNCTION no_op(jsonb) RETURNS void LANGUAGE plpgsql AS 'BEGIN END'"


def say(what, value, target=None):
    print(f"  {what:66} {value:>14}" + (f"   target {target}" if target else ""), flush=True)


def rounds(**contenders):
    """Calls each in turn, again and again, and returns the results of each as a list. The first round only warms up."""
    results = {name: [] for name in contenders}
    for n in range(ROUNDS + 1):
        for name in list(contenders)[::1 if n % 2 else -1]:
            results[name].append(contenders[name]())
    return {name: values[1:] for name, values in results.items()}


def ratio(ours, theirs):
    """The median of the rounds' own ratios, and their range."""
    each = [a / b for a, b in zip(ours, theirs)]
    return f"{statistics.median(each):.2f} ({min(each):.2f}-{max(each):.2f})"


class Stage:
    def __init__(self):
        self.postgres, self.shops, self.template = Postgres(), [], None
        self.postgres.sql("postgres", "ALTER SYSTEM SET max_connections = 300; ALTER SYSTEM SET max_wal_size = '8GB';"
                                      "ALTER SYSTEM SET checkpoint_timeout = '1h'", role="admin")
        self.postgres.crash()
        self.postgres.start()

    def shop(self, million=False, handler="sql = public.no_op", mapping=PLAIN, extra=""):
        """A new one, without servers. With `million`, a copy of a database that has that many paid and fulfilled orders."""
        shop = Shop(self.postgres)
        self.shops.append(shop)
        shop.open("qvard", "stripe", "prepaid", serve=False, table=f"{ORDERS_TABLE}; {NO_OP}; {mapping.sql}",
                  orders=ORDERS_SECTION + mapping.settings, handler=f"[handler h]\ntopics = order.paid\n{handler}",
                  extra=f"[http]\nlog = {shop.dir}/deliveries.log\n[accounts]\nlow_balance = 5 USD\n{extra}")
        if million and not self.template:
            self.template = shop.database + "_million"
            shop.sql((HERE / "million.sql").read_text(), timeout=900)
            self.postgres.sql("postgres", f"CREATE DATABASE {self.template} TEMPLATE {shop.database}", role="admin", timeout=900)
        elif million:
            self.postgres.sql("postgres", f"DROP DATABASE {shop.database}; CREATE DATABASE {shop.database} OWNER shop TEMPLATE {self.template}",
                              role="admin", timeout=900)
        return shop

    def settle(self):
        self.postgres.sql("postgres", "CHECKPOINT", role="admin", timeout=900)

    def clear(self):
        for shop in self.shops:
            shop.close()
            self.postgres.sql("postgres", f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{shop.database}';"
                                          f"DROP DATABASE {shop.database}", role="admin")
        self.shops = []

    def close(self):
        for shop in self.shops:
            shop.close()
        self.postgres.close()
