"""Steps for the cases that reconcile a shop with a provider's export, and the header lines of such files."""
import gateways
from scenes import reconcile

ITEMIZED = "balance_transaction_id,created_utc,currency,gross,fee,reporting_category,source_id,payment_intent_id,payment_metadata[order_id]\n"
ADYEN = "Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC)\n"
SQUARE = "Date,Time,Time Zone,Total Collected,Card,Cash,Transaction ID,Payment ID,Event Type,Order Reference ID\n"
PAYPAL = "Date,Time,TimeZone,Type,Status,Currency,Gross,Fee,Net,Transaction ID,Reference Txn ID,Custom Number\n"


def open_with(shop, *providers, **options):
    return shop.open("stripe", extra="".join(map(gateways.source, providers)), **options)


def net_by_payment(shop):
    rows = shop.sql("SELECT payment_id, trim_scale(sum(amount)) || ' ' || currency FROM paidonce.ledger GROUP BY payment_id, currency")
    return dict(row.split("|") for row in rows.splitlines())


def books(shop, parts=4):
    """The first so many of: the ledger, the fees, the payouts, and the first payment's time."""
    return (net_by_payment(shop), shop.sql("SELECT trim_scale(sum(amount)) || ' ' || currency FROM paidonce.fees GROUP BY currency"),
            shop.sql("SELECT concat_ws(' ', payout_id, trim_scale(amount), trim_scale(unexplained)) FROM paidonce.payouts ORDER BY 1").splitlines(),
            shop.sql("SELECT paidonce.utc(min(occurred_at)) FROM paidonce.ledger WHERE kind = 'payment'"))[:parts]


def book(shop, source, text, *flags):
    """Applies the file, and sees that a dry run then finds nothing."""
    said = reconcile(shop, text, "--apply", "--skip-orders", *flags, source=source, expect=0)
    reconcile(shop, text, "--skip-orders", *flags, source=source, expect=0)
    return said


def square_refund_row(payment, day):
    """Of 3.00. Square's export gives a refund no id."""
    return f"2026-{day},08:00:00,UTC,-€3.00,-€3.00,€0.00,T{payment}{day},{payment},Refund,{payment}\n"
