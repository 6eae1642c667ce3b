-- The payments, messages, credits and debits that an order, payment, event, message or account is
-- about. Only the branch for p_kind is run.
CREATE OR REPLACE FUNCTION paidonce.subjects_of(p_kind text, p_id text) RETURNS TABLE (scope text, subject text)
LANGUAGE sql STABLE AS $$
    SELECT scope, payment_id FROM paidonce.payments WHERE p_kind = 'order' AND order_id = p_id
    UNION ALL
    SELECT scope, payment_id FROM paidonce.payments WHERE p_kind = 'order' AND order_id IS NULL AND reference = p_id
    UNION ALL
    SELECT scope, payment_id FROM paidonce.attention_items WHERE p_kind = 'order' AND order_id = p_id AND payment_id IS NOT NULL
    UNION ALL
    SELECT scope, subject FROM paidonce.event_log WHERE p_kind IN ('payment', 'message') AND subject = p_id
    UNION ALL
    SELECT scope, subject FROM paidonce.event_log WHERE p_kind = 'event' AND event_id = p_id AND subject IS NOT NULL
    UNION ALL
    SELECT scope, payment_id FROM paidonce.payments WHERE p_kind = 'account' AND account = p_id
    UNION ALL
    SELECT scope, message_id FROM paidonce.inbox WHERE p_kind = 'account' AND account = p_id
    UNION ALL
    SELECT scope, subject FROM paidonce.ledger_entries WHERE p_kind = 'account' AND account = p_id
$$;
