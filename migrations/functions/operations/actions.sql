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

-- An order's id as the shop's table spells it, or as it was given if there is no such order.
CREATE OR REPLACE FUNCTION paidonce.order_spelled(p_id text) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce((paidonce.order_read(p_id)).id, p_id)
$$;

-- Likewise for the first of a JSON array of ids that is an order's, if need be in another letter case.
CREATE OR REPLACE FUNCTION paidonce.order_named(p_ids jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce((SELECT found.id
                     FROM jsonb_array_elements_text(p_ids) WITH ORDINALITY typed (id, place),
                          paidonce.letter_cases(typed.id) spelling, paidonce.order_find(spelling) found
                     WHERE found.id IS NOT NULL ORDER BY spelling <> typed.id, place, found.id LIMIT 1), p_ids->>0)
$$;

-- Refuses what a person has just entered if it looks like a slip. Unlike a provider's word it can
-- be typed again, and the ledger forgets nothing. Days are those of the transaction's zone.
CREATE OR REPLACE FUNCTION paidonce.manual_check(p_scope text, p_event_id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    event paidonce.event_log := (SELECT e FROM paidonce.event_log e WHERE event_id = p_event_id AND scope = p_scope);
    payment paidonce.payments := (SELECT p FROM paidonce.payments p WHERE payment_id = event.subject AND scope = p_scope
                                  AND NOT event.facts && '{credit,debit}');
    entry paidonce.ledger_entries := (SELECT l FROM paidonce.ledger_entries l
                                      WHERE event_id = p_event_id AND scope = p_scope);
    v_slip text := coalesce(
        (SELECT '--payment: this ' || detail FROM paidonce.attention_items
         WHERE subject = p_event_id AND scope = p_scope AND reason = 'conflict'),
        CASE WHEN event.decision = 'unknown_order' THEN '--order: there is no such order' END,
        paidonce.manual_money_slip(payment, entry), paidonce.manual_time_slip(event, payment));
BEGIN
    IF v_slip IS NOT NULL THEN
        RAISE 'nothing was recorded: %', v_slip USING ERRCODE = 'PO002';
    END IF;
END $$;

-- What is wrong with a person's entry, after the flag of the field to mend; or NULL. Either row may be all NULL.
CREATE OR REPLACE FUNCTION paidonce.manual_money_slip(payment paidonce.payments, entry paidonce.ledger_entries)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN entry.kind = 'payment' AND payment.fit = 'currency' THEN '--currency: the order is in another currency'
        WHEN entry.kind = 'payment' AND payment.owed > 0 AND payment.amount >= 10 * payment.owed
             THEN format('--amount: the order is for only %s', payment.owed)
        WHEN payment.state <> 'paid'
             THEN format('--payment: no payment %s has been reported as paid through %s', payment.payment_id,
                         payment.source)
        WHEN entry.currency <> payment.currency THEN format('--currency: the payment is in %s', payment.currency)
        WHEN entry.kind = 'refund' AND payment.refunded > payment.amount
             THEN format('--amount: that makes %s refunded of %s', payment.refunded, payment.amount)
        WHEN entry.kind = 'chargeback' AND -entry.amount >= 10 * payment.amount
             THEN format('--amount: the payment is of only %s', payment.amount)
        WHEN entry.kind = 'chargeback_reversed' AND paidonce.payment_charged_back(payment) < 0
             THEN '--amount: that is more than has been charged back' END
$$;

-- Likewise for its time.
CREATE OR REPLACE FUNCTION paidonce.manual_time_slip(event paidonce.event_log, payment paidonce.payments) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT '--at: ' || CASE
        WHEN event.occurred_at > now() + interval '14 hours' THEN 'that time is in the future' -- in every zone
        WHEN event.occurred_at < (SELECT min(received_at) FROM paidonce.event_log) - interval '3 years'
             THEN format('the year %s is more than three years before these books began',
                         to_char(event.occurred_at, 'YYYY'))
        WHEN event.facts <> '{paid}' AND event.occurred_at::date < paid_at::date
             THEN 'that is before its payment, which is of ' || to_char(paid_at, 'YYYY-MM-DD') END
    FROM (SELECT min(occurred_at) FROM paidonce.ledger_entries
          WHERE subject = payment.payment_id AND scope = payment.scope AND kind = 'payment') _ (paid_at)
$$;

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
