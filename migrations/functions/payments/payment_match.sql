-- Tries a waiting payment against its order again. Call it for one payment per transaction.
CREATE OR REPLACE FUNCTION paidonce.payment_match(p_scope text, p_payment_id text) RETURNS text
LANGUAGE plpgsql SET lock_timeout = '2500ms' AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(p_scope, p_payment_id);
    p paidonce.payments;
BEGIN
    SELECT * INTO STRICT p FROM paidonce.payments WHERE payment_id = p_payment_id AND scope = p_scope;
    RETURN (paidonce.payment_settle(p)).outcome;
END $$;
