-- The jobs of the same order that a job waits for: an earlier one that is still to be done, or any
-- that is running. Dead and unhandled ones hold up nothing.
CREATE OR REPLACE FUNCTION paidonce.job_blockers(p_order_id text, p_seq bigint, p_leases jsonb) RETURNS SETOF bigint
LANGUAGE sql STABLE AS $$
    SELECT seq FROM paidonce.jobs
    WHERE order_id = p_order_id AND seq <> p_seq
      -- IS TRUE keeps the planner from looking for them in jobs_due, among the whole backlog.
      AND (state = 'pending' AND (leased_until IS NOT NULL OR (seq < p_seq AND p_leases ? topic))) IS TRUE
$$;
