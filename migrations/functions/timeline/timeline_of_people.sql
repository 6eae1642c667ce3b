-- What is asked of a person about a payment, event, job, order or account, and what people did.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_people(p_scope text, p_subject text) RETURNS SETOF paidonce.happening
LANGUAGE sql STABLE AS $$
    SELECT a.since, 6, 'attention', a.reason, a.cause || '. To resolve: ' || a.remedy, NULL::numeric, NULL, NULL
    FROM paidonce.attention_items i, LATERAL (SELECT * FROM paidonce.attention WHERE id = i.id OFFSET 0) a
    WHERE i.subject = p_subject AND i.scope = p_scope
    UNION ALL
    SELECT done_at, 0, 'action', command, concat('by ', actor, ': ', reason, ' (' || detail || ')'), NULL, NULL, NULL
    FROM paidonce.actions WHERE subject = p_subject
$$;
