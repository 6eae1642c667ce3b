-- $1 from, $2 to, $3 whether times are plain
SELECT paidonce.zone_write(paid_at, $3) AS paid_at, source, scope, payout_id, amount, currency, explained, unexplained,
       state, paidonce.zone_write(failed_at, $3) AS failed_at
FROM paidonce.payouts p WHERE p.paid_at >= $1 AND p.paid_at < $2 OR p.failed_at >= $1 AND p.failed_at < $2
ORDER BY p.paid_at, scope, payout_id
