-- What needs a person: opening and closing items.

-- Asks a person about an event, once per reason. Without a reason it does nothing. Events that repeat a cause share
-- the item of the first: reviews whose rule names their cause, and a provider's contradictions in the same words.
CREATE OR REPLACE FUNCTION paidonce.attention_raise(event paidonce.event, p_reason text, p_detail text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_cause text := CASE WHEN p_reason = 'review' THEN event.cause
                         WHEN p_reason = 'conflict' AND event.via <> 'manual' THEN p_detail END;
    v_subject text := event.event_id;
BEGIN
    IF p_reason = 'unknown_type' THEN
        PERFORM paidonce.attention_unknown_type(event.source, event.scope, event.event_type, event.event_id);
        RETURN;
    ELSIF v_cause IS NOT NULL AND NOT EXISTS (
        SELECT FROM paidonce.attention_items
        WHERE subject = event.event_id AND scope = event.scope AND reason = p_reason) THEN
        v_subject := 'cause:' || encode(sha256(convert_to(ARRAY[event.payment_id, v_cause]::text, 'UTF8')), 'hex');
    END IF;
    INSERT INTO paidonce.attention_items AS a (since, reason, scope, subject, source, payment_id, order_id, event_id,
                                               detail)
    SELECT CASE WHEN p_reason = 'lookup' AND paidonce.source_is_in_use(event.source, true) -- the poller goes first
                THEN now() + interval '20 minutes' ELSE now() END,
           p_reason, event.scope, v_subject, event.source, event.payment_id, event.reference, event.event_id, p_detail
    WHERE p_reason IS NOT NULL AND event.is_history IS NOT TRUE
    ON CONFLICT (subject, scope, reason) DO UPDATE
    SET detail = p_detail, order_id = coalesce(a.order_id, event.reference)
    WHERE a.detail <> p_detail OR (a.order_id IS NULL AND event.reference IS NOT NULL);
END $$;

-- Shows a type of event or notice that a provider file does not list. The item stays on record, so that is only once.
CREATE OR REPLACE FUNCTION paidonce.attention_unknown_type(p_source text, p_scope text, p_type text, p_event_id text)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO paidonce.attention_items (reason, scope, subject, source, event_id, detail)
    VALUES ('unknown_type', p_scope, paidonce.type_subject(p_source, p_type), p_source, p_event_id,
            format('the provider sent "%s", for which its file has no rule, so nothing was booked; if it moved money, '
                   'record that. Once this is resolved, more of the same are ignored', p_type))
    ON CONFLICT DO NOTHING
$$;

CREATE OR REPLACE FUNCTION paidonce.type_subject(p_source text, p_type text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT 'type:' || p_source || ':' || p_type
$$;

-- An event that asked for a review has been read otherwise. An item that it shared goes with the last such event.
CREATE OR REPLACE FUNCTION paidonce.attention_reviewed(event paidonce.event) RETURNS void LANGUAGE sql AS $$
    DELETE FROM paidonce.attention_items a USING paidonce.event_log l
    WHERE a.scope = event.scope AND a.resolved_at IS NULL AND a.reason = 'review'
      AND l.event_id = a.event_id AND l.scope = a.scope
      AND (a.event_id = event.event_id OR (a.payment_id = event.payment_id AND 'review' <> ALL (l.facts)))
      AND NOT EXISTS (SELECT FROM paidonce.event_log WHERE subject = event.payment_id AND scope = event.scope
                      AND decision = 'needs_review' AND event_id <> event.event_id)
$$;

-- Of a family of reasons, leaves open for the payment just those that are wanted. NULLs are skipped.
CREATE OR REPLACE FUNCTION paidonce.attention_sync(payment paidonce.payments, p_family text[], p_wanted text[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_wanted text[] := array_remove(p_wanted, NULL);
BEGIN
    -- With IS NULL the planner may walk the index of all open items, which by its statistics is often empty.
    DELETE FROM paidonce.attention_items
    WHERE subject = payment.payment_id AND scope = payment.scope AND num_nulls(resolved_at) = 1
      AND reason = ANY (p_family) AND reason <> ALL (v_wanted);
    IF v_wanted <> '{}' AND NOT payment.is_silent THEN
        INSERT INTO paidonce.attention_items (since, reason, scope, subject, source, payment_id)
        SELECT CASE WHEN payment.recurrence IS NOT NULL AND reason IN ('unknown_order', 'unknown_payment')
                    THEN paidonce.grace_ends()
                    WHEN paidonce.watch_only() THEN now() + paidonce.watch_delay(reason) ELSE now() END,
               reason, payment.scope, payment.payment_id, payment.source, payment.payment_id
        FROM unnest(v_wanted) reason ON CONFLICT DO NOTHING;
    END IF;
    RETURN true;
END $$;

-- When an item is first shown whose cause the next events of a subscription will most likely take away.
CREATE OR REPLACE FUNCTION paidonce.grace_ends() RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN now() + (SELECT least(wait_for, interval '1 hour') FROM paidonce.installation);
END $$;

-- The shop's database would not read or change the payment's order. The poller tries again while this is open.
CREATE OR REPLACE FUNCTION paidonce.attention_refused(payment paidonce.payments, p_refusal text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.attention_items AS a (reason, scope, subject, source, payment_id, detail)
    VALUES ('order_refused', payment.scope, payment.payment_id, payment.source, payment.payment_id, p_refusal)
    ON CONFLICT (subject, scope, reason) DO UPDATE SET detail = p_refusal, resolved_at = NULL, lookup_at = now();
    PERFORM paidonce.attention_sync(payment, '{unknown_order}', '{}');
END $$;

-- A run has been given up. Its job has one item, however many of its runs are dead.
CREATE OR REPLACE FUNCTION paidonce.attention_dead(run paidonce.outbox_runs, p_status text) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO paidonce.attention_items (reason, scope, subject, source, order_id, job_seq, detail)
    SELECT 'dead_job', '', j.seq, j.source, j.order_id, j.seq,
           concat('the ', j.topic, ' job failed ', run.attempts, ' times', ' in handler ' || nullif(run.handler, ''),
                  ', last with: ', p_status)
    FROM paidonce.outbox_jobs j WHERE j.seq = run.job_seq
    ON CONFLICT (subject, scope, reason) DO UPDATE
    SET since = now(), resolved_at = NULL, is_alerted = false, detail = excluded.detail
$$;
