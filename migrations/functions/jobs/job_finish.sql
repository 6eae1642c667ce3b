-- Ends an attempt as done, failed or lost, and returns the job's new state. Returns NULL, and changes
-- nothing, if the attempt no longer holds the lease.
CREATE OR REPLACE FUNCTION paidonce.job_finish(p_seq bigint, p_attempt integer, p_max_attempts integer, p_outcome text,
                                               p_status text, p_output text, p_retry_after_s bigint)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    j paidonce.jobs;
BEGIN
    UPDATE paidonce.jobs
    SET leased_until = NULL,
        state = CASE WHEN p_outcome = 'done' THEN 'done'
                     WHEN state = 'pending' AND attempts - forgiven >= p_max_attempts THEN 'dead' ELSE state END,
        run_at = CASE p_outcome
            WHEN 'done' THEN run_at
            -- Soon, but not together with the other jobs of its poller, one of which may have killed it.
            WHEN 'lost' THEN leased_until + least(paidonce.job_backoff(attempts - forgiven), interval '2 minutes') * random()
            ELSE now() + greatest(paidonce.job_backoff(attempts - forgiven), make_interval(secs => least(coalesce(p_retry_after_s, 0), 86400))) END
    WHERE seq = p_seq AND attempts = p_attempt AND leased_until IS NOT NULL
    RETURNING * INTO j;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE paidonce.job_attempts
    SET finished_at = clock_timestamp(), outcome = p_outcome, status = p_status, output = nullif(p_output, '')
    WHERE job_seq = p_seq AND attempt = p_attempt;

    IF j.state <> 'done' AND paidonce.jobs_cancel_refunded(ARRAY[j]) <> '{}' THEN
        RETURN 'cancelled';
    ELSIF j.state = 'dead' THEN
        INSERT INTO paidonce.attention_items (reason, scope, subject, source, order_id, job_seq, detail)
        VALUES ('dead_job', '', j.seq, j.source, j.order_id, j.seq,
                format('the %s job failed %s times, last with: %s', j.topic, j.attempts, p_status))
        ON CONFLICT (subject, scope, reason) DO UPDATE SET since = now(), resolved_at = NULL, detail = excluded.detail;
    END IF;
    RETURN j.state;
END $$;
