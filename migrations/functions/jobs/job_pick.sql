-- Locks and returns up to p_limit jobs of a topic that may start now, the longest due first.
CREATE OR REPLACE FUNCTION paidonce.job_pick(p paidonce.poller, p_topic text, p_limit integer) RETURNS SETOF paidonce.jobs
LANGUAGE plpgsql
-- The queue's statistics are always stale, and any plan but a walk along jobs_due reads the backlog.
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    v_jobs paidonce.jobs[];
    v_cancelled bigint[];
BEGIN
    v_jobs := ARRAY(
        SELECT j FROM paidonce.jobs j
        WHERE state = 'pending' AND topic = p_topic AND run_at <= now() AND leased_until IS NULL
          AND (attempts = forgiven OR run_at <= p.retries_until)
          AND NOT EXISTS (SELECT FROM paidonce.job_blockers(j.order_id, j.seq, p.leases) OFFSET 0)
        ORDER BY run_at LIMIT p_limit FOR UPDATE SKIP LOCKED);
    IF v_jobs = '{}' THEN
        RETURN;
    END IF;
    v_cancelled := paidonce.jobs_cancel_refunded(v_jobs);

    -- An old job may come back to life while a newer one of its order is being picked. So each order
    -- is locked, and only then looked at again.
    v_jobs := ARRAY(SELECT j FROM unnest(v_jobs) j
                    WHERE pg_try_advisory_xact_lock(hashtextextended(j.order_id, 1)) IS NOT FALSE);
    RETURN QUERY SELECT * FROM unnest(v_jobs) j
    WHERE j.seq <> ALL (v_cancelled) AND NOT EXISTS (SELECT FROM paidonce.job_blockers(j.order_id, j.seq, p.leases) OFFSET 0);
END $$;
