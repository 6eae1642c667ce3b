-- The shop's own row of the order $1, under the id that everything is kept under: 7, where 07 was asked for.
SELECT id, state, amount, currency, refusal FROM paidonce.order_find($1) WHERE id IS NOT NULL OR refusal IS NOT NULL
