-- $1 from, $2 to, $3 whether times are plain
SELECT paidonce.zone_write(occurred_at, $3) AS occurred_at, source, scope, payment_id, order_id, amount, currency,
       payout_id, kind, item_id, is_other_shops
FROM paidonce.fees f WHERE paidonce.falls_in(f.occurred_at, $1, $2)
ORDER BY paidonce.zone_time(f.occurred_at), scope, payment_id, kind, item_id
