-- $1 a job's id
SELECT attempt, paidonce.utc(started_at) AS started_at, (extract(epoch FROM finished_at - started_at) * 1000)::bigint AS took_ms,
       outcome, status, output
FROM paidonce.attempts WHERE job_id = $1 ORDER BY attempt
