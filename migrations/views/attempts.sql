-- Every attempt at a job.
CREATE OR REPLACE VIEW paidonce.attempts AS
SELECT paidonce.job_id(i.id, j) AS job_id, j.topic, j.order_id, a.attempt, a.started_at, a.finished_at,
       coalesce(a.outcome, 'running') AS outcome, a.status, a.output
FROM paidonce.job_attempts a JOIN paidonce.jobs j ON j.seq = a.job_seq CROSS JOIN paidonce.installation i;
