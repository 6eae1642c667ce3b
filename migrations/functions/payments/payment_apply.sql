-- Applies an event's facts to its payment, and through that to the order or the account.
CREATE OR REPLACE FUNCTION paidonce.payment_apply(e paidonce.event) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(e.scope, e.payment_id);
    v_before paidonce.payments;
    p paidonce.payments;
    v_news boolean;
    v_settled record;
BEGIN
    SELECT * INTO v_before FROM paidonce.payments WHERE payment_id = e.payment_id AND scope = e.scope;
    p := paidonce.payment_merge(v_before, e);
    v_news := paidonce.payment_note(p, e) OR
        (p.state, p.reference, p.is_foreign, p.account, p.amount) IS DISTINCT FROM
        (v_before.state, v_before.reference, v_before.is_foreign, v_before.account, v_before.amount);
    v_settled := paidonce.payment_settle(p);
    p := v_settled.p;

    -- The event that brings a paid payment and its order together says how that went.
    IF p.state = 'paid' AND p.account IS NULL AND
       (p.state, p.reference, p.order_id) IS DISTINCT FROM (v_before.state, v_before.reference, v_before.order_id) THEN
        RETURN v_settled.outcome;
    END IF;
    RETURN CASE WHEN v_news OR v_settled.outcome = 'applied' OR p.reversed <> v_before.reversed THEN 'applied'
                ELSE 'no_change' END;
END $$;
