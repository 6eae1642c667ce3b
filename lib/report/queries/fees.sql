-- A page of fees, the newest first. $1 from, $2 to, $3 after this many or NULL; $4 limit
SELECT paidonce.zone_write(occurred_at, true) AS at, kind, item_id, amount, currency, source, payment_id, order_id,
       payout_id
FROM paidonce.fees WHERE paidonce.falls_in(occurred_at, $1, $2)
ORDER BY occurred_at DESC, scope, payment_id, kind, item_id OFFSET $3 LIMIT $4
