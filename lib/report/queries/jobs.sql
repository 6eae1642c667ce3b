-- Jobs, the newest first, each with its last attempt. NULL leaves a parameter out.
-- $1 state, $2 topic, $3 order, $4 before this seq, $5 limit
SELECT j.seq, paidonce.job_id(i.id, j) AS id, j.topic, j.order_id, j.state, j.attempts, paidonce.utc(j.created_at) AS created_at,
       CASE WHEN j.state = 'pending' THEN paidonce.utc(j.run_at) END AS due_at,
       CASE WHEN j.leased_until IS NOT NULL THEN 'running'
            ELSE (SELECT status FROM paidonce.job_attempts WHERE job_seq = j.seq AND attempt = j.attempts) END AS last_status,
       CASE WHEN j.state = 'dead' OR (j.state = 'pending' AND j.attempts > 0 AND j.leased_until IS NULL)
            THEN 'paidonce retry ' || paidonce.job_id(i.id, j) END AS remedy
FROM (SELECT seq FROM paidonce.jobs
      WHERE ($1::text IS NULL OR state = $1) AND ($2::text IS NULL OR topic = $2) AND ($3::text IS NULL OR order_id = $3)
        AND ($4::bigint IS NULL OR seq < $4)
      -- Few jobs are in a state other than done. For them the sum hides the primary key, along which
      -- the planner would walk through all that are.
      ORDER BY CASE WHEN $1 <> 'done' THEN seq + 0 ELSE seq END DESC LIMIT $5) page
JOIN paidonce.jobs j USING (seq) CROSS JOIN paidonce.installation i
ORDER BY j.seq DESC
