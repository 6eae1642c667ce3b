-- Leases one job, if any is due. The attempt is committed before its handler starts, so it counts
-- even if it kills the poller. Topics take turns by chance, so that no backlog starves the others.
CREATE OR REPLACE FUNCTION paidonce.job_claim(p_poller jsonb)
RETURNS TABLE (seq bigint, attempt integer, id text, topic text, payload jsonb) LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.poller := jsonb_populate_record(NULL::paidonce.poller, p_poller);
    j paidonce.jobs;
BEGIN
    FOR topic IN SELECT * FROM jsonb_object_keys(p.leases) ORDER BY random() LOOP
        SELECT * INTO j FROM paidonce.job_pick(p, topic, 1);
        CONTINUE WHEN NOT FOUND;
        j := paidonce.job_lease(p, j);
        payload := paidonce.job_payload((SELECT i.id FROM paidonce.installation i), j);
        RETURN QUERY SELECT j.seq, j.attempts, payload->>'id', topic, payload;
        RETURN;
    END LOOP;
END $$;
