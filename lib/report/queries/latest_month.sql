-- The latest month, up to this one, in which the money of a recent entry moved.
SELECT to_char(least(max(paidonce.zone_time(occurred_at)), now()), 'YYYY-MM')
FROM (SELECT occurred_at FROM paidonce.ledger_entries ORDER BY id DESC LIMIT 1000) recent
