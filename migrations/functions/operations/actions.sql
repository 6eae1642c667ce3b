-- What a person does by hand. lib/actions/ calls these.

-- Records who did what by hand, and why. Call it in the transaction that does it. An order's scope is empty.
CREATE OR REPLACE FUNCTION paidonce.action_log(p_actor text, p_reason text, p_command text, p_subject text,
                                               p_detail text, p_scope text DEFAULT NULL)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO paidonce.actions (actor, reason, command, subject, detail, scope)
    VALUES (p_actor, p_reason, p_command, p_subject, p_detail, p_scope)
$$;

-- A person makes one job due now, or with NULL every dead one, with its full number of attempts. Returns the jobs that
-- changed.
CREATE OR REPLACE FUNCTION paidonce.jobs_retry(p_id text) RETURNS TABLE (job_id text, job_subject text)
LANGUAGE plpgsql AS $$
DECLARE
    v_seqs bigint[] := CASE WHEN p_id IS NULL THEN ARRAY(SELECT job_seq FROM paidonce.outbox_runs WHERE state = 'dead')
                            ELSE ARRAY[paidonce.job_seq(p_id)] END;
    v_runs paidonce.outbox_runs[];
BEGIN
    WITH retried AS (
        UPDATE paidonce.outbox_runs r SET state = 'pending', run_at = now(), forgiven = attempts
        WHERE job_seq = ANY (v_seqs) AND leased_until IS NULL
          AND (state = 'dead' OR (state = 'pending' AND p_id IS NOT NULL)) RETURNING r
    )
    SELECT array_agg(r), array_agg((r).job_seq) INTO v_runs, v_seqs FROM retried;
    IF p_id IS NOT NULL AND (paidonce.hold_waive(paidonce.job_seq(p_id)) OR
                             paidonce.job_route_again(paidonce.job_seq(p_id))) THEN
        v_seqs := ARRAY[paidonce.job_seq(p_id)];
    ELSIF p_id IS NOT NULL AND v_runs IS NULL THEN
        RAISE 'that job is %, and only a dead, held or waiting one can be retried', paidonce.job_state(p_id)
            USING ERRCODE = 'PO002';
    END IF;
    PERFORM paidonce.runs_hold_back(v_runs);
    DELETE FROM paidonce.attention_items WHERE subject = ANY (v_seqs::text[]) AND scope = '' AND reason = 'dead_job';
    RETURN QUERY SELECT * FROM paidonce.jobs_named(v_seqs);
END $$;

-- A person ends one job, or those of some topics from before a time, as far as they have not run. Returns the jobs
-- that changed.
CREATE OR REPLACE FUNCTION paidonce.jobs_cancel_by_hand(p_id text, p_topics text, p_before timestamptz)
RETURNS TABLE (job_id text, job_subject text) LANGUAGE plpgsql AS $$
DECLARE
    v_seqs bigint[] := paidonce.jobs_cancel(CASE WHEN p_id IS NOT NULL THEN ARRAY[paidonce.job_seq(p_id)] ELSE ARRAY(
        SELECT job_seq FROM paidonce.outbox_runs r JOIN paidonce.outbox_jobs j ON j.seq = r.job_seq
        WHERE state IN ('pending', 'unhandled', 'dead', 'cancelled') AND paidonce.topic_matches(r.topic, p_topics)
          AND created_at < p_before) END, true);
BEGIN
    IF p_id IS NOT NULL AND v_seqs = '{}' AND paidonce.job_state(p_id) <> 'cancelled' THEN
        RAISE 'that job is %, and only one that has not run can be cancelled', paidonce.job_state(p_id)
            USING ERRCODE = 'PO002';
    END IF;
    PERFORM paidonce.hold_flag(order_id) FROM paidonce.outbox_jobs WHERE seq = ANY (v_seqs) AND topic = 'order.paid';
    RETURN QUERY SELECT * FROM paidonce.jobs_named(v_seqs);
END $$;

-- The job with that id, which must exist.
CREATE OR REPLACE FUNCTION paidonce.job_seq(p_id text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_seq bigint := (SELECT seq FROM paidonce.outbox_jobs WHERE id = p_id);
BEGIN
    IF v_seq IS NULL THEN
        RAISE 'there is no such job; see `paidonce jobs`' USING ERRCODE = 'PO002';
    END IF;
    RETURN v_seq;
END $$;

-- Of a job that a person could not change, and which is therefore pending only if it is running.
CREATE OR REPLACE FUNCTION paidonce.job_state(p_id text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT replace(state, 'pending', 'running') FROM paidonce.outbox WHERE id = p_id
$$;

-- Each job's id, and what an action on it is logged under.
CREATE OR REPLACE FUNCTION paidonce.jobs_named(p_seqs bigint[]) RETURNS TABLE (job_id text, job_subject text)
LANGUAGE sql STABLE AS $$
    SELECT id, coalesce(order_id, subject) FROM paidonce.outbox_jobs WHERE seq = ANY (p_seqs)
$$;

-- A person closes an item. Returns its subject, or NULL if it was closed already.
CREATE OR REPLACE FUNCTION paidonce.attention_resolve(p_id bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    item paidonce.attention_items;
BEGIN
    SELECT * INTO item FROM paidonce.attention_items WHERE id = p_id;
    IF NOT FOUND THEN
        RAISE 'there is no item %, or its cause has gone; see `paidonce attention`', p_id USING ERRCODE = 'PO002';
    END IF;
    IF item.reason = 'unknown_order' THEN -- dealt with otherwise, so it must not pay an order that comes later
        PERFORM paidonce.lock_subject(item.scope, item.payment_id);
        UPDATE paidonce.payments SET is_set_aside = true, waiting_since = NULL
        WHERE payment_id = item.payment_id AND scope = item.scope AND order_id IS NULL AND reference IS NOT NULL;
    END IF;
    UPDATE paidonce.attention_items SET resolved_at = now(), is_alerted = false WHERE id = p_id AND resolved_at IS NULL;
    RETURN CASE WHEN FOUND THEN coalesce(item.payment_id, item.order_id, item.event_id, item.subject) END;
END $$;

-- The scope of the subject that attention_resolve returns.
CREATE OR REPLACE FUNCTION paidonce.attention_scope(p_id bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN payment_id IS NULL AND order_id IS NOT NULL THEN '' ELSE scope END
    FROM paidonce.attention_items WHERE id = p_id
$$;

-- Notes that a form of the console has been confirmed. False if it was before; a second sender waits for the first.
CREATE OR REPLACE FUNCTION paidonce.form_spend(p_token text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM paidonce.spent_forms
    WHERE token IN (SELECT token FROM paidonce.spent_forms WHERE spent_at < now() - interval '7 days'
                    FOR UPDATE SKIP LOCKED);
    INSERT INTO paidonce.spent_forms (token) VALUES (p_token) ON CONFLICT DO NOTHING;
    RETURN FOUND;
END $$;

-- Refuses what a person has just entered if it looks like a slip. Unlike a provider's word it can
-- be typed again, and the ledger forgets nothing.
CREATE OR REPLACE FUNCTION paidonce.manual_check(p_scope text, p_event_id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_slip text;
BEGIN
    SELECT coalesce(
        (SELECT 'this ' || detail FROM paidonce.attention_items
         WHERE subject = p_event_id AND scope = p_scope AND reason = 'conflict'),
        CASE WHEN e.decision = 'unknown_order' THEN 'there is no such order'
             WHEN e.occurred_at > now() + interval '1 day' THEN 'that time is in the future'
             WHEN l.kind = 'payment' AND p.fit = 'currency' THEN 'the order is in another currency'
             WHEN l.kind = 'payment' AND p.owed > 0 AND p.amount >= 10 * p.owed
                  THEN format('the order is for only %s', p.owed)
             WHEN p.state <> 'paid'
                  THEN format('no payment %s has been reported as paid in scope %s', p.payment_id, p_scope)
             WHEN l.kind = 'refund' AND p.refunded > p.amount
                  THEN format('that makes %s refunded of %s', p.refunded, p.amount)
             WHEN l.currency <> p.currency THEN format('the payment is in %s', p.currency) END)
    INTO v_slip
    FROM paidonce.event_log e
    LEFT JOIN paidonce.payments p ON p.payment_id = e.subject AND p.scope = e.scope AND NOT e.facts && '{credit,debit}'
    LEFT JOIN paidonce.ledger_entries l ON l.event_id = e.event_id AND l.scope = e.scope
    WHERE e.event_id = p_event_id AND e.scope = p_scope;
    IF v_slip IS NOT NULL THEN
        RAISE 'nothing was recorded: %', v_slip USING ERRCODE = 'PO002';
    END IF;
END $$;

-- After a body was read again: an event of it that now goes by another id needs nobody any more.
-- It takes on its successor's subject, so that `erase` finds its copy of the body too.
CREATE OR REPLACE FUNCTION paidonce.event_supersede(p_scope text, p_holder text, p_current_ids jsonb) RETURNS void
LANGUAGE sql AS $$
    WITH successor AS (
        SELECT event_id, subject, account FROM paidonce.event_log WHERE event_id = p_current_ids->>0 AND scope = p_scope
    ), superseded AS (
        UPDATE paidonce.event_log e
        SET first_decision = coalesce(e.first_decision, e.decision), decision = 'ignored',
            note = 'read again as ' || s.event_id, subject = s.subject, account = s.account
        FROM successor s, paidonce.attention_items a
        WHERE a.resolved_at IS NULL AND a.reason = 'unreadable' AND a.scope = p_scope
          AND e.event_id = a.event_id AND e.scope = p_scope
          AND coalesce(e.body_with, e.event_id) = p_holder AND NOT p_current_ids ? e.event_id
        RETURNING a.id
    )
    DELETE FROM paidonce.attention_items WHERE id IN (SELECT id FROM superseded)
$$;
