-- Draws every consequence of what is known of a locked payment, and saves it. Safe to repeat.
-- The outcome is that of its meeting with its order, and NULL if it looks for none.
CREATE OR REPLACE FUNCTION paidonce.payment_settle(INOUT p paidonce.payments, OUT outcome text)
LANGUAGE plpgsql AS $$
DECLARE
    v_seeks_order boolean := p.state = 'paid' AND p.account IS NULL;
    v_has_facts boolean := EXISTS (SELECT FROM paidonce.payment_facts WHERE payment_id = p.payment_id AND scope = p.scope);
    o paidonce.shop_order;
BEGIN
    IF v_seeks_order AND p.order_id IS NOT NULL THEN
        o := paidonce.order_lock(p.order_id, p.currency);
        o.id := p.order_id; -- even if the shop has removed its row, a refund must stop its job
    ELSIF v_seeks_order AND p.reference IS NOT NULL THEN
        p.waiting_since := coalesce(p.waiting_since, now());
        -- After the wait, an order of that id may well be a stranger's.
        IF p.waiting_since > now() - (SELECT wait_for FROM paidonce.installation) THEN
            o := paidonce.order_lock(p.reference, p.currency);
        END IF;
        IF o.id IS NOT NULL THEN
            p := paidonce.payment_meet(p, o);
        END IF;
    END IF;

    p := paidonce.payment_book(p);
    IF v_has_facts THEN
        p.refunded := (paidonce.refund_totals(p.scope, p.payment_id, p.currency)).refunded;
        p := paidonce.payment_book_dependents(p);
    END IF;
    IF p.account IS NOT NULL THEN
        p.credited_through := paidonce.payment_credit(p);
    END IF;
    PERFORM paidonce.payment_save(p);
    PERFORM paidonce.payment_flag(p, v_has_facts);

    outcome := CASE WHEN NOT v_seeks_order THEN NULL
                    WHEN o.id IS NULL THEN 'unknown_order'
                    WHEN p.fit IN ('short', 'currency') THEN 'amount_mismatch'
                    ELSE paidonce.order_settle(o, p) END;
END $$;
