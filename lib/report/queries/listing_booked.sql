-- The ledger by when it was booked. $1 from, $2 to, $3 whether times are plain; $4 event, $5 account (each may be NULL)
SELECT id, paidonce.zone_write(booked_at, $3) AS booked_at, paidonce.zone_write(occurred_at, $3) AS occurred_at,
       source, scope, event_id, kind, payment_id, order_id, account, amount, currency, amount_basis, item_id,
       is_other_shops
FROM paidonce.ledger l
WHERE l.booked_at >= $1 AND l.booked_at < $2
  AND ($4::text IS NULL OR event_id = $4) AND ($5::text IS NULL OR account = $5)
ORDER BY id
