-- With the parameters of listing_booked.
SELECT paidonce.zone_write(received_at, $3) AS received_at, source, scope, event_id, event_type, via, decision
FROM paidonce.deliveries d
WHERE d.received_at >= $1 AND d.received_at < $2 AND ($4::text IS NULL OR event_id = $4)
  AND ($5::text IS NULL OR (event_id, scope) IN (SELECT event_id, scope FROM paidonce.event_log WHERE account = $5))
ORDER BY d.received_at
