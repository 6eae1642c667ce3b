"""Steps that several groups of cases share."""
from rig import same
from senders import qvard


def pay(shop, count):
    shop.sql(f"INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, {count}) n")
    shop.send_together([qvard(f"o{n}") for n in range(1, count + 1)])


def with_script(shop, text, settings=""):
    return shop.open("qvard", handler=f"[handler h]\ntopics = order.paid, payment.refunded\nexec = {shop.script('h', text)}\n{settings}")


def attempts(shop):
    return shop.sql("SELECT outcome, status FROM paidonce.attempts ORDER BY order_id, attempt").splitlines()


def make_due(shop):
    shop.sql("UPDATE paidonce.jobs SET run_at = now() - interval '1 s' WHERE state = 'pending'")


def expire_leases(shop):
    shop.sql("UPDATE paidonce.jobs SET leased_until = now() - interval '10 min' WHERE leased_until IS NOT NULL")


def reconcile(shop, text, *flags, source="qvard", expect=1):
    (shop.dir / "export.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return shop.cli("reconcile", source, "--csv", shop.dir / "export.csv", *flags, expect=expect)


def requests(shop):
    return sorted((shop.dir / "spool").glob("*.request"))


def spooled(shop, *events):
    with shop.postgres.stopped():
        same([shop.status(event) for event in events], [503] * len(events), "answers")
    return requests(shop)


def new_role(shop, name):
    shop.postgres.sql("postgres", f"CREATE ROLE {name}_{shop.database} LOGIN", role="admin")
    return f"{name}_{shop.database}"
