-- $1 a job's id
SELECT handler, attempt, paidonce.utc(started_at) AS started_at,
       (extract(epoch FROM finished_at - started_at) * 1000)::bigint AS took_ms, outcome, status, output
FROM paidonce.attempts a WHERE job_id = $1 ORDER BY a.started_at, attempt
