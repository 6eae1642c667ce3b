-- Opens and closes the attention items that follow from a locked payment alone.
CREATE OR REPLACE FUNCTION paidonce.payment_flag(p paidonce.payments, p_has_facts boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_kept boolean := p.state = 'paid' AND NOT paidonce.payment_returned(p);
    v_reasons text[] := ARRAY[
        CASE WHEN v_kept AND p.order_id IS NULL AND (p.account IS NULL OR p.amount IS NULL) THEN 'unknown_order' END,
        CASE WHEN v_kept AND p.fit IN ('short', 'currency') THEN 'amount_mismatch' END,
        CASE WHEN v_kept AND p.fit = 'over' AND p.amount - p.refunded > p.owed THEN 'overpaid' END];
BEGIN
    IF p_has_facts THEN
        SELECT v_reasons || ARRAY[
            CASE WHEN p.state <> 'paid' AND (p.refunded > 0 OR bool_or(fact IN ('dispute', 'chargeback', 'chargeback_reversed')))
                 THEN 'unknown_payment' END,
            CASE WHEN p.refunded > p.amount OR bool_or(fact LIKE 'refund%' AND currency <> p.currency) OR
                      (paidonce.refund_totals(p.scope, p.payment_id, p.currency)).disagree THEN 'refund_mismatch' END]
        INTO v_reasons FROM paidonce.payment_facts WHERE payment_id = p.payment_id AND scope = p.scope;
    END IF;
    PERFORM paidonce.attention_sync(p, '{unknown_order,amount_mismatch,overpaid,unknown_payment,refund_mismatch}',
                                    CASE WHEN p.is_foreign THEN '{}' ELSE v_reasons END);
END $$;
