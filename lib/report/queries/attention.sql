-- What needs a person, the oldest first. $1 after this id, $2 limit; either may be NULL.
SELECT id, paidonce.utc(since) AS since, reason, source, payment_id, order_id, event_id, cause, remedy
FROM paidonce.attention WHERE id > coalesce($1::bigint, 0) ORDER BY id LIMIT $2
