-- A page of the ledger by when the money moved, the newest first.
-- $1 from, $2 to, $3 before this entry or NULL; $4 limit
SELECT l.id, paidonce.zone_write(l.occurred_at, true) AS at, l.kind, l.amount, l.currency, l.source, l.event_id,
       p.order_id, coalesce(l.account, p.account) AS account,
       l.kind !~ 'reversed|tax' AND
           NOT EXISTS (SELECT FROM paidonce.event_log WHERE event_id = 'reverse:' || l.id) AS can_reverse
FROM (SELECT * FROM paidonce.ledger_moved($1, $2)
      WHERE $3::bigint IS NULL
         OR (occurred_at, id) < ((SELECT occurred_at FROM paidonce.ledger_entries WHERE id = $3), $3)
      ORDER BY occurred_at DESC, id DESC LIMIT $4) l
LEFT JOIN paidonce.payments p ON l.account IS NULL AND p.payment_id = l.subject AND p.scope = l.scope
ORDER BY l.occurred_at DESC, l.id DESC
