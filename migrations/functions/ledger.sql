-- The ledger.

-- Writes every entry. The entry is the event's: of e.payment_id, or else of e.item_id and e.account, and in
-- e.currency. A second entry for the event or the operation is an error.
CREATE OR REPLACE FUNCTION paidonce.ledger_book(e paidonce.event, p_kind text, p_operation text, p_amount numeric,
                                                p_basis text DEFAULT 'reported') RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, account,
                                         amount, currency, amount_basis)
    VALUES (coalesce(e.occurred_at, e.received_at, now()), e.source, e.scope, e.event_id, p_kind,
            coalesce(e.payment_id, e.item_id), p_operation, CASE WHEN e.payment_id IS NULL THEN e.account END,
            p_amount, e.currency, p_basis);
    RETURN true;
END $$;
