-- The ledger entry $1, with what its reversal states.
SELECT id, source, scope, kind, payment_id, account, abs(amount) AS amount, currency,
       -- What a running total booked may since have been named as a refund, or as the first part of one.
       coalesce((SELECT named.item_id FROM paidonce.payment_facts named
                 WHERE entry.kind = 'refund' AND named.kind = 'refund'
                   AND (named.payment_id, named.scope) = (entry.payment_id, entry.scope)
                   AND named.amount + entry.amount + (
                       SELECT coalesce(sum(amount), 0) FROM paidonce.ledger part
                       WHERE (part.payment_id, part.scope, part.item_id) = (named.payment_id, named.scope, named.item_id)
                         AND part.kind = 'refund' AND part.id <> entry.id) = 0
                   AND entry.item_id LIKE '% ' || entry.currency
                 ORDER BY place LIMIT 1), item_id) AS item_id,
       -- A person's mistake is taken out of the month that it went into.
       CASE WHEN event_id LIKE 'manual:%' THEN ceil(extract(epoch FROM occurred_at))::bigint END AS mistaken_at
FROM paidonce.ledger entry WHERE id = $1
