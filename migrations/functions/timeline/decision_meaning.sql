-- A decision in words.
CREATE OR REPLACE FUNCTION paidonce.decision_meaning(p_decision text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE p_decision
        WHEN 'applied' THEN 'new, and acted on'
        WHEN 'duplicate' THEN 'seen before, so nothing changed'
        WHEN 'no_change' THEN 'told nothing new'
        WHEN 'unknown_order' THEN 'paid, but its order was not found'
        WHEN 'amount_mismatch' THEN 'too little, or another currency; the order was left alone'
        WHEN 'already_paid' THEN 'the order had been paid before'
        WHEN 'not_payable' THEN 'the order may not be paid from its state'
        WHEN 'wrong_mode' THEN 'of the other mode; nothing was booked'
        WHEN 'ignored' THEN 'no rule acts on it'
        WHEN 'unreadable' THEN 'signed, but not what its rule expects'
        WHEN 'needs_review' THEN 'a rule asks for a person' END
$$;
