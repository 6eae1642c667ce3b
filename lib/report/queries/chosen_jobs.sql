-- The jobs in the state $1, the oldest first. $2 a topic or pattern, $3 from before this day (each may be NULL); $4 limit
SELECT id FROM paidonce.outbox
WHERE state = $1 AND state <> 'done' AND ($2::text IS NULL OR paidonce.topic_matches(topic, $2))
  AND ($3::timestamptz IS NULL OR created_at < $3)
ORDER BY seq + 0 LIMIT $4
