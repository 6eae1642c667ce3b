-- The reasons that several open items have, for acting on all of them at once.
SELECT reason, count(*) AS items, reason = 'dead_job' AS are_jobs, bool_or(is_unapplied) AS are_events
FROM (SELECT reason, EXISTS (SELECT FROM paidonce.event_log WHERE event_id = item.event_id AND scope = item.scope
                             AND decision IN ('ignored', 'unreadable', 'wrong_mode', 'needs_review')) AS is_unapplied
      FROM paidonce.attention item WHERE reason <> 'order_refused' LIMIT 10000) open
GROUP BY reason HAVING count(*) > 1 ORDER BY reason
