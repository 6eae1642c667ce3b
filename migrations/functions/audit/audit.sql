-- Derives again, from the stored rows, all that must hold, and returns each violation. Call it in a
-- REPEATABLE READ transaction, or while nothing arrives.
CREATE OR REPLACE FUNCTION paidonce.audit() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.audit_ledger() UNION ALL
    SELECT * FROM paidonce.audit_events() UNION ALL
    SELECT * FROM paidonce.audit_payments() UNION ALL
    SELECT * FROM paidonce.audit_orders() UNION ALL
    SELECT * FROM paidonce.audit_accounts()
$$;
