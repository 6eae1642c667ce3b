-- The open item $1, in the words of a confirmation.
SELECT format('Item %s: %s', id, cause) AS about, order_id FROM paidonce.attention WHERE id = $1
