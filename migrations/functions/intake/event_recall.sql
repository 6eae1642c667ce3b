-- As much of an earlier event as a ledger entry that is booked late, under its id, needs.
CREATE OR REPLACE FUNCTION paidonce.event_recall(p_scope text, p_event_id text) RETURNS paidonce.event
LANGUAGE plpgsql STABLE AS $$
DECLARE
    e paidonce.event;
BEGIN
    SELECT source, scope, event_id, via, received_at, occurred_at
    INTO STRICT e.source, e.scope, e.event_id, e.via, e.received_at, e.occurred_at
    FROM paidonce.event_log WHERE event_id = p_event_id AND scope = p_scope;
    RETURN e;
END $$;
