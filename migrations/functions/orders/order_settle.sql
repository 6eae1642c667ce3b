-- Brings a locked order into line with the totals of all its payments. `p` is the sufficient one
-- that has just changed. Returns applied if that paid or restored the order, else why not.
CREATE OR REPLACE FUNCTION paidonce.order_settle(o paidonce.shop_order, p paidonce.payments) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_labels jsonb := (SELECT orders FROM paidonce.installation);
    v_covered boolean := EXISTS (SELECT FROM paidonce.payments q WHERE q.order_id = o.id AND paidonce.payment_covers(q));
    v_settled boolean := EXISTS (SELECT FROM paidonce.jobs WHERE subject = o.id AND topic = 'order.paid');
    v_outcome text := CASE WHEN v_settled OR o.is_paid THEN 'already_paid' ELSE 'not_payable' END;
BEGIN
    IF NOT v_settled AND o.is_payable THEN
        -- Money that has already gone back takes the order straight to refunded, where there is such a state.
        v_settled := CASE WHEN NOT v_covered AND v_labels->>'refunded' IS NOT NULL THEN true
                          ELSE (paidonce.order_pay(o.id, NULL, NULL)).id IS NOT NULL END;
        IF v_settled THEN
            PERFORM paidonce.job_fulfil(p);
            o.state := v_labels->>'paid';
            v_outcome := 'applied';
        END IF;
    END IF;

    -- An order that was paid or closed by other means is the shop's: no refund changes it.
    IF v_settled AND NOT v_covered THEN
        PERFORM paidonce.order_refund(o, v_labels);
    ELSIF v_settled THEN
        v_outcome := coalesce(paidonce.order_restore(o, v_labels), v_outcome);
    END IF;
    PERFORM paidonce.order_flag(o);
    RETURN v_outcome;
END $$;
