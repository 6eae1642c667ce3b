-- Jobs, the newest first, each with the handlers that it waits for and its last attempt. NULL leaves a parameter out.
-- $1 state, $2 topic or pattern, $3 order, $4 before this seq, $5 limit
SELECT j.seq, j.id, j.topic, j.order_id, j.state, j.attempts, paidonce.utc(j.created_at) AS created_at,
       CASE WHEN j.state = 'pending' THEN paidonce.utc(j.run_at) END AS due_at,
       CASE WHEN runs.running THEN 'running'
            ELSE (SELECT status FROM paidonce.outbox_attempts WHERE job_seq = j.seq
                  ORDER BY handler = ANY (runs.waiting) DESC, started_at DESC LIMIT 1) END AS last_status,
       array_to_string(runs.waiting, ', ') AS waits_for,
       CASE WHEN runs.failing THEN CASE WHEN paidonce.job_is_unpaid(j.seq) THEN 'paidonce cancel --reason WHY '
                                        ELSE 'paidonce retry ' END || j.id END AS remedy
FROM (SELECT * FROM paidonce.outbox
      WHERE ($1::text IS NULL OR state = $1) AND ($2::text IS NULL OR paidonce.topic_matches(topic, $2))
        AND ($3::text IS NULL OR order_id = $3) AND ($4::bigint IS NULL OR seq < $4)
      -- Few jobs are in a state other than done. For them the sum hides the primary key, along which the planner would
      -- walk through all that are.
      ORDER BY CASE WHEN $1 <> 'done' THEN seq + 0 ELSE seq END DESC LIMIT $5) j,
LATERAL (SELECT bool_or(leased_until IS NOT NULL) AS running,
                bool_or(state = 'dead' OR (state = 'pending' AND attempts > 0 AND leased_until IS NULL)) AS failing,
                array_agg(handler ORDER BY handler) FILTER (WHERE handler <> '' AND ended_at IS NULL) AS waiting
         FROM paidonce.outbox_runs WHERE job_seq = j.seq) runs
ORDER BY j.seq DESC
