-- Runs: one handler's attempts at one job. These are the poller's functions.
--
-- p_retries_until is the time by which a run that has failed before must have been due to be taken again.

-- Takes back the runs of pollers that died, routes new ones, and counts for each handler those that could start now,
-- up to its `limit`. A row without a handler says that there is more to route.
CREATE OR REPLACE FUNCTION paidonce.runs_survey(p_limits jsonb, p_max_attempts integer, p_retries_until timestamptz)
RETURNS TABLE (handler text, ready integer) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    PERFORM paidonce.run_finish(r.job_seq, r.handler, r.attempts, p_max_attempts, 'lost', 'its poller died or stalled')
    FROM (SELECT * FROM paidonce.outbox_runs WHERE leased_until < now() FOR UPDATE SKIP LOCKED) r;
    IF paidonce.runs_route() THEN
        RETURN NEXT;
    END IF;
    RETURN QUERY SELECT key, cardinality(paidonce.runs_pick(key, p_retries_until, value::integer))
    FROM jsonb_each_text(p_limits);
END $$;

-- Locks and returns up to p_limit runs of a handler that may start now, the longest due first.
CREATE OR REPLACE FUNCTION paidonce.runs_pick(p_handler text, p_retries_until timestamptz, p_limit integer)
RETURNS paidonce.outbox_runs[] LANGUAGE plpgsql
-- The queue's statistics are always stale, and any plan but a walk along runs_due reads the backlog.
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    v_runs paidonce.outbox_runs[] := ARRAY(
        SELECT r FROM paidonce.outbox_runs r
        WHERE handler = p_handler AND handler <> '' AND state = 'pending' AND NOT held_back AND run_at <= now()
          AND leased_until IS NULL AND (attempts = forgiven OR run_at <= p_retries_until)
          AND routing + 0 = (SELECT routing FROM paidonce.installation)
          AND NOT EXISTS (SELECT FROM paidonce.run_blockers(r.order_id, r.handler, r.job_seq) OFFSET 0)
        ORDER BY run_at LIMIT p_limit FOR UPDATE SKIP LOCKED);
BEGIN
    -- An old run may come back to life while a newer one of its order is being picked. So each order is locked, and
    -- only then looked at again.
    v_runs := ARRAY(SELECT r FROM unnest(v_runs) r
                    WHERE pg_try_advisory_xact_lock(hashtextextended(r.handler || ' ' || r.order_id, 1)) IS NOT FALSE);
    RETURN ARRAY(SELECT r FROM unnest(v_runs) r
                 WHERE NOT EXISTS (SELECT FROM paidonce.run_blockers(r.order_id, r.handler, r.job_seq) OFFSET 0));
END $$;

-- The runs of the same order and handler that a run waits for: an earlier one that is still to be done, or any that is
-- running. Dead and unhandled ones hold up nothing.
CREATE OR REPLACE FUNCTION paidonce.run_blockers(p_order_id text, p_handler text, p_seq bigint) RETURNS SETOF bigint
LANGUAGE sql STABLE AS $$
    SELECT job_seq FROM paidonce.outbox_runs
    WHERE order_id = p_order_id AND handler = p_handler AND handler <> '' AND state = 'pending' AND job_seq < p_seq
    UNION ALL
    SELECT job_seq FROM paidonce.outbox_runs
    WHERE order_id = p_order_id AND leased_until IS NOT NULL AND handler IN (p_handler, '')
$$;

-- Leases one run of a handler, if any is due. The attempt is committed before the handler starts, so it counts even
-- if it kills the poller.
CREATE OR REPLACE FUNCTION paidonce.run_claim(p_handler text, p_lease_s integer, p_retries_until timestamptz)
RETURNS TABLE (seq bigint, attempt integer, id text, topic text, payload jsonb, body bytea)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    run paidonce.outbox_runs := (paidonce.runs_pick(p_handler, p_retries_until, 1))[1];
BEGIN
    IF run.job_seq IS NULL THEN -- so that a new job need not wait for the next survey
        PERFORM paidonce.runs_route();
        run := (paidonce.runs_pick(p_handler, p_retries_until, 1))[1];
    END IF;
    IF run.job_seq IS NOT NULL THEN
        attempt := paidonce.run_lease(run, p_lease_s);
        RETURN QUERY SELECT j.seq, attempt, j.id, j.topic COLLATE "default", paidonce.job_payload(j, attempt), j.body
        FROM paidonce.outbox_jobs j WHERE j.seq = run.job_seq;
    END IF;
END $$;

-- Begins an attempt at a locked run, and returns its number.
CREATE OR REPLACE FUNCTION paidonce.run_lease(run paidonce.outbox_runs, p_lease_s integer) RETURNS integer
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    UPDATE paidonce.outbox_runs
    SET attempts = attempts + 1, leased_until = clock_timestamp() + make_interval(secs => p_lease_s)
    WHERE job_seq = run.job_seq AND handler = run.handler;
    INSERT INTO paidonce.outbox_attempts (job_seq, handler, attempt, started_at)
    VALUES (run.job_seq, run.handler, run.attempts + 1, clock_timestamp());
    RETURN run.attempts + 1;
END $$;

-- Ends an attempt as done, failed or lost, and returns the run's new state. Returns NULL, and changes nothing, if the
-- attempt no longer holds the lease. The output is UTF-8.
CREATE OR REPLACE FUNCTION paidonce.run_finish(p_seq bigint, p_handler text, p_attempt integer, p_max_attempts integer,
                                               p_outcome text, p_status text, p_retry_after_s bigint DEFAULT 0,
                                               p_output bytea DEFAULT '') RETURNS text
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    run paidonce.outbox_runs;
BEGIN
    SELECT * INTO run FROM paidonce.outbox_runs
    WHERE job_seq = p_seq AND handler = p_handler AND attempts = p_attempt AND leased_until IS NOT NULL FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    ELSIF p_outcome = 'done' THEN
        run.state := 'done';
    ELSE
        run := paidonce.run_failed(run, p_max_attempts, p_outcome = 'lost', p_retry_after_s);
    END IF;
    UPDATE paidonce.outbox_runs
    SET leased_until = NULL, state = run.state, run_at = run.run_at,
        ended_at = CASE WHEN run.state IN ('done', 'cancelled') THEN clock_timestamp() END
    WHERE job_seq = p_seq AND handler = p_handler;
    UPDATE paidonce.outbox_attempts
    SET finished_at = clock_timestamp(), outcome = p_outcome, status = p_status,
        output = paidonce.text_of_utf8(nullif(p_output, ''))
    WHERE job_seq = p_seq AND handler = p_handler AND attempt = p_attempt;

    IF run.state <> 'pending' THEN
        PERFORM paidonce.runs_wake_next(ARRAY[run]);
    END IF;
    IF run.state = 'dead' THEN
        PERFORM paidonce.attention_dead(run, p_status);
    ELSIF run.state = 'cancelled' THEN
        PERFORM paidonce.hold_flag(run.order_id);
    END IF;
    RETURN run.state;
END $$;

-- A run whose attempt has failed, with its next state and time. The wait is 5 s, doubling up to 6 h, give or take a
-- fifth.
CREATE OR REPLACE FUNCTION paidonce.run_failed(run paidonce.outbox_runs, p_max_attempts integer, p_lost boolean,
                                               p_retry_after_s bigint) RETURNS paidonce.outbox_runs
LANGUAGE plpgsql AS $$
DECLARE
    v_failures integer := run.attempts - run.forgiven;
    v_wait interval := least(interval '5 s' * 2 ^ least(v_failures - 1, 20), interval '6 h') * (0.8 + 0.4 * random());
BEGIN
    -- A lost one comes soon, but not together with the other runs of its poller, one of which may have killed it.
    run.run_at := CASE WHEN p_lost THEN run.leased_until + least(v_wait, interval '2 minutes') * random()
                     ELSE now() + greatest(v_wait, make_interval(secs => least(p_retry_after_s, 86400))) END;
    -- A refund or a chargeback cannot stop a fulfilment while it runs, so that is made up for here.
    IF run.topic = 'order.paid' AND paidonce.fulfilment_must_stop(run.order_id) THEN
        run.state := 'cancelled';
    ELSIF v_failures >= p_max_attempts THEN
        run.state := 'dead';
    END IF;
    RETURN run;
END $$;

-- Text that the database's encoding cannot hold is kept with its bytes escaped.
CREATE OR REPLACE FUNCTION paidonce.text_of_utf8(p_bytes bytea) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN convert_from(p_bytes, 'UTF8');
EXCEPTION WHEN untranslatable_character THEN
    RETURN encode(p_bytes, 'escape');
END $$;

-- Calls a `sql` handler. Its name is an identifier that the configuration has checked.
CREATE OR REPLACE FUNCTION paidonce.job_call(p_function text, p_payload jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || p_function || '($1)' USING p_payload;
    RETURN true;
END $$;

-- What a `sql` handler is given.
CREATE OR REPLACE FUNCTION paidonce.job_argument(job paidonce.outbox_jobs, p_attempt integer) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN job.body IS NULL THEN paidonce.job_payload(job, p_attempt)
                ELSE jsonb_set(paidonce.job_payload(job, p_attempt), '{body}', regexp_replace(
                    convert_from(job.body, 'UTF8'), -- less NUL and lone surrogates, which jsonb cannot hold
                    '(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\u(?:0000|d[89a-f]..)', '\1', 'gi')::jsonb) END
$$;

-- Runs a leased run's `sql` handler and finishes the run, in the caller's one transaction. Returns as run_finish does.
CREATE OR REPLACE FUNCTION paidonce.run_call(p_seq bigint, p_handler text, p_attempt integer, p_function text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    job paidonce.outbox_jobs := paidonce.run_hold(p_seq, p_handler, p_attempt);
BEGIN
    IF job.seq IS NULL THEN
        RETURN NULL;
    END IF;
    PERFORM paidonce.job_call(p_function, paidonce.job_argument(job, p_attempt));
    RETURN paidonce.run_finish(p_seq, p_handler, p_attempt, NULL, 'done', 'returned');
END $$;

-- Locks a run and returns its job, unless the attempt has lost the lease. It stands apart so that its settings do not
-- reach the shop's function.
CREATE OR REPLACE FUNCTION paidonce.run_hold(p_seq bigint, p_handler text, p_attempt integer)
RETURNS paidonce.outbox_jobs LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN (SELECT j FROM paidonce.outbox_runs r, paidonce.outbox_jobs j
            WHERE job_seq = p_seq AND handler = p_handler AND attempts = p_attempt AND leased_until > now()
              AND j.seq = p_seq FOR UPDATE OF r);
END $$;

-- Runs several runs of a `sql` handler in the caller's one transaction, which needs no leases. The caller sets a short
-- statement_timeout: a run that meets it is undone, and left to be run alone.
CREATE OR REPLACE FUNCTION paidonce.runs_call_batch(p_handler text, p_function text, p_limit integer,
                                                    p_max_attempts integer, p_retries_until timestamptz,
                                                    OUT done integer, OUT failed integer) LANGUAGE plpgsql AS $$
DECLARE
    v_runs paidonce.outbox_runs[] := paidonce.runs_pick(p_handler, p_retries_until, p_limit);
    v_jobs paidonce.outbox_jobs[] := paidonce.jobs_of_runs(v_runs);
    v_done paidonce.outbox_runs[] := '{}';
    v_called boolean;
    run paidonce.outbox_runs;
BEGIN
    failed := 0;
    FOR i IN 1..cardinality(v_runs) LOOP
        run := v_runs[i];
        BEGIN
            v_called := paidonce.job_call(p_function, paidonce.job_argument(v_jobs[i], run.attempts + 1));
            v_done := v_done || run;
        EXCEPTION
            WHEN query_canceled THEN
                EXIT;
            WHEN OTHERS OR assert_failure THEN
                PERFORM paidonce.run_finish(
                    run.job_seq, p_handler, paidonce.run_lease(run, 0), p_max_attempts, 'failed', 'SQL error',
                    p_output => convert_to(format('PostgreSQL: %s (%s)', left(SQLERRM, 500), SQLSTATE), 'UTF8'));
                failed := failed + 1;
        END;
    END LOOP;
    done := paidonce.runs_mark_done(v_done);
END $$;

-- The jobs of these runs, in the same order.
CREATE OR REPLACE FUNCTION paidonce.jobs_of_runs(p_runs paidonce.outbox_runs[]) RETURNS paidonce.outbox_jobs[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(SELECT (SELECT j FROM paidonce.outbox_jobs j WHERE seq = r.job_seq) FROM unnest(p_runs) r);
END $$;

-- Records a successful attempt at each of the locked runs of a batch, and counts them.
CREATE OR REPLACE FUNCTION paidonce.runs_mark_done(p_runs paidonce.outbox_runs[]) RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    WITH finished AS (
        UPDATE paidonce.outbox_runs r SET state = 'done', attempts = r.attempts + 1, ended_at = clock_timestamp()
        FROM unnest(p_runs) mine WHERE r.job_seq = mine.job_seq AND r.handler = mine.handler RETURNING r.*
    )
    INSERT INTO paidonce.outbox_attempts (job_seq, handler, attempt, started_at, finished_at, outcome, status)
    SELECT job_seq, handler, attempts, now(), ended_at, 'done', 'returned' FROM finished;
    PERFORM paidonce.runs_wake_next(p_runs);
    RETURN cardinality(p_runs);
END $$;
