-- A page of the ledger, the newest first. $1 from, $2 to, $3 before this entry (each may be NULL); $4 limit
SELECT l.id, paidonce.utc(l.booked_at) AS booked_at, l.kind, l.amount, l.currency, l.source, l.event_id, p.order_id,
       coalesce(l.account, p.account) AS account
FROM (SELECT * FROM paidonce.ledger_entries
      WHERE booked_at >= coalesce($1::timestamptz, '-infinity') AND booked_at < coalesce($2::timestamptz, 'infinity')
        AND ($3::bigint IS NULL
                OR (booked_at, id) < ((SELECT booked_at FROM paidonce.ledger_entries WHERE id = $3), $3))
      ORDER BY booked_at DESC, id DESC LIMIT $4) l
LEFT JOIN paidonce.payments p ON l.account IS NULL AND p.payment_id = l.subject AND p.scope = l.scope
ORDER BY l.booked_at DESC, l.id DESC
