-- Asks a person about each payment that covers a locked order but is not the one that pays it.
CREATE OR REPLACE FUNCTION paidonce.order_flag(o paidonce.shop_order)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_settled boolean := EXISTS (SELECT FROM paidonce.jobs WHERE subject = o.id AND topic = 'order.paid')
                 AND NOT EXISTS (SELECT FROM paidonce.refunded_orders WHERE order_id = o.id);
    v_needed boolean := v_settled;
    v_reason text := CASE WHEN v_settled OR o.is_paid THEN 'already_paid' ELSE 'not_payable' END;
    p paidonce.payments;
BEGIN
    FOR p IN SELECT * FROM paidonce.payments WHERE order_id = o.id ORDER BY matched_at LOOP
        PERFORM paidonce.attention_sync(p, '{already_paid,not_payable}',
                                        ARRAY[CASE WHEN paidonce.payment_covers(p) AND NOT v_needed THEN v_reason END]);
        v_needed := v_needed AND NOT paidonce.payment_covers(p);
    END LOOP;
END $$;
