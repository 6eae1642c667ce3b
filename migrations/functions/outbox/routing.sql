-- Which handler gets which job, and in what sequence.

-- Routes a batch of runs: those from before the handlers last changed, and then new ones. One poller does so at a
-- time, which keeps them in sequence. Returns whether there may be more.
CREATE OR REPLACE FUNCTION paidonce.runs_route() RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    c_most CONSTANT integer := 1000;
    v_routing integer := (SELECT routing FROM paidonce.installation);
    v_stale paidonce.outbox_runs[];
    v_runs paidonce.outbox_runs[];
    v_routed paidonce.outbox_runs[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended('paidonce.runs_route', 2)) THEN
        RETURN true;
    END IF;
    v_stale := paidonce.runs_routed_between(1, v_routing - 1, c_most);
    v_runs := v_stale || paidonce.runs_routed_between(0, 0, c_most - cardinality(v_stale));
    IF v_runs = '{}' THEN
        RETURN false;
    END IF;

    v_routed := ARRAY(SELECT r FROM paidonce.runs_routed(v_runs, v_routing) r);
    DELETE FROM paidonce.outbox_runs r USING unnest(v_runs) mine
    WHERE r.job_seq = mine.job_seq AND r.handler = mine.handler;
    INSERT INTO paidonce.outbox_runs SELECT * FROM unnest(v_routed) ON CONFLICT DO NOTHING;
    PERFORM paidonce.runs_wake_next(v_stale), paidonce.runs_hold_back(v_routed);
    RETURN cardinality(v_runs) = c_most;
END $$;

-- Locks and returns runs that are waiting, and were last routed for those versions of the handlers.
CREATE OR REPLACE FUNCTION paidonce.runs_routed_between(p_first integer, p_last integer, p_limit integer)
RETURNS paidonce.outbox_runs[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT r FROM paidonce.outbox_runs r
                 WHERE routing >= 0 AND routing BETWEEN p_first AND p_last AND state IN ('pending', 'unhandled')
                   AND leased_until IS NULL
                 ORDER BY routing, job_seq LIMIT p_limit FOR UPDATE SKIP LOCKED);
END $$;

-- What takes the place of these runs. A new one goes to every handler of its topic. One whose handler is gone goes to
-- the handlers that lack the job, unless another has done that job. One that goes to nobody is unhandled.
CREATE OR REPLACE FUNCTION paidonce.runs_routed(p_runs paidonce.outbox_runs[], p_routing integer)
RETURNS SETOF paidonce.outbox_runs LANGUAGE sql STABLE AS $$
    WITH routes AS MATERIALIZED (
        SELECT topic, ARRAY(SELECT paidonce.topic_handlers(topic)) AS handlers
        FROM (SELECT DISTINCT topic FROM unnest(p_runs)) topics
    )
    SELECT r.job_seq, r.run_at, NULL::timestamptz, NULL::timestamptz, p_routing,
           coalesce(heir.attempts, r.attempts), coalesce(heir.attempts, r.forgiven), false, false,
           coalesce(taker, r.handler), CASE WHEN taker IS NULL THEN 'unhandled' ELSE 'pending' END, r.topic, r.order_id
    FROM unnest(p_runs) r JOIN routes USING (topic)
    LEFT JOIN LATERAL unnest(CASE
        WHEN r.handler = '' THEN handlers
        WHEN r.handler = ANY (handlers) THEN ARRAY[r.handler]
        ELSE ARRAY(SELECT name FROM unnest(handlers) name WHERE NOT EXISTS (
            SELECT FROM paidonce.outbox_runs other
            WHERE other.job_seq = r.job_seq AND (other.handler = name OR other.state = 'done'))) END) taker ON true,
    -- An heir starts afresh, and numbers its attempts on from the job's last.
    LATERAL (SELECT CASE WHEN r.handler NOT IN ('', taker) THEN
                        (SELECT coalesce(max(attempt), 0) FROM paidonce.outbox_attempts a WHERE a.job_seq = r.job_seq)
                    END) heir (attempts)
$$;

-- Gives a job whose handler is gone to the topic's handlers that lack it. Returns whether it was such a job.
CREATE OR REPLACE FUNCTION paidonce.job_route_again(p_seq bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    WITH stranded AS (
        DELETE FROM paidonce.outbox_runs
        WHERE job_seq = p_seq AND state = 'unhandled' AND handler <> '' AND paidonce.topic_is_handled(topic) RETURNING *
    )
    INSERT INTO paidonce.outbox_runs (job_seq, topic, order_id, attempts, forgiven)
    SELECT job_seq, topic, order_id, attempts, attempts FROM stranded ORDER BY attempts DESC LIMIT 1;
    RETURN FOUND;
END $$;

-- The handlers that name a topic.
CREATE OR REPLACE FUNCTION paidonce.topic_handlers(p_topic text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT DISTINCT h.name
    FROM paidonce.installation i, jsonb_each(i.handlers) h (name, patterns), jsonb_array_elements_text(patterns) pattern
    WHERE paidonce.topic_matches(p_topic, pattern)
$$;

-- In a pattern, * stands for any text.
CREATE OR REPLACE FUNCTION paidonce.topic_matches(p_topic text, p_pattern text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT p_topic LIKE replace(regexp_replace(p_pattern, '([!%_])', '!\1', 'g'), '*', '%') ESCAPE '!'
$$;

-- A handler runs one order's jobs in sequence, which runs_pick sees to. So that it need not step over a long queue each
-- time, a run that has an earlier one before it is held back, out of the index of due runs.
--
-- That is done only under a lock on the run just before. Whoever ends that one therefore finds this one, and wakes it.
CREATE OR REPLACE FUNCTION paidonce.runs_hold_back(p_runs paidonce.outbox_runs[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    v_behind paidonce.outbox_runs[] := ARRAY(
        SELECT r
        FROM unnest(p_runs) r, LATERAL (
            SELECT job_seq FROM paidonce.outbox_runs
            WHERE order_id = r.order_id AND handler = r.handler AND handler <> '' AND state = 'pending'
              AND job_seq < r.job_seq ORDER BY job_seq DESC LIMIT 1) earlier, LATERAL (
            SELECT FROM paidonce.outbox_runs
            WHERE job_seq = earlier.job_seq AND handler = r.handler AND order_id = r.order_id AND state = 'pending'
            FOR SHARE SKIP LOCKED) locked
        WHERE r.state = 'pending');
BEGIN
    UPDATE paidonce.outbox_runs r SET held_back = true
    FROM unnest(v_behind) behind WHERE r.job_seq = behind.job_seq AND r.handler = behind.handler;
END $$;

-- These locked runs are leaving their sequences: wakes the one after each.
CREATE OR REPLACE FUNCTION paidonce.runs_wake_next(p_runs paidonce.outbox_runs[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    WITH woken AS MATERIALIZED (
        SELECT later.job_seq, r.handler
        FROM unnest(p_runs) r, LATERAL (
            SELECT job_seq, held_back FROM paidonce.outbox_runs
            WHERE order_id = r.order_id AND handler = r.handler AND handler <> '' AND state = 'pending'
              AND job_seq > r.job_seq ORDER BY job_seq LIMIT 1) later
        WHERE later.held_back
    )
    UPDATE paidonce.outbox_runs r SET held_back = false
    FROM woken WHERE r.job_seq = woken.job_seq AND r.handler = woken.handler;
END $$;

CREATE OR REPLACE FUNCTION paidonce.topic_is_handled(p_topic text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM paidonce.topic_handlers(p_topic));
END $$;
