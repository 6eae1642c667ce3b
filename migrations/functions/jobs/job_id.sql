-- A job's idempotency key. It names the operation and not the row, so a job that is made again
-- after a restore from backup has the same one.
CREATE OR REPLACE FUNCTION paidonce.job_id(p_installation text, j paidonce.jobs) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'job_' || left(encode(sha256(convert_to(
        ARRAY[p_installation, j.topic, j.scope, j.subject, j.item]::text, 'UTF8')), 'hex'), 32)
$$;
