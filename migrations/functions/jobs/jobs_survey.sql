-- Tends the queue, and counts the jobs that could start now, up to p_limit for each topic.
-- It counts one more if there is more to tend.
CREATE OR REPLACE FUNCTION paidonce.jobs_survey(p_poller jsonb, p_limit integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.poller := jsonb_populate_record(NULL::paidonce.poller, p_poller);
    v_more boolean := paidonce.jobs_tend(p);
BEGIN
    RETURN v_more::integer + (SELECT count(*) FROM jsonb_object_keys(p.leases) AS topics (name), paidonce.job_pick(p, name, p_limit));
END $$;
