-- An account can have millions of subjects. These are its 50 latest from before p_before.
CREATE OR REPLACE FUNCTION paidonce.account_page(p_account text, p_before timestamptz)
RETURNS TABLE (scope text, subject text, at timestamptz) LANGUAGE sql STABLE AS $$
    (SELECT scope, subject, booked_at FROM paidonce.ledger_entries WHERE account = p_account AND booked_at < p_before
     ORDER BY booked_at DESC LIMIT 50)
    UNION
    (SELECT scope, message_id, created_at FROM paidonce.inbox WHERE account = p_account AND created_at < p_before
     ORDER BY created_at DESC LIMIT 50)
    UNION
    (SELECT p.scope, p.payment_id, e.received_at
     FROM paidonce.payments p JOIN paidonce.event_log e ON e.event_id = p.paid_event AND e.scope = p.scope
     WHERE p.account = p_account AND e.received_at < p_before)
    ORDER BY 3 DESC LIMIT 50
$$;
