-- Of a family of reasons, leaves open for the payment just those that are wanted. NULLs are skipped.
CREATE OR REPLACE FUNCTION paidonce.attention_sync(p paidonce.payments, p_family text[], p_wanted text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_wanted text[] := array_remove(p_wanted, NULL);
BEGIN
    DELETE FROM paidonce.attention_items
    WHERE subject = p.payment_id AND scope = p.scope AND resolved_at IS NULL
      AND reason = ANY (p_family) AND reason <> ALL (v_wanted);
    IF v_wanted <> '{}' THEN
        INSERT INTO paidonce.attention_items (reason, scope, subject, source, payment_id)
        SELECT unnest(v_wanted), p.scope, p.payment_id, p.source, p.payment_id
        ON CONFLICT DO NOTHING;
    END IF;
END $$;
