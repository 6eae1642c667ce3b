-- The ledger, with each payment's order or account even where that was learned later. It has two
-- branches so that a condition on either can use an index.
CREATE OR REPLACE VIEW paidonce.ledger AS
SELECT l.id, l.booked_at, l.occurred_at, l.source, l.scope, l.event_id, l.kind, p.payment_id, p.order_id, p.account,
       l.amount, l.currency, l.amount_basis, nullif(substr(l.operation, length(split_part(l.operation, ' ', 1)) + 2), '') AS item_id
FROM paidonce.ledger_entries l JOIN paidonce.payments p ON p.payment_id = l.subject AND p.scope = l.scope
WHERE l.account IS NULL
UNION ALL
SELECT id, booked_at, occurred_at, source, scope, event_id, kind, NULL, NULL, account, amount, currency, amount_basis, subject
FROM paidonce.ledger_entries
WHERE account IS NOT NULL;
