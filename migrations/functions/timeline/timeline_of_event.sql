-- An event's first delivery and its latest hundred repeats, and what people did about it.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_event(p_scope text, p_event_id text) RETURNS SETOF paidonce.happening
LANGUAGE sql STABLE AS $$
    SELECT received_at, 1, 'delivery', decision,
           concat(event_type, ' from ', source, ' by ' || nullif(via, 'webhook'), ': ', paidonce.decision_meaning(decision),
                  ' (' || note || ')', '; at first ' || first_decision), NULL::numeric, NULL, event_id
    FROM paidonce.event_log WHERE event_id = p_event_id AND scope = p_scope
    UNION ALL
    (SELECT received_at, 1, 'delivery', decision,
            concat(event_type, ' from ', source, ' by ' || nullif(via, 'webhook'), ': ', paidonce.decision_meaning(decision)), NULL, NULL, event_id
     FROM paidonce.redeliveries WHERE event_id = p_event_id AND scope = p_scope ORDER BY received_at DESC LIMIT 100)
    UNION ALL
    SELECT * FROM paidonce.timeline_of_people(p_scope, p_event_id)
$$;
