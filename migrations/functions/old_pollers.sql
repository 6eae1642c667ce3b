-- For a poller of release 1.0 that is still running after `migrate`. It finishes the job that it has, takes no other,
-- and goes on with the spool, reconciliation and alerts. Nothing else uses what is here.

CREATE OR REPLACE FUNCTION paidonce.jobs_survey(p_poller jsonb, p_limit integer) RETURNS bigint LANGUAGE sql AS $$
    SELECT 0::bigint
$$;

CREATE OR REPLACE FUNCTION paidonce.job_claim(p_poller jsonb) RETURNS SETOF bigint LANGUAGE sql AS $$
    SELECT 0::bigint WHERE false
$$;

CREATE OR REPLACE FUNCTION paidonce.job_run(p_seq bigint, p_attempt integer, p_function text, p_payload jsonb)
RETURNS text LANGUAGE sql AS $$
    SELECT paidonce.run_call(p_seq, '', p_attempt, p_function)
$$;

CREATE OR REPLACE FUNCTION paidonce.job_finish(p_seq bigint, p_attempt integer, p_max_attempts integer, p_outcome text,
                                               p_status text, p_output text, p_retry_after_s bigint)
RETURNS text LANGUAGE sql AS $$
    SELECT paidonce.run_finish(p_seq, '', p_attempt, p_max_attempts, p_outcome, p_status, p_retry_after_s,
                               convert_to(p_output, 'UTF8'))
$$;

CREATE OR REPLACE FUNCTION paidonce.payment_can_match(p_reference text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (paidonce.order_find(p_reference)).id IS NOT NULL
$$;

-- It counts jobs here for its alerts, and looks here for the orders that are settled.
CREATE OR REPLACE VIEW paidonce.jobs AS
SELECT job_seq AS seq, run_at AS created_at, run_at, state, topic, NULL::text COLLATE "C" AS subject
FROM paidonce.outbox_runs
UNION ALL
SELECT NULL, NULL, NULL, NULL, 'order.paid', order_id FROM paidonce.settlements;
