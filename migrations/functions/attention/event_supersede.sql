-- After a body was read again: an event of it that now goes by another id needs nobody any more.
-- It takes on its successor's subject, so that `erase` finds its copy of the body too.
CREATE OR REPLACE FUNCTION paidonce.event_supersede(p_scope text, p_holder text, p_current_ids jsonb) RETURNS void
LANGUAGE sql AS $$
    WITH successor AS (
        SELECT event_id, subject, account FROM paidonce.event_log WHERE event_id = p_current_ids->>0 AND scope = p_scope
    ), superseded AS (
        UPDATE paidonce.event_log e
        SET first_decision = coalesce(e.first_decision, e.decision), decision = 'ignored',
            note = 'read again as ' || s.event_id, subject = s.subject, account = s.account
        FROM successor s, paidonce.attention_items a
        WHERE a.resolved_at IS NULL AND a.reason = 'unreadable' AND a.scope = p_scope
          AND e.event_id = a.event_id AND e.scope = p_scope
          AND coalesce(e.body_with, e.event_id) = p_holder AND NOT p_current_ids ? e.event_id
        RETURNING a.id
    )
    DELETE FROM paidonce.attention_items WHERE id IN (SELECT id FROM superseded)
$$;
