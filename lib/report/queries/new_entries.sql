-- What this transaction has booked, with days in its zone.
SELECT kind, amount, currency, payment_id, order_id, account, to_char(occurred_at, 'FMDD FMMonth YYYY') AS day,
       kind LIKE '%reversed' AS is_reversal, event_id LIKE 'manual:%' AND occurred_at < now() - interval '60 days' AS is_long_ago
FROM paidonce.ledger WHERE booked_at = now() ORDER BY id
