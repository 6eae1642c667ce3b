-- Applies an event's message and its credit, debit or reversal, which commit together.
CREATE OR REPLACE FUNCTION paidonce.prepaid_apply(e paidonce.event) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_news boolean := false;
    v_kind text := CASE WHEN e.facts && '{credit,credit_reversed}' THEN 'credit'
                        WHEN e.facts && '{debit,debit_reversed}' THEN 'debit' END;
BEGIN
    IF 'message' = ANY (e.facts) THEN
        v_news := paidonce.message_note(e);
    END IF;
    e.payment_id := NULL;
    IF v_kind = ANY (e.facts) THEN
        v_news := paidonce.account_book(e, v_kind) OR v_news;
    ELSIF v_kind IS NOT NULL THEN
        v_news := paidonce.account_reverse(e, v_kind) OR v_news;
    END IF;
    RETURN CASE WHEN v_news THEN 'applied' ELSE 'no_change' END;
END $$;
