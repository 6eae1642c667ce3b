-- Drops the output of one batch of attempts from before p_until, and returns whether there may be more.
CREATE OR REPLACE FUNCTION paidonce.forget_attempt_output(p_until timestamptz) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE paidonce.job_attempts SET output = NULL
    WHERE (job_seq, attempt) IN (SELECT job_seq, attempt FROM paidonce.job_attempts
                                 WHERE output IS NOT NULL AND started_at < p_until LIMIT 500 FOR UPDATE SKIP LOCKED);
    RETURN FOUND;
END $$;
