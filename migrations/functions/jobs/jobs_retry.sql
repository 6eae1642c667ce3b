-- A person makes one job due now, or with NULL every dead one, with its full number of attempts.
-- Returns the jobs that changed.
CREATE OR REPLACE FUNCTION paidonce.jobs_retry(p_id text) RETURNS TABLE (id text, subject text) LANGUAGE plpgsql AS $$
DECLARE
    v_installation text := (SELECT i.id FROM paidonce.installation i);
    v_seqs bigint[] := ARRAY(
        SELECT seq FROM paidonce.jobs j
        WHERE CASE WHEN p_id IS NULL THEN state = 'dead' ELSE paidonce.job_id(v_installation, j) = p_id END
          AND (state = 'dead' OR state = 'pending') AND leased_until IS NULL
        ORDER BY seq FOR UPDATE);
    v_state text;
BEGIN
    IF p_id IS NOT NULL AND v_seqs = '{}' THEN
        SELECT CASE state WHEN 'pending' THEN 'running' ELSE state END INTO v_state FROM paidonce.outbox o WHERE o.id = p_id;
        RAISE '%', coalesce('that job is ' || v_state || ', and only a dead or waiting one can be retried',
                            'there is no such job; see `paidonce jobs`') USING ERRCODE = 'PO002';
    END IF;
    DELETE FROM paidonce.attention_items a WHERE a.subject = ANY (v_seqs::text[]) AND a.scope = '' AND a.reason = 'dead_job';
    RETURN QUERY UPDATE paidonce.jobs j SET state = 'pending', run_at = now(), forgiven = attempts WHERE seq = ANY (v_seqs)
    RETURNING paidonce.job_id(v_installation, j), coalesce(j.order_id, j.subject)::text COLLATE "default";
END $$;
