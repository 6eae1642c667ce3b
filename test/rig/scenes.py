"""Steps that several groups of cases share."""
import contextlib
import json
import subprocess
from decimal import Decimal

from rig import ENV, ended, same, tool, wait_until
from senders import qvard


def pay(shop, count):
    shop.sql(f"INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, {count}) n")
    shop.send_together([qvard(f"o{n}") for n in range(1, count + 1)])


def with_script(shop, text, settings=""):
    return shop.open("qvard", handler=f"[handler h]\ntopics = order.paid, payment.refunded\nexec = {shop.script('h', text)}\n{settings}")


def attempts(shop):
    return shop.sql("SELECT outcome, status FROM paidonce.attempts ORDER BY order_id, attempt").splitlines()


def make_due(shop):
    shop.sql("UPDATE paidonce.outbox_runs SET run_at = now() - interval '1 s' WHERE state = 'pending'")


def expire_leases(shop):
    shop.sql("UPDATE paidonce.outbox_runs SET leased_until = now() - interval '10 min' WHERE leased_until IS NOT NULL")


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


def is_denied(shop, role, query):
    done = subprocess.run([tool("psql"), "-Xc", query, shop.postgres.url(shop.database, role)], env=ENV, capture_output=True)
    return done.returncode == 1 and b"permission denied" in done.stderr


def recorder(shop, name, topics, then="", settings=""):
    """A handler section whose program appends each job to a file that seen() reads."""
    script = shop.script(f"{name}.sh", f'printf "%s\\0" "$(cat)" >> {shop.dir}/{name}\n{then}')
    return f"[handler {name}]\ntopics = {topics}\nexec = {script}\n{settings}\n"


def seen(shop, name, *members):
    path = shop.dir / name
    jobs = [json.loads(job) for job in path.read_bytes().split(b"\0")[:-1]] if path.exists() else []
    return [tuple(job[member] for member in members) for job in jobs] if members else jobs


def gate(shop):
    """For a script: waits until the file `go` exists."""
    return f"until [ -e {shop.dir}/go ] || [ ! -e {shop.dir} ]; do sleep 0.05; done"


def edit_config(shop, old, new):
    text = shop.config.read_text()
    assert old in text, f"the configuration lacks {old!r}"
    shop.config.write_text(text.replace(old, new))


def reasons(shop):
    return shop.sql("SELECT reason FROM paidonce.attention ORDER BY 1").split()


def balance(shop, account):
    return Decimal(shop.sql(f"SELECT balance FROM paidonce.accounts WHERE account = '{account}'"))


@contextlib.contextmanager
def holding(shop, statement):
    """An open transaction of the shop's."""
    psql = shop.spawn(tool("psql"), "-Xq", "-o", "/dev/null", shop.postgres.url(shop.database), stdin=subprocess.PIPE)
    with psql.stdin:
        psql.stdin.write(f"BEGIN; {statement}; SET application_name = holder;\n".encode())
        psql.stdin.flush()
        wait_until(lambda: shop.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'holder' AND datname = current_database()"), "the lock")
        yield
    ended(psql)


TOKEN = "example-only-token-0123456789"
API = f"[api]\ntoken = {TOKEN}\n"


def use_order_routes(shop, order_id):
    """Through whatever server stands in front, which must pass on the method and the Authorization header."""
    body, bearer = json.dumps({"id": order_id, "amount": "10", "currency": "EUR"}).encode(), {"Authorization": f"Bearer {TOKEN}"}
    same([shop.request("orders", body, headers, method="PUT")[0] for headers in ({}, bearer)], [401, 200], "PUT")
    status, _, answer = shop.request(f"orders?id={order_id}", headers=bearer, method="GET")
    same((status, json.loads(answer)["id"]), (200, order_id), "GET")


def refunded_by_month(shop, payment):
    return shop.sql(f"""SELECT to_char(occurred_at AT TIME ZONE 'UTC', 'MM'), -sum(amount)::float FROM paidonce.ledger
                        WHERE payment_id = '{payment}' AND kind LIKE 'refund%' GROUP BY 1 HAVING sum(amount) <> 0 ORDER BY 1""").split()
