-- Stores a refund, a running total or a failed refund, and books the change in what is refunded.
-- Returns whether it was news.
CREATE OR REPLACE FUNCTION paidonce.refund_note(p paidonce.payments, e paidonce.event, p_fact text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_item text := CASE p_fact WHEN 'refund_total' THEN e.amount || ' ' || e.currency ELSE e.item_id END;
    v_reversed numeric; -- which has gone back already, whatever refunds say of it
    v_before record;
    v_after record;
BEGIN
    IF e.currency IS NULL THEN -- a failure that only names its refund
        SELECT currency INTO e.currency FROM paidonce.payment_facts
        WHERE payment_id = e.payment_id AND scope = e.scope AND fact = 'refund' AND item_id = e.item_id;
    END IF;
    v_before := paidonce.refund_totals(e.scope, e.payment_id, e.currency);
    IF NOT paidonce.fact_store(e, p_fact, v_item) THEN
        RETURN false;
    END IF;
    v_after := paidonce.refund_totals(e.scope, e.payment_id, e.currency);

    v_reversed := CASE WHEN p.reversed AND p.currency = e.currency THEN p.amount END;
    e.amount := greatest(v_after.refunded, v_reversed) - greatest(v_before.refunded, v_reversed);
    IF e.amount <> 0 THEN
        PERFORM paidonce.ledger_book(e, CASE WHEN e.amount > 0 THEN 'refund' ELSE 'refund_reversed' END,
                                     p_fact || ' ' || v_item, -e.amount);
    END IF;
    IF e.amount > 0 THEN -- keyed by the sum, which is the same whichever way of reporting came first
        PERFORM paidonce.job_of_payment(p, e, 'payment.refunded', round(v_after.issued, 18) || ' ' || e.currency,
                                        jsonb_build_object('refunded', v_after.refunded::text));
    END IF;
    RETURN v_after.refunded <> v_before.refunded OR p_fact = 'refund_failed';
END $$;
