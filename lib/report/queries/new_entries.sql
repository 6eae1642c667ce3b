-- What this transaction has booked.
SELECT kind, amount, currency, order_id, account FROM paidonce.ledger WHERE booked_at = now() ORDER BY id
