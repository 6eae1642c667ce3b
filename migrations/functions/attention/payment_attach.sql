-- A person says that a paid payment is for this order, and enough for it. Returns how settling went,
-- or no_change.
CREATE OR REPLACE FUNCTION paidonce.payment_attach(p_scope text, p_payment_id text, p_order_id text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(p_scope, p_payment_id);
    v_before paidonce.payments;
    p paidonce.payments;
    o paidonce.shop_order;
    v_left paidonce.shop_order;
    v_outcome text;
BEGIN
    SELECT * INTO v_before FROM paidonce.payments WHERE payment_id = p_payment_id AND scope = p_scope;
    p := v_before;
    IF p.state IS DISTINCT FROM 'paid' THEN
        RAISE 'no payment % has been reported as paid in scope %; `paidonce record` books one', p_payment_id, p_scope
            USING ERRCODE = 'PO002';
    ELSIF p.account IS NOT NULL AND p.amount IS NOT NULL THEN
        RAISE 'payment % topped up account %, and cannot pay an order too', p_payment_id, p.account USING ERRCODE = 'PO002';
    END IF;
    o := paidonce.order_lock(p_order_id, p.currency);
    IF o.id IS NULL THEN
        RAISE 'there is no order %', p_order_id USING ERRCODE = 'PO002';
    END IF;

    IF p.order_id <> o.id THEN
        v_left := paidonce.order_lock(p.order_id, p.currency);
        IF paidonce.payment_is_needed(p) THEN
            RAISE 'payment % is what pays order %, and one payment counts once', p_payment_id, p.order_id USING ERRCODE = 'PO002';
        END IF;
    END IF;
    IF p.order_id IS DISTINCT FROM o.id THEN
        p := paidonce.payment_meet(p, o);
    END IF;
    p.fit := CASE p.fit WHEN 'exact' THEN p.fit ELSE 'accepted' END;
    p.is_foreign := false;
    p.account := NULL;

    v_outcome := (paidonce.payment_settle(p)).outcome;
    IF v_left.id IS NOT NULL THEN
        PERFORM paidonce.order_flag(v_left);
    END IF;
    RETURN CASE WHEN v_outcome = 'already_paid' AND p IS NOT DISTINCT FROM v_before THEN 'no_change' ELSE v_outcome END;
END $$;
