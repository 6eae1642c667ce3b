-- The inbox of prepaid accounts.

-- Keeps one inbox row per message, whose status only moves forward. Returns whether it changed.
CREATE OR REPLACE FUNCTION paidonce.message_note(e paidonce.event) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c_statuses CONSTANT text[] := '{queued,sent,failed,delivered,received}';
    v_before paidonce.inbox;
    m paidonce.inbox;
BEGIN
    INSERT INTO paidonce.inbox (message_id, scope, source, event_id, account, status, sender, recipient, text)
    VALUES (e.message_id, e.scope, e.source, e.event_id, e.account, coalesce(e.status, 'queued'), e.sender, e.recipient,
            e.text)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        SELECT * INTO v_before FROM paidonce.inbox WHERE message_id = e.message_id AND scope = e.scope FOR UPDATE;
        IF e.account <> v_before.account THEN
            PERFORM paidonce.attention_raise(e, 'conflict', format('gives message %s to %s, but it belongs to %s',
                                                                   e.message_id, e.account, v_before.account));
            RETURN false;
        END IF;
        m := v_before;
        m.account := coalesce(m.account, e.account);
        m.status := c_statuses[greatest(array_position(c_statuses, m.status), array_position(c_statuses, e.status))];
        IF m.erased THEN -- and this event's body may hold the text again
            UPDATE paidonce.event_log SET body = NULL
            WHERE event_id = coalesce(e.body_with, e.event_id) AND scope = e.scope;
        ELSE
            m.sender := coalesce(m.sender, e.sender);
            m.recipient := coalesce(m.recipient, e.recipient);
            m.text := coalesce(m.text, e.text);
        END IF;
        IF m IS NOT DISTINCT FROM v_before THEN
            RETURN false;
        END IF;
        UPDATE paidonce.inbox
        SET account = m.account, status = m.status, sender = m.sender, recipient = m.recipient, text = m.text
        WHERE message_id = e.message_id AND scope = e.scope;
    END IF;

    IF e.status = 'received' AND v_before.status IS DISTINCT FROM 'received' THEN
        PERFORM paidonce.job_emit('message.received', e.scope, e.message_id, '', NULL, e);
    END IF;
    RETURN true;
END $$;
