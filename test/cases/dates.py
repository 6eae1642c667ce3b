"""When the money moved: calendar days, and the times of refunds."""
import json
from decimal import Decimal

from export_steps import book, open_with
from gateways import lemon, request, shopify, square
from rig import same
from scenes import reconcile
from senders import stripe

ZONES = ("Pacific/Kiritimati", "Pacific/Auckland", "UTC", "America/New_York", "Etc/GMT+12")


def months(shop, source):
    rows = shop.sql(f"""SELECT to_char(occurred_at AT TIME ZONE 'UTC', 'MM'), sum(amount) FROM paidonce.ledger
                        WHERE source = '{source}' GROUP BY 1 HAVING sum(amount) <> 0""")
    return {month: Decimal(amount) for month, amount in (row.split("|") for row in rows.splitlines())}


def test_calendar_day_is_that_day_in_every_zone(shop):
    open_with(shop, "square")
    shop.send(stripe("payout.paid", {"id": "po_1", "amount": 5000, "arrival_date": 1775001600}))  # 1 April
    book(shop, "square", "Date,Time Zone,Total Collected,Fees,Payment ID,Event Type,Deposit ID,Deposit Date\n"
                         "2026-03-31,Hawaii,€10.00,-€1.00,A,Payment,D1,2026-04-01\n2026-04-01,Tokyo,€20.00,-€2.00,B,Payment,D2,2026-04-30\n")
    for has_collected in (False, True):
        shop.sql("SELECT paidonce.ledger_collect(now())" if has_collected else "SELECT")
        for zone in ZONES:
            reports = [json.loads(shop.cli("report", "--month", month, "--zone", zone, "--json")) for month in ("2026-03", "2026-04")]
            same([[Decimal(report[name]) for name in ("payments", "fees", "payouts")] for report in reports], [[10, -1, 0], [20, -2, 77]], zone)
    for zone in ZONES:
        day = "--from", "2026-04-01", "--to", "2026-04-02", "--zone", zone
        same([line[:10] for line in shop.cli("export", "journal", *day).splitlines() if line.startswith("20")], ["2026-04-01"] * 4, zone)
        same([shop.cli("export", what, *day).count("2026-04-01T00:00:00") for what in ("fees", "payouts")], [1, 2], zone)
        same(shop.cli("export", "ledger", "--month", "2026-04", "--zone", zone).count("2026-04-01T00:00:00"), 1, zone)
    shop.cli("audit")


def test_money_is_not_dated_by_a_later_change(shop):
    open_with(shop, "shopify", "square", "lemon-squeezy")
    august, september, october = (f"2026-{month}-15T10:00:00Z" for month in ("08", "09", "10"))
    shop.send(shopify(1, "#1", "paid", updated_at=august))
    refunds = [{"id": n, "transactions": [{"id": n, "kind": "refund", "status": "success", "amount": "2.00", "currency": "EUR", "processed_at": at}]}
               for n, at in enumerate((september, october))]
    for count in (2, 1):
        shop.send(request("shopify", {"id": 1, "name": "#1", "financial_status": "partially_refunded", "total_price": "10.00", "currency": "EUR",
                                      "updated_at": f"2026-11-2{count}T10:00:00Z", "refunds": refunds[:count]}))
    same(months(shop, "shopify"), {"08": 10, "09": -2, "10": -2}, "Shopify's months")

    shop.send(square("P", created_at=august, refunded_money={"amount": 300, "currency": "EUR"}))
    shop.send(request("square", {"event_id": "e", "type": "refund.updated", "created_at": october, "data": {"object": {"refund": {
        "id": "R", "payment_id": "P", "status": "COMPLETED", "created_at": september, "amount_money": {"amount": 300, "currency": "EUR"}}}}}))
    same(months(shop, "square"), {"08": 10, "09": -3}, "Square's months")

    for kind in ("order_created", "order_refunded"):
        shop.send(lemon(kind, "7", "o7", status="refunded", total=1000, refunded_amount=1000, created_at=august, refunded_at=september,
                        updated_at=october))
    same(months(shop, "lemon-squeezy"), {"08": 10, "09": -10}, "Lemon Squeezy's months")


def test_report_of_refunds_dates_a_refunded_total(shop):
    open_with(shop, "razorpay", "shopify", serve=False)
    book(shop, "razorpay", "id,amount,currency,status,amount_refunded,notes,created_at\npay_1,24.00,INR,captured,4.00,[],14/08/2026 13:48:27\n")
    said = reconcile(shop, "Refund ID,Payment ID,Amount,Currency,Status,Created At\nrfnd_1,pay_1,4.00,INR,processed,20/09/2026 10:00:00\n"
                           "rfnd_2,pay_uncaptured,9.00,INR,processed,20/09/2026 10:00:00\n", "--apply", source="razorpay", expect=1)
    assert "unmatched pay_uncaptured" in said
    same(months(shop, "razorpay"), {"08": 24, "09": -4}, "Razorpay's months")
    book(shop, "shopify", "Name,Financial Status,Currency,Total,Refunded Amount,Id,Paid at\n#1,partially_refunded,EUR,24,4,71,2026-08-14 10:00:00 +0200\n")
    book(shop, "shopify", "Order,Name,Kind,Created At,Status,Amount,Currency\n71,#1,sale,2026-08-14 10:00:00 +0200,success,24.00,EUR\n"
                          "71,#1,refund,2026-09-20 10:00:00 +0200,success,4.00,EUR\n71,#1,refund,2026-09-21 10:00:00 +0200,failure,4.00,EUR\n")
    same(months(shop, "shopify"), {"08": 24, "09": -4}, "Shopify's months")
