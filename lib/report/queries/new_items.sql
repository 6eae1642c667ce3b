-- The items that this transaction has opened.
SELECT reason, cause, order_id FROM paidonce.attention WHERE since = now() ORDER BY id
