-- Records who did what by hand, and why. Call it in the transaction that does it.
CREATE OR REPLACE FUNCTION paidonce.action_log(p_actor text, p_reason text, p_command text, p_subject text, p_detail text)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO paidonce.actions (actor, reason, command, subject, detail) VALUES (p_actor, p_reason, p_command, p_subject, p_detail)
$$;
