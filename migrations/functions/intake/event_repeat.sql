-- An event that is stored already is a duplicate, unless nothing came of it then: that one is
-- judged afresh, so that a resend works once a rule is fixed.
CREATE OR REPLACE FUNCTION paidonce.event_repeat(e paidonce.event, p_body bytea) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_decision text := 'duplicate';
BEGIN
    PERFORM FROM paidonce.event_log
    WHERE event_id = e.event_id AND scope = e.scope
      AND (decision IN ('ignored', 'unreadable', 'wrong_mode') OR (decision = 'needs_review' AND e.via = 'reprocess'))
    FOR UPDATE;
    IF FOUND THEN
        DELETE FROM paidonce.attention_items
        WHERE subject = e.event_id AND scope = e.scope AND resolved_at IS NULL
          AND reason IN ('unreadable', 'wrong_mode', 'lookup', 'review') AND reason IS DISTINCT FROM paidonce.event_reason(e);
        v_decision := paidonce.event_apply(e);
        -- The body on record is the one that was applied, unless it was erased, or the rest of a batch needs it.
        UPDATE paidonce.event_log
        SET first_decision = coalesce(first_decision, decision), decision = v_decision, note = e.note,
            event_type = e.event_type, occurred_at = e.occurred_at,
            subject = coalesce(e.payment_id, e.message_id, e.item_id), account = e.account, facts = e.facts, item_id = e.item_id,
            body = CASE WHEN body IS NOT NULL AND e.verdict IS NULL AND e.body_with IS NULL
                             AND NOT EXISTS (SELECT FROM paidonce.event_log other WHERE other.body_with = e.event_id AND other.received_at
                                             BETWEEN event_log.received_at AND event_log.received_at + interval '10 minutes')
                        THEN coalesce(p_body, body) ELSE body END
        WHERE event_id = e.event_id AND scope = e.scope AND (decision <> v_decision OR note IS DISTINCT FROM e.note);
    END IF;

    IF e.via IN ('webhook', 'spool') THEN
        INSERT INTO paidonce.redeliveries (received_at, event_id, scope, source, via, event_type, decision)
        VALUES (coalesce(e.received_at, now()), e.event_id, e.scope, e.source, e.via, e.event_type, v_decision);
    END IF;
    RETURN v_decision;
END $$;
