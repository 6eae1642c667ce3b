-- The double entries of a period, the oldest first. $1 from, $2 to.
-- The amount goes to the account `debit` from the account `credit`; one that ends in a colon is followed by the scope.
-- A conversion has a cost, which is what leaves `credit`.
SELECT to_char(at, 'YYYY-MM-DD') AS day, entry, kind, scope, payment_id, order_id, account, item_id, payout_id,
       debit, credit, amount, currency, cost, cost_currency
FROM (
    SELECT paidonce.zone_time(l.occurred_at), 1, l.id, l.kind, l.scope, p.payment_id, p.order_id,
           coalesce(l.account, p.account), CASE WHEN l.account IS NOT NULL THEN l.subject END, NULL,
           CASE WHEN l.account IS NULL THEN 'assets:providers:'
                WHEN l.kind = 'tax' THEN 'liabilities:tax'
                WHEN l.kind LIKE 'credit%' THEN 'assets:credits:' ELSE 'income:usage' END,
           CASE WHEN coalesce(l.account, p.account) IS NOT NULL THEN 'liabilities:prepaid'
                WHEN p.is_foreign THEN 'liabilities:other-shops'
                WHEN l.kind LIKE 'payment%' THEN 'income:sales'
                WHEN l.kind LIKE 'refund%' THEN 'income:refunds' ELSE 'expenses:chargebacks' END,
           l.amount, l.currency, NULL::numeric, NULL
    FROM paidonce.ledger_moved($1, $2) l
    LEFT JOIN paidonce.payments p ON l.account IS NULL AND p.payment_id = l.subject AND p.scope = l.scope

    UNION ALL -- the tax within a sale or its refund
    SELECT l.occurred_at, 2, NULL, 'tax', l.scope, p.payment_id, p.order_id, p.account, NULL, NULL,
           CASE WHEN p.account IS NOT NULL THEN 'liabilities:tax'
                WHEN l.kind LIKE 'payment%' THEN 'income:sales'
                WHEN l.kind LIKE 'refund%' THEN 'income:refunds' ELSE 'expenses:chargebacks' END,
           CASE WHEN p.is_tax_withheld THEN 'assets:providers:' ELSE 'liabilities:tax' END,
           paidonce.tax_within(p, l.amount), l.currency, NULL, NULL
    FROM paidonce.ledger_moved($1, $2) l
    JOIN paidonce.payments p ON l.account IS NULL AND p.payment_id = l.subject AND p.scope = l.scope
    WHERE p.tax IS NOT NULL AND l.currency = p.currency AND NOT p.is_foreign AND paidonce.tax_within(p, l.amount) <> 0
      AND (p.is_tax_withheld OR (p.account IS NULL AND l.kind NOT LIKE 'chargeback%'))

    UNION ALL
    SELECT paidonce.zone_time(b.occurred_at), e.rank, NULL, e.kind, b.scope, nullif(b.payment_id, ''), b.order_id, NULL,
           nullif(b.item_id, ''), b.payout_id, 'assets:providers:', e.credit, e.amount, e.currency, e.cost,
           b.booked_currency
    FROM paidonce.balance_movements b, LATERAL (VALUES
        (b.currency <> b.booked_currency AND b.booked_amount <> 0,
         2, 'conversion', 'assets:providers:', b.amount, b.currency, b.booked_amount),
        (b.kind = 'other', 2, 'other', 'assets:unsorted', b.amount, b.currency, NULL),
        (true, 3, 'fee', CASE WHEN b.is_foreign THEN 'liabilities:other-shops' ELSE 'expenses:fees' END, b.fee,
         b.fee_currency, NULL)
    ) AS e (applies, rank, kind, credit, amount, currency, cost)
    WHERE paidonce.falls_in(b.occurred_at, $1, $2) AND e.applies AND e.amount <> 0

    UNION ALL
    SELECT e.at, e.rank, NULL, e.kind, scope, NULL, NULL, NULL, NULL, payout_id, 'assets:bank', 'assets:providers:',
           e.sign * amount, currency, NULL, NULL
    FROM paidonce.payouts,
         LATERAL (VALUES (paid_at, 4, 'payout', 1), (failed_at, 5, 'payout_failed', -1)) AS e (at, rank, kind, sign)
    WHERE e.at >= $1 AND e.at < $2
      AND (paid_at >= $1 AND paid_at < $2 OR failed_at >= $1 AND failed_at < $2) -- before any is explained
) AS _ (at, rank, entry, kind, scope, payment_id, order_id, account, item_id, payout_id, debit, credit, amount,
        currency, cost, cost_currency)
ORDER BY at, rank, entry, scope, payment_id, item_id, payout_id
