-- Runs several jobs of a `sql` handler in the caller's one transaction, which needs no leases. The
-- caller sets a short statement_timeout: a job that meets it is undone and left to be run alone.
CREATE OR REPLACE FUNCTION paidonce.jobs_run_batch(p_poller jsonb, p_topic text, p_function text, p_limit integer,
                                                   OUT done integer, OUT failed integer) LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.poller := jsonb_populate_record(NULL::paidonce.poller, p_poller);
    v_installation text := (SELECT id FROM paidonce.installation);
    v_done bigint[] := '{}';
    v_called boolean;
    j paidonce.jobs;
BEGIN
    failed := 0;
    FOR j IN SELECT * FROM paidonce.job_pick(p, p_topic, p_limit) LOOP
        j.attempts := j.attempts + 1;
        BEGIN
            v_called := paidonce.job_call(p_function, paidonce.job_payload(v_installation, j));
            v_done := v_done || j.seq;
        EXCEPTION
            WHEN query_canceled THEN
                EXIT;
            WHEN OTHERS THEN
                j := paidonce.job_lease(p, j);
                PERFORM paidonce.job_finish(j.seq, j.attempts, p.max_attempts, 'failed', 'SQL error',
                                            format('PostgreSQL: %s (%s)', left(SQLERRM, 500), SQLSTATE), NULL);
                failed := failed + 1;
        END;
    END LOOP;
    done := paidonce.jobs_mark_done(v_done);
END $$;
