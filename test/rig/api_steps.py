"""Steps for the cases that reconcile a shop with a stand-in for a provider's API."""
import contextlib

from apis import KEY, SELF_SIGNED_PAYPAL, ago, iso
from gateways import source
from peers import peer
from rig import same, wait_until


@contextlib.contextmanager
def account(shop, provider, api, more=""):
    """An installation that is 40 days old, with a source that asks `api`. Its last run was yesterday, and the next is not yet due."""
    (shop.dir / "paypal.ini").write_text(SELF_SIGNED_PAYPAL)
    section = source(provider).replace("= paypal", "= paypal.ini")
    with peer(api) as server:
        section = section.partition("secret")[0] if provider == "yookassa" else section
        shop.open(extra=f"{section}api_key = {KEY}\napi_url = {server.url}\n{more}", handler="# none")
        shop.sql(f"INSERT INTO paidonce.reconciliations (source, kind, ran_at, next_at) VALUES ('{provider}', 'api', now() - interval '1 day', 'infinity')")
        shop.sql("UPDATE paidonce.installation SET installed_at = now() - interval '40 days';"
                 "INSERT INTO orders SELECT 'o' || n, 'pending', 10, 'EUR' FROM generate_series(1, 300) n")
        yield server


def deliver(shop, provider, webhooks):
    """Notices are fetched at a measured pace, so only the first and last few of many are sent."""
    webhooks = list(filter(None, webhooks))
    if provider == "gocardless":  # whose amounts are asked for
        shop.send_together(webhooks[:2] + webhooks[2:][-11:])
        return shop.poll()
    if provider not in ("mollie", "yookassa"):
        return shop.send_together(webhooks)
    same({shop.status(notice) for notice in webhooks[:2] + webhooks[2:][-11:]}, {200}, "answers")
    wait_until(lambda: shop.poll() or shop.count("notices") == 0, "the notices to be fetched")


def reconciled(shop, provider, *flags, expect=0):
    return shop.cli("reconcile", provider, "--api", "--from", iso(ago(2)), *flags, expect=expect)


def was_never_to_be_fulfilled(shop, payment):
    """Its refund was known first, so that no poller could have run the job in between."""
    kinds = shop.sql(f"SELECT kind FROM paidonce.ledger WHERE payment_id = '{payment}' ORDER BY id").split()
    return kinds == ["refund", "payment"] and shop.count("outbox", f"topic = 'order.paid' AND state = 'cancelled' AND payment_id = '{payment}'") == 1
