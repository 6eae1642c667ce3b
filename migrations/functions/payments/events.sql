-- Hands an event that has been stored to the part that it concerns: a payment, a subscription or a prepaid account.

-- Applies an event that has just been stored with a guess for its decision, and returns the real one.
CREATE OR REPLACE FUNCTION paidonce.event_decide(event paidonce.event, payment paidonce.payments, p_guess text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_decision text := paidonce.event_apply(event, payment);
BEGIN
    IF v_decision <> p_guess THEN
        UPDATE paidonce.event_log SET decision = v_decision WHERE event_id = event.event_id AND scope = event.scope;
    END IF;
    RETURN v_decision;
END $$;

-- Returns the decision. The event's payment is locked, and all NULL if it is new or there is none.
CREATE OR REPLACE FUNCTION paidonce.event_apply(event paidonce.event, payment paidonce.payments) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_decision text := CASE
        WHEN event.verdict IS NOT NULL THEN event.verdict
        WHEN event.shop_order IS NOT NULL THEN paidonce.watch_note(event, false)
        WHEN (event.billing).facts IS NOT NULL THEN paidonce.billing_apply(event, payment)
        WHEN event.facts = '{review}' THEN 'needs_review'
        WHEN event.facts && '{credit,debit,credit_reversed,debit_reversed,message}' THEN paidonce.prepaid_apply(event)
        WHEN 'confirmed' = ANY (event.facts) THEN paidonce.payment_confirm(event, payment)
        ELSE paidonce.payment_apply(event, payment) END;
BEGIN
    IF event.verdict IS NOT NULL OR 'review' = ANY (event.facts) OR event.forward IS NOT NULL THEN
        PERFORM paidonce.attention_raise(event, paidonce.event_reason(event), event.note)
        WHERE NOT event.facts @> '{dispute_closed,review}' OR event.verdict IS NOT NULL OR
              paidonce.dispute_was_lost_before(event, payment);
        PERFORM paidonce.job_emit('event.' || event.event_type, event.scope, event.event_id, '', event.reference, event,
                                  p_body => event.forward) WHERE event.forward IS NOT NULL;
    END IF;
    IF 'pending' = ANY (event.facts) AND payment.payment_id IS NULL AND event.verdict IS NULL THEN
        PERFORM paidonce.payment_show_early_confirms(event);
    END IF;
    RETURN v_decision;
END $$;

-- Why an event, as such, needs a person; NULL if it does not.
CREATE OR REPLACE FUNCTION paidonce.event_reason(event paidonce.event) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN event.verdict IN ('unreadable', 'wrong_mode') THEN event.verdict
                WHEN event.is_unlisted THEN 'unknown_type'
                WHEN 'lookup' = ANY (event.facts) THEN 'lookup'
                WHEN 'review' = ANY (event.facts) THEN 'review' END
$$;

-- Applies an event that means "paid" only after a hold: the same words may come before any money is asked for. Without
-- a known payment it is ignored or, if its rule has a note, shown. Returns the decision.
CREATE OR REPLACE FUNCTION paidonce.payment_confirm(event paidonce.event, payment paidonce.payments) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF payment.state IN ('pending', 'paid') THEN
        RETURN paidonce.payment_apply(event, payment);
    ELSIF event.note IS NULL THEN
        RETURN 'ignored';
    END IF;
    PERFORM paidonce.attention_raise(event, 'review', event.note);
    RETURN 'needs_review';
END $$;

-- The event reports a hold. A confirmation that was ignored for coming before it may be the money, and none follows.
CREATE OR REPLACE FUNCTION paidonce.payment_show_early_confirms(event paidonce.event) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO paidonce.attention_items (reason, scope, subject, source, payment_id, order_id, event_id, detail)
    SELECT 'review', scope, event_id, source, event.payment_id, event.reference, event_id,
           'it may confirm a hold that was reported after it; if the money was captured, reprocess it'
    FROM paidonce.event_log
    WHERE subject = event.payment_id AND scope = event.scope AND decision = 'ignored' AND 'confirmed' = ANY (facts)
    ON CONFLICT DO NOTHING;
END $$;
