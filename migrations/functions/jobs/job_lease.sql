-- Begins an attempt at a locked job, and returns the job as it then is.
CREATE OR REPLACE FUNCTION paidonce.job_lease(p paidonce.poller, j paidonce.jobs) RETURNS paidonce.jobs LANGUAGE plpgsql AS $$
BEGIN
    UPDATE paidonce.jobs
    SET attempts = attempts + 1, leased_until = clock_timestamp() + make_interval(secs => (p.leases->>topic)::bigint)
    WHERE seq = j.seq RETURNING * INTO j;
    INSERT INTO paidonce.job_attempts (job_seq, attempt, started_at) VALUES (j.seq, j.attempts, clock_timestamp());
    RETURN j;
END $$;
