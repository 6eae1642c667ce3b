-- Runs a leased job's `sql` handler and finishes the job, in the caller's one transaction.
-- Returns as job_finish does.
CREATE OR REPLACE FUNCTION paidonce.job_run(p_seq bigint, p_attempt integer, p_function text, p_payload jsonb) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM paidonce.jobs
    WHERE seq = p_seq AND attempts = p_attempt AND leased_until > now() AND state = 'pending' FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    PERFORM paidonce.job_call(p_function, p_payload);
    RETURN paidonce.job_finish(p_seq, p_attempt, NULL, 'done', 'returned', NULL, NULL);
END $$;
