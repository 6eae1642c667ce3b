"""The rows of the public views of docs/reference.md, to compare those of two releases."""
import json
from collections import Counter

VIEWS = "deliveries events ledger outbox attempts fees payouts accounts messages subscriptions attention".split()


def rows(shop, query):
    """As dictionaries. A fraction stays text, so that 5.0 and 5.00 differ."""
    return json.loads(shop.sql(f"SELECT coalesce(json_agg(t), '[]') FROM ({query}) t"), parse_float=str)


def view_columns(shop):
    """Of each view that the shop's release has. A later release may add columns."""
    found = {view: shop.sql(f"SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = to_regclass('paidonce.{view}')")
             for view in VIEWS}
    return {view: columns for view, columns in found.items() if columns}


def public_rows(shop, columns):
    """Of each view in `columns`, and of the orders."""
    queries = {view: f"SELECT {names} FROM paidonce.{view}" for view, names in columns.items()} | {"orders": "TABLE orders"}
    return {name: rows(shop, query) for name, query in queries.items()}


def differences(old, new):
    """Of two lists of rows by view: a line for each row that only one side has."""
    found = []
    for view in sorted({*old, *new}):
        before, after = (Counter(json.dumps(row, sort_keys=True) for row in side.get(view, [])) for side in (old, new))
        found += [f"{view}, only {which}: {row}" for which, rest in (("old", before - after), ("new", after - before)) for row in rest.elements()]
    return found


def require_same_rows(old, new):
    found = differences(old, new)
    assert not found, "\n".join([f"{len(found)} rows differ", *found[:4], "...", *found[4:][-4:]])
