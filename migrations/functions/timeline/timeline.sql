-- All that happened to an order, payment, event, message or account, in no order. An account's
-- timeline is that of one account_page.
CREATE OR REPLACE FUNCTION paidonce.timeline(p_kind text, p_id text, p_before timestamptz) RETURNS SETOF paidonce.happening
LANGUAGE sql STABLE SET jit = off AS $$
    SELECT h.* FROM (SELECT * FROM paidonce.subjects_of(nullif(p_kind, 'account'), p_id)
                     UNION
                     SELECT scope, subject FROM paidonce.account_page(p_id, p_before) WHERE p_kind = 'account') s,
                    paidonce.timeline_of_subject(s.scope, s.subject) h
    UNION
    SELECT h.* FROM paidonce.event_log e, paidonce.timeline_of_event(e.scope, e.event_id) h WHERE p_kind = 'event' AND e.event_id = p_id
    UNION
    SELECT h.* FROM paidonce.attention_items a, paidonce.timeline_of_event(a.scope, a.event_id) h WHERE p_kind = 'order' AND a.order_id = p_id
    UNION
    SELECT h.* FROM paidonce.jobs j, paidonce.timeline_of_job(j.seq) h
    WHERE p_kind = 'account' AND j.subject = p_id AND j.topic = 'account.low' AND j.created_at < p_before
      AND j.created_at >= (SELECT min(at) FROM paidonce.account_page(p_id, p_before))
    UNION
    SELECT * FROM paidonce.timeline_of_people(NULL, p_id) WHERE p_kind IN ('order', 'account')
$$;
