-- What needs a person, the oldest first. $1 after this id, $2 limit, $3 only those of this id, of the kind $4.
-- Each may be NULL.
SELECT v.id, paidonce.utc(v.since) AS since, v.reason, v.source, v.payment_id, v.order_id, v.event_id, cause, remedy,
       advice, paidonce.advice_effect(advice) AS effect,
       (SELECT id FROM paidonce.outbox_jobs WHERE seq = a.job_seq UNION ALL
        SELECT id FROM paidonce.outbox_jobs WHERE a.reason = 'fulfilment_held' AND order_id = a.order_id
        AND topic = 'order.paid') AS job_id,
       (SELECT right(output, 300) FROM paidonce.outbox_attempts WHERE job_seq = a.job_seq AND outcome <> 'done'
        ORDER BY started_at DESC LIMIT 1) AS last_output
FROM (SELECT * FROM paidonce.attention
      WHERE id > coalesce($1::bigint, 0) AND ($3::text IS NULL OR id = ANY (ARRAY(
          SELECT id FROM paidonce.attention_items WHERE $4 = 'order' AND order_id = $3
          UNION
          SELECT id FROM paidonce.attention_items WHERE $4 = 'event' AND event_id = $3 AND resolved_at IS NULL
          UNION
          SELECT id FROM paidonce.subjects_of(nullif($4, 'account'), $3) JOIN paidonce.attention_items USING (scope, subject))))
      ORDER BY id LIMIT $2) v
JOIN paidonce.attention_items a USING (id)
LEFT JOIN paidonce.payments p ON p.payment_id = a.payment_id AND p.scope = a.scope,
paidonce.attention_advice(a, p) advice
ORDER BY v.id
