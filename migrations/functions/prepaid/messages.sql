-- The inbox of prepaid accounts.

-- Keeps one inbox row per message, whose status only moves forward. Returns whether it changed.
CREATE OR REPLACE FUNCTION paidonce.message_note(event paidonce.event) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c_statuses CONSTANT text[] := '{queued,sent,failed,delivered,received}';
    v_before paidonce.inbox;
    m paidonce.inbox;
BEGIN
    INSERT INTO paidonce.inbox (message_id, scope, source, event_id, account, status, sender, recipient, text)
    VALUES (event.message_id, event.scope, event.source, event.event_id, event.account,
            coalesce(event.status, 'queued'), event.sender, event.recipient, event.text)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        SELECT * INTO v_before FROM paidonce.inbox
        WHERE message_id = event.message_id AND scope = event.scope FOR UPDATE;
        IF event.account <> v_before.account THEN
            PERFORM paidonce.attention_raise(event, 'conflict', format('gives message %s to %s, but it belongs to %s',
                                                                   event.message_id, event.account, v_before.account));
            RETURN false;
        END IF;
        m := v_before;
        m.account := coalesce(m.account, event.account);
        m.status := c_statuses[greatest(array_position(c_statuses, m.status),
                                        array_position(c_statuses, event.status))];
        IF m.erased THEN -- and this event's body may hold the text again
            UPDATE paidonce.event_log SET body = NULL
            WHERE event_id = coalesce(event.body_with, event.event_id) AND scope = event.scope;
        ELSE
            m.sender := coalesce(m.sender, event.sender);
            m.recipient := coalesce(m.recipient, event.recipient);
            m.text := coalesce(m.text, event.text);
        END IF;
        IF m IS NOT DISTINCT FROM v_before THEN
            RETURN false;
        END IF;
        UPDATE paidonce.inbox
        SET account = m.account, status = m.status, sender = m.sender, recipient = m.recipient, text = m.text
        WHERE message_id = event.message_id AND scope = event.scope;
    END IF;

    IF event.status = 'received' AND v_before.status IS DISTINCT FROM 'received' THEN
        PERFORM paidonce.job_emit('message.received', event.scope, event.message_id, '', NULL, event);
    END IF;
    RETURN true;
END $$;
