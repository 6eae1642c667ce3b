-- Records a successful attempt at each of the locked jobs of a batch, and counts them.
CREATE OR REPLACE FUNCTION paidonce.jobs_mark_done(p_seqs bigint[]) RETURNS integer
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    WITH finished AS (
        UPDATE paidonce.jobs SET state = 'done', attempts = attempts + 1 WHERE seq = ANY (p_seqs) RETURNING seq, attempts
    )
    INSERT INTO paidonce.job_attempts (job_seq, attempt, started_at, finished_at, outcome, status)
    SELECT seq, attempts, now(), clock_timestamp(), 'done', 'returned' FROM finished;
    RETURN cardinality(p_seqs);
END $$;
