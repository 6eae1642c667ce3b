-- A person closes an item. Returns its subject, or NULL if it was closed already.
CREATE OR REPLACE FUNCTION paidonce.attention_resolve(p_id bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    a paidonce.attention_items;
BEGIN
    SELECT * INTO a FROM paidonce.attention_items WHERE id = p_id;
    IF NOT FOUND THEN
        RAISE 'there is no item %, or its cause has gone; see `paidonce attention`', p_id USING ERRCODE = 'PO002';
    END IF;
    IF a.reason = 'unknown_order' THEN -- dealt with otherwise, so it must not pay an order that comes later
        PERFORM paidonce.lock_subject(a.scope, a.payment_id);
        UPDATE paidonce.payments SET waiting_since = '-infinity'
        WHERE payment_id = a.payment_id AND scope = a.scope AND order_id IS NULL AND reference IS NOT NULL;
    END IF;
    UPDATE paidonce.attention_items SET resolved_at = now() WHERE id = p_id AND resolved_at IS NULL;
    RETURN CASE WHEN FOUND THEN coalesce(a.payment_id, a.order_id, a.event_id, a.subject) END;
END $$;
