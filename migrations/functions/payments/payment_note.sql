-- Records the event's refunds, disputes and reversals, and books those that state their amount.
-- Returns whether any of it was news.
CREATE OR REPLACE FUNCTION paidonce.payment_note(p paidonce.payments, e paidonce.event) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_fact text;
    v_news boolean := false;
BEGIN
    FOREACH v_fact IN ARRAY e.facts LOOP
        IF v_fact IN ('refund', 'refund_total', 'refund_failed') THEN
            v_news := paidonce.refund_note(p, e, v_fact) OR v_news;
        ELSIF v_fact = 'payment_reversed' THEN -- payment_book_dependents says whether it counts
            PERFORM paidonce.fact_store(e, v_fact, e.event_id);
        ELSIF v_fact IN ('dispute', 'chargeback', 'chargeback_reversed') THEN
            CONTINUE WHEN NOT paidonce.fact_store(e, v_fact, e.item_id);
            v_news := true;
            IF v_fact = 'dispute' THEN
                PERFORM paidonce.job_of_payment(p, e, 'payment.disputed', e.item_id, jsonb_build_object('dispute_id', e.item_id));
            ELSIF e.amount IS NOT NULL THEN
                PERFORM paidonce.ledger_book(e, v_fact, v_fact || ' ' || e.item_id,
                                             CASE v_fact WHEN 'chargeback' THEN -e.amount ELSE e.amount END);
            END IF;
        END IF;
    END LOOP;
    RETURN v_news;
END $$;
