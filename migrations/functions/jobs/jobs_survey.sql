-- Tends the queue, and counts the jobs that could start now, up to p_limit for each topic.
-- NULL means: ask again at once.
CREATE OR REPLACE FUNCTION paidonce.jobs_survey(p_poller jsonb, p_limit integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.poller := jsonb_populate_record(NULL::paidonce.poller, p_poller);
BEGIN
    IF paidonce.jobs_tend(p) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT count(*) FROM jsonb_object_keys(p.leases) AS topics (name), paidonce.job_pick(p, name, p_limit));
END $$;
