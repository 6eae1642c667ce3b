-- Events to read again: the event $2; or else those that have open items and, if $3 is a day, all since then.
-- $1 their source, or NULL; $4 limit
SELECT source, event_id, decision = 'ignored' AS was_ignored FROM paidonce.event_log
WHERE (event_id, scope) IN (
        SELECT event_id, scope FROM paidonce.event_log WHERE event_id = $2
        UNION ALL
        SELECT event_id, scope FROM paidonce.attention_items WHERE $2 IS NULL AND resolved_at IS NULL
        UNION ALL
        SELECT sharer.event_id, scope FROM paidonce.attention_items item JOIN paidonce.event_log sharer USING (scope)
        WHERE $2 IS NULL AND resolved_at IS NULL AND reason = 'review' AND sharer.subject = item.payment_id
        UNION ALL
        SELECT event_id, scope FROM paidonce.event_log WHERE $2 IS NULL AND received_at >= $3::timestamptz)
  AND ($1::text IS NULL OR source = $1) AND decision IN ('ignored', 'unreadable', 'wrong_mode', 'needs_review')
ORDER BY decision = 'ignored', received_at, event_id LIMIT $4
