-- Asks a person about an event, once per reason. Without a reason it does nothing.
CREATE OR REPLACE FUNCTION paidonce.attention_raise(e paidonce.event, p_reason text, p_detail text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.attention_items (reason, scope, subject, source, payment_id, order_id, event_id, detail)
    SELECT p_reason, e.scope, e.event_id, e.source, e.payment_id, e.reference, e.event_id, p_detail
    WHERE p_reason IS NOT NULL
    ON CONFLICT (subject, scope, reason) DO UPDATE SET detail = p_detail WHERE attention_items.detail <> p_detail;
END $$;
