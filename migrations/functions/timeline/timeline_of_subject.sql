-- All that happened to one payment, message, credit or debit, its order's fulfilment included.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_subject(p_scope text, p_subject text) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    v_order_id text := (SELECT order_id FROM paidonce.payments WHERE payment_id = p_subject AND scope = p_scope);
BEGIN
    RETURN QUERY SELECT h.* FROM paidonce.event_log e, paidonce.timeline_of_event(e.scope, e.event_id) h
    WHERE e.subject = p_subject AND e.scope = p_scope;

    RETURN QUERY SELECT booked_at, 2, 'ledger', kind,
        concat('entry ', id, ' for ', subject, ' of order ' || v_order_id, ' of account ' || account,
               CASE amount_basis WHEN 'order' THEN ', at the order''s total' WHEN 'unknown' THEN ', of an unknown amount' END) COLLATE "default",
        amount, currency, event_id COLLATE "default"
    FROM paidonce.ledger_entries WHERE subject = p_subject AND scope = p_scope;

    RETURN QUERY SELECT created_at, 3, 'message', status, concat(message_id, ' of account ' || account) COLLATE "default", NULL::numeric, NULL, NULL
    FROM paidonce.inbox WHERE message_id = p_subject AND scope = p_scope;

    RETURN QUERY SELECT h.* FROM paidonce.jobs j, paidonce.timeline_of_job(j.seq) h
    WHERE (j.subject = p_subject AND j.scope = p_scope) OR (j.subject = v_order_id AND j.topic = 'order.paid');

    RETURN QUERY SELECT * FROM paidonce.timeline_of_people(p_scope, p_subject);
END $$;
