-- Drops the text and the numbers of one batch of messages from before p_until, and returns whether
-- there may be more. It spares those whose job has yet to hand them over.
CREATE OR REPLACE FUNCTION paidonce.forget_message_text(p_until timestamptz) RETURNS boolean
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    v_from timestamptz := paidonce.sweep_start('message_text');
    v_to timestamptz := (SELECT created_at FROM paidonce.inbox WHERE created_at > v_from AND created_at <= p_until
                         ORDER BY created_at OFFSET 499 LIMIT 1);
BEGIN
    IF (v_from < p_until) IS NOT TRUE THEN
        RETURN false;
    END IF;
    UPDATE paidonce.inbox m SET sender = NULL, recipient = NULL, text = NULL, erased = true
    WHERE created_at > v_from AND created_at <= coalesce(v_to, p_until) AND num_nonnulls(sender, recipient, text) > 0
      AND NOT EXISTS (SELECT FROM paidonce.jobs j WHERE j.subject = m.message_id AND j.topic = 'message.received'
                                                    AND j.scope = m.scope AND j.state IN ('pending', 'dead'));
    UPDATE paidonce.marks SET at = coalesce(v_to, p_until) WHERE name = 'message_text';
    RETURN v_to IS NOT NULL;
END $$;
