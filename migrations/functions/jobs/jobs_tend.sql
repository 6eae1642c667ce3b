-- Takes back the jobs of pollers that died, and parks or wakes jobs as their topics lose or gain a
-- handler. Returns whether there may be more of that to do.
CREATE OR REPLACE FUNCTION paidonce.jobs_tend(p paidonce.poller) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    c_most CONSTANT integer := 1000;
    v_handled text[] := ARRAY(SELECT jsonb_object_keys(p.leases));
    v_moved bigint[];
    j paidonce.jobs;
BEGIN
    FOR j IN SELECT * FROM paidonce.jobs WHERE leased_until < now() FOR UPDATE SKIP LOCKED LOOP
        PERFORM paidonce.job_finish(j.seq, j.attempts, p.max_attempts, 'lost', 'its poller died or stalled', NULL, NULL);
    END LOOP;

    v_moved := ARRAY(SELECT seq FROM paidonce.jobs WHERE state = 'pending' AND topic = ANY (p.unhandled) AND leased_until IS NULL
                     LIMIT c_most FOR UPDATE SKIP LOCKED) ||
               ARRAY(SELECT seq FROM paidonce.jobs WHERE state = 'unhandled' AND topic = ANY (v_handled)
                     LIMIT c_most FOR UPDATE SKIP LOCKED);
    IF v_moved <> '{}' THEN
        UPDATE paidonce.jobs SET state = CASE state WHEN 'pending' THEN 'unhandled' ELSE 'pending' END WHERE seq = ANY (v_moved);
    END IF;
    RETURN cardinality(v_moved) >= c_most;
END $$;
