-- Refuses what a person has just entered if it looks like a slip. Unlike a provider's word it can
-- be typed again, and the ledger forgets nothing.
CREATE OR REPLACE FUNCTION paidonce.manual_check(p_scope text, p_event_id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_slip text;
BEGIN
    SELECT coalesce(
        (SELECT 'this ' || detail FROM paidonce.attention_items WHERE subject = p_event_id AND scope = p_scope AND reason = 'conflict'),
        CASE WHEN e.decision = 'unknown_order' THEN 'there is no such order'
             WHEN e.occurred_at > now() + interval '1 day' THEN 'that time is in the future'
             WHEN l.kind = 'payment' AND p.fit = 'currency' THEN 'the order is in another currency'
             WHEN l.kind = 'payment' AND p.owed > 0 AND p.amount >= 10 * p.owed THEN format('the order is for only %s', p.owed)
             WHEN p.state <> 'paid' THEN format('no payment %s has been reported as paid in scope %s', p.payment_id, p_scope)
             WHEN l.kind = 'refund' AND p.refunded > p.amount THEN format('that makes %s refunded of %s', p.refunded, p.amount)
             WHEN l.currency <> p.currency THEN format('the payment is in %s', p.currency) END)
    INTO v_slip
    FROM paidonce.event_log e
    LEFT JOIN paidonce.payments p ON p.payment_id = e.subject AND p.scope = e.scope AND NOT e.facts && '{credit,debit}'
    LEFT JOIN paidonce.ledger_entries l ON l.event_id = e.event_id AND l.scope = e.scope
    WHERE e.event_id = p_event_id AND e.scope = p_scope;
    IF v_slip IS NOT NULL THEN
        RAISE 'nothing was recorded: %', v_slip USING ERRCODE = 'PO002';
    END IF;
END $$;
