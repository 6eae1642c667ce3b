-- What moved in a period, per currency. $1 from, $2 to; $3 day or month for a row for each of those too, else NULL.
-- Another shop's money stands apart. A reversal counts against what it reverses.
-- Zeros are given the decimals of the currency's other amounts.
WITH moved (span, currency, heading, is_top_up, amount, unknown) AS (
    SELECT date_trunc($3, paidonce.zone_time(l.occurred_at)), l.currency,
           CASE WHEN p.is_foreign THEN 'foreign' ELSE split_part(l.kind, '_', 1) END, bool_or(p.account IS NOT NULL),
           sum(l.amount), count(*) - count(l.amount)
    FROM paidonce.ledger_moved($1, $2) l
    LEFT JOIN paidonce.payments p
      ON p.payment_id = l.subject AND p.scope = l.scope AND (p.account IS NOT NULL OR p.is_foreign) AND l.account IS NULL
    GROUP BY 1, 2, l.kind, p.account IS NOT NULL, p.is_foreign
    UNION ALL
    SELECT date_trunc($3, paidonce.zone_time(occurred_at)), currency,
           CASE WHEN is_other_shops THEN 'foreign' ELSE 'fee' END, false, sum(amount), 0
    FROM paidonce.fees WHERE paidonce.falls_in(occurred_at, $1, $2) GROUP BY 1, 2, 3
    UNION ALL
    SELECT date_trunc($3, at), currency, 'payout', false, sign * amount, (sign = 1 AND state = 'unexplained')::integer
    FROM paidonce.payouts, LATERAL (VALUES (paid_at, 1), (failed_at, -1)) AS _ (at, sign)
    WHERE at >= $1 AND at < $2
      AND (paid_at >= $1 AND paid_at < $2 OR failed_at >= $1 AND failed_at < $2) -- before any is explained
), sums AS (
    SELECT currency, span, coalesce(0 * sum(amount), 0) AS zero,
           sum(amount) FILTER (WHERE heading = 'payment') AS payments,
           sum(amount) FILTER (WHERE heading = 'refund') AS refunds,
           sum(amount) FILTER (WHERE heading = 'chargeback') AS chargebacks,
           sum(amount) FILTER (WHERE heading = 'fee') AS fees,
           sum(amount) FILTER (WHERE heading IN ('payment', 'refund', 'chargeback', 'fee')) AS net,
           sum(amount) FILTER (WHERE heading = 'payout') AS payouts,
           sum(amount) FILTER (WHERE heading = 'foreign') AS other_shops,
           sum(amount) FILTER (WHERE is_top_up) AS top_ups,
           sum(amount) FILTER (WHERE heading = 'credit') AS credits,
           sum(amount) FILTER (WHERE heading = 'debit') AS debits,
           sum(unknown) FILTER (WHERE heading <> 'payout') AS unknown_amounts,
           sum(unknown) FILTER (WHERE heading = 'payout') AS unexplained_payouts
    FROM moved GROUP BY currency, ROLLUP (span) HAVING GROUPING(span) = 1 OR span IS NOT NULL
)
SELECT to_char(span, 'YYYY-MM-DD') AS span, currency,
       coalesce(payments, zero) AS payments, coalesce(refunds, zero) AS refunds,
       coalesce(chargebacks, zero) AS chargebacks, coalesce(fees, zero) AS fees, coalesce(net, zero) AS net,
       coalesce(payouts, zero) AS payouts, coalesce(top_ups, zero) AS top_ups, coalesce(credits, zero) AS credits,
       coalesce(debits, zero) AS debits, coalesce(unknown_amounts, 0)::bigint AS unknown_amounts,
       coalesce(unexplained_payouts, 0)::bigint AS unexplained_payouts, coalesce(other_shops, zero) AS other_shops
FROM sums ORDER BY currency COLLATE "C", sums.span NULLS FIRST
