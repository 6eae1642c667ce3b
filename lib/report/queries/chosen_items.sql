-- The open item $1, or those of the reason $2. $3 limit
SELECT id::text, reason, cause, order_id, coalesce(order_id, payment_id, event_id) AS subject
FROM paidonce.attention item WHERE id = $1::bigint OR ($1 IS NULL AND reason = $2) ORDER BY item.id LIMIT $3
