-- Hands a stored event's facts to those that they concern, and returns the decision.
CREATE OR REPLACE FUNCTION paidonce.event_apply(e paidonce.event) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_decision text;
BEGIN
    IF e.verdict IS NOT NULL OR e.facts = '{review}' THEN
        v_decision := coalesce(e.verdict, 'needs_review');
    ELSIF e.facts && '{credit,debit,credit_reversed,debit_reversed,message}' THEN
        v_decision := paidonce.prepaid_apply(e);
    ELSE
        v_decision := paidonce.payment_apply(e);
    END IF;
    IF e.verdict IS NOT NULL OR 'review' = ANY (e.facts) THEN
        PERFORM paidonce.attention_raise(e, paidonce.event_reason(e), e.note);
    END IF;
    RETURN v_decision;
END $$;
