-- In words, what a person has booked under an id, unless it is just this money. $1 scope, $2 fact, $3 payment, $4 id;
-- $5 amount (with NULL, nothing is the same), $6 currency, $7 unix time or NULL
SELECT format('%s %s was booked under this reference, on %s', abs(amount), currency, to_char(occurred_at, 'YYYY-MM-DD'))
FROM paidonce.ledger_entries
WHERE scope = $1 AND subject = coalesce($3, $4) AND kind = replace($2, 'paid', 'payment') AND event_id LIKE 'manual:%'
  AND ($3 IS NULL OR operation = concat_ws(' ', $2, $4))
  AND ($5::numeric IS NULL OR currency <> $6 OR
       occurred_at::date <> to_timestamp($7::bigint)::date OR ($2 = 'paid' AND amount <> $5))
LIMIT 1
