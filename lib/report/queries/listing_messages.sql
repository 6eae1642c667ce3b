-- With the parameters of listing_booked.
SELECT paidonce.zone_write(created_at, $3) AS created_at, source, scope, message_id, account, status, event_id,
       sender, recipient, text
FROM paidonce.messages m
WHERE m.created_at >= $1 AND m.created_at < $2
  AND ($4::text IS NULL OR (message_id, scope) IN (SELECT subject, scope FROM paidonce.event_log WHERE event_id = $4))
  AND ($5::text IS NULL OR account = $5)
ORDER BY m.created_at, message_id
