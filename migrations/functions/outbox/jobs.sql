-- Jobs: the things to tell the shop. routing.sql gives them to handlers, and runs.sql runs them.

-- Makes every job but ordinary_settle's, unless one of that name exists. `event` says what it is about: source, event,
-- payment and amount.
CREATE OR REPLACE FUNCTION paidonce.job_emit(p_topic text, p_scope text, p_subject text, p_item text, p_order_id text,
                                             event paidonce.event, p_data jsonb DEFAULT NULL, p_body bytea DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_seq bigint;
BEGIN
    IF event.is_history OR (paidonce.watch_only() AND p_topic NOT LIKE 'event.%') OR
       (paidonce.topic_is_optional(p_topic) AND NOT paidonce.topic_is_handled(p_topic)) THEN
        RETURN true;
    END IF;
    INSERT INTO paidonce.outbox_jobs (id, topic, scope, subject, order_id, source, event_id, payment_id, amount,
                                      currency, data, body)
    VALUES (paidonce.job_id((SELECT id FROM paidonce.installation), p_topic, p_scope, p_subject, p_item), p_topic,
            p_scope, p_subject, p_order_id, event.source, event.event_id, event.payment_id, event.amount,
            event.currency, p_data, p_body)
    ON CONFLICT DO NOTHING RETURNING seq INTO v_seq;
    IF FOUND THEN
        INSERT INTO paidonce.outbox_runs (job_seq, topic, order_id) VALUES (v_seq, p_topic, p_order_id);
    END IF;
    RETURN true;
END $$;

-- Jobs of the other topics wait for a handler. These are made only where there is one.
CREATE OR REPLACE FUNCTION paidonce.topic_is_optional(p_topic text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p_topic = ANY ('{order.refunded,payment.failed,payment.refund_failed,payment.charged_back,
                            payment.dispute_won,subscription.paid,subscription.payment_failed,subscription.changed,
                            subscription.ended}')
$$;

-- A job's idempotency key. It names the operation and not the row, so a job that is made again after a restore from
-- backup has the same one.
CREATE OR REPLACE FUNCTION paidonce.job_id(p_installation text, p_topic text, p_scope text, p_subject text, p_item text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'job_' || left(encode(sha256(convert_to(
        ARRAY[p_installation, p_topic, p_scope, p_subject, p_item]::text, 'UTF8')), 'hex'), 32)
$$;

-- The same, in this installation. The two statements that make jobs do without this call, for speed.
CREATE OR REPLACE FUNCTION paidonce.job_id_of(p_topic text, p_scope text, p_subject text, p_item text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT paidonce.job_id(id, p_topic, p_scope, p_subject, p_item) FROM paidonce.installation);
END $$;

-- Ends those runs of the jobs that are neither done nor running, and returns the jobs that had any. What a person
-- cancels stays so; what a refund cancels comes back if the money does.
CREATE OR REPLACE FUNCTION paidonce.jobs_cancel(p_seqs bigint[], p_by_hand boolean) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    v_runs paidonce.outbox_runs[];
    v_cancelled bigint[] := '{}';
BEGIN
    -- A run that is being routed meanwhile is replaced by others, which only the next round sees.
    WHILE EXISTS (SELECT FROM paidonce.outbox_runs
                  WHERE job_seq = ANY (p_seqs) AND ended_at IS NULL AND leased_until IS NULL) LOOP
        WITH cancelled AS (
            UPDATE paidonce.outbox_runs r
            SET state = 'cancelled', ended_at = clock_timestamp(), by_hand = p_by_hand, held_back = false
            WHERE job_seq = ANY (p_seqs) AND ended_at IS NULL AND leased_until IS NULL RETURNING r
        )
        SELECT array_agg(r), v_cancelled || array_agg((r).job_seq) INTO v_runs, v_cancelled FROM cancelled;
        PERFORM paidonce.runs_wake_next(v_runs);
    END LOOP;
    WITH taken_over AS (
        UPDATE paidonce.outbox_runs SET by_hand = true
        WHERE p_by_hand AND job_seq = ANY (p_seqs) AND state = 'cancelled' AND NOT by_hand RETURNING job_seq
    )
    SELECT v_cancelled || array_agg(job_seq) INTO v_cancelled FROM taken_over;
    RETURN v_cancelled;
END $$;

-- Whether the shop may have acted on a job: a run is done or running, or a person took it over. So is a purged one.
CREATE OR REPLACE FUNCTION paidonce.job_has_begun(p_seq bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN p_seq IS NULL OR EXISTS (SELECT FROM paidonce.outbox_runs
                                    WHERE job_seq = p_seq AND (state = 'done' OR leased_until IS NOT NULL OR by_hand));
END $$;

-- Locks the runs of a job that no handler has been given, and returns true; else false. A run that is being routed is
-- replaced by others, which only a second look sees.
CREATE OR REPLACE FUNCTION paidonce.job_lock_unless_begun(p_seq bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_locked bigint;
BEGIN
    FOR v_look IN 1..2 LOOP
        PERFORM FROM paidonce.outbox_runs WHERE job_seq = p_seq AND attempts = 0 AND ended_at IS NULL FOR UPDATE;
        GET DIAGNOSTICS v_locked = ROW_COUNT;
    END LOOP;
    RETURN v_locked = (SELECT count(*) FROM paidonce.outbox_runs WHERE job_seq = p_seq);
END $$;

-- A job is in the first of these states that any of its runs is in.
CREATE OR REPLACE FUNCTION paidonce.state_rank(p_state text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT array_position('{dead,pending,unhandled,cancelled,done}', p_state)
$$;
