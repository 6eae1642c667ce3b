-- The ledger by when the money moved, with the parameters and the columns of listing_booked.
SELECT l.id, paidonce.zone_write(l.booked_at, $3) AS booked_at, paidonce.zone_write(l.occurred_at, $3) AS occurred_at,
       l.source, l.scope, l.event_id, l.kind, p.payment_id, p.order_id, coalesce(l.account, p.account) AS account,
       l.amount, l.currency, l.amount_basis,
       CASE WHEN l.account IS NULL THEN substring(l.operation FROM ' (.+)') ELSE l.subject END AS item_id,
       p.is_foreign IS TRUE AS is_other_shops
FROM paidonce.ledger_moved($1, $2) l
LEFT JOIN paidonce.payments p ON l.account IS NULL AND p.payment_id = l.subject AND p.scope = l.scope
WHERE ($4::text IS NULL OR l.event_id = $4) AND ($5::text IS NULL OR coalesce(l.account, p.account) = $5)
ORDER BY paidonce.zone_time(l.occurred_at), l.id
