-- What the shop is told of a payment: its failure, its disputes and its refunds.
--
-- The shop hears of each change in what is refunded. So its payment.refunded jobs, less its payment.refund_failed jobs,
-- come to what stays refunded, in whichever order the events arrive.

-- Makes the jobs that follow from a payment's news and its new ledger entries.
CREATE OR REPLACE FUNCTION paidonce.payment_make_jobs(
    payment paidonce.payments, stored paidonce.payments, event paidonce.event, totals paidonce.totals,
    p_news paidonce.payment_facts[], p_entries paidonce.movement[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    fact paidonce.payment_facts;
    v_failed_id text;
    v_done boolean;
BEGIN
    IF stored.has_facts THEN -- apart, since PL/pgSQL sets up the whole of a condition
        IF paidonce.payment_order(payment) IS DISTINCT FROM paidonce.payment_order(stored) THEN
            PERFORM paidonce.jobs_follow_payment(payment);
        END IF;
    END IF;
    IF NOT payment.has_facts OR payment.is_foreign OR payment.is_silent THEN
        RETURN true;
    ELSIF payment.state = 'failed' AND stored.state IS DISTINCT FROM 'failed' THEN
        v_done := paidonce.payment_emit(payment, event, 'payment.failed', '', NULL);
    END IF;
    FOREACH fact IN ARRAY p_news LOOP
        IF fact.kind = 'refund_failed' THEN
            v_failed_id := fact.item_id;
        ELSIF fact.kind IN ('dispute', 'chargeback', 'chargeback_reversed') THEN
            event.amount := coalesce(event.amount, fact.amount);
            v_done := paidonce.payment_emit(
                payment, event, CASE fact.kind WHEN 'dispute' THEN 'payment.disputed'
                                               WHEN 'chargeback' THEN 'payment.charged_back'
                                               ELSE 'payment.dispute_won' END,
                fact.item_id, jsonb_strip_nulls(jsonb_build_object('dispute_id', fact.item_id, 'reason', event.reason,
                                                                   'deadline', event.deadline)));
        END IF;
    END LOOP;
    RETURN NOT totals.kinds && '{refund,refund_total,refund_failed}' AND p_entries = '{}' OR
           paidonce.refunds_make_jobs(payment, event, totals, p_entries, v_failed_id);
END $$;

-- A job takes its id from its entry's operation, and so from the refund's own id where that has one. Entries that only
-- move money to another month cancel out. p_failed_id is the refund that the event has just reported as failed.
CREATE OR REPLACE FUNCTION paidonce.refunds_make_jobs(payment paidonce.payments, event paidonce.event,
                                                      totals paidonce.totals, p_entries paidonce.movement[],
                                                      p_failed_id text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    entry paidonce.movement;
    about paidonce.event := event;
    v_untold numeric;
    v_refunded numeric := totals.refunded;
    v_done boolean;
BEGIN
    about.source := coalesce(event.source, payment.source);
    about.payment_id := payment.payment_id;
    FOREACH entry IN ARRAY p_entries LOOP
        CONTINUE WHEN entry.line <> 'refund';
        IF v_untold IS NULL OR entry.currency <> about.currency THEN -- those of one currency stand together
            about.currency := entry.currency;
            v_untold := paidonce.movements_sum(p_entries, 'refund', entry.currency);
            v_refunded := CASE WHEN entry.currency = totals.currency THEN totals.refunded
                               ELSE -paidonce.movements_sum(totals.movements, 'refund', entry.currency) END;
        END IF;
        about.event_id := entry.event_id;
        IF v_untold > 0 THEN
            about.amount := v_untold;
            v_untold := 0;
            PERFORM paidonce.refund_take_back(payment, about, totals, p_failed_id, entry.operation, v_refunded);
        ELSIF v_untold < 0 AND entry.amount < 0 THEN
            about.amount := -greatest(v_untold, entry.amount);
            v_untold := v_untold + about.amount;
            IF 'refund_total' = ANY (totals.kinds) THEN
                entry := paidonce.refund_rename_if_told(payment, entry);
            END IF;
            v_done := paidonce.payment_emit(
                payment, about, 'payment.refunded', entry.operation,
                jsonb_build_object('refund_id', CASE WHEN about.amount = -entry.amount THEN entry.refund_id END,
                                   'refunded', v_refunded::text));
        END IF;
    END LOOP;

    IF 'refund' = ANY (event.facts) AND (v_done IS NULL OR 'refund_total' = ANY (totals.kinds)) THEN
        PERFORM paidonce.refund_job_name(payment, event);
    ELSIF v_untold IS NULL AND p_failed_id IS NOT NULL THEN -- of a refund that the shop was never told of
        about.amount := 0 * coalesce(event.amount, 0);
        PERFORM paidonce.refund_take_back(payment, about, totals, p_failed_id, NULL, v_refunded);
    END IF;
    RETURN true;
END $$;

-- A refund may have been taken for the money of a running total, and have its job by now. If it turns out to be money
-- of its own, what the shop has yet to hear of is the total's. So the entry comes back under another name.
CREATE OR REPLACE FUNCTION paidonce.refund_rename_if_told(payment paidonce.payments, entry paidonce.movement)
RETURNS paidonce.movement LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_id text COLLATE "default" := paidonce.refund_job_id(payment, paidonce.ledger_first_operation(entry.operation));
BEGIN
    IF EXISTS (SELECT FROM paidonce.outbox_jobs WHERE id = v_id) THEN
        entry.operation := entry.operation || ' again';
        entry.refund_id := NULL;
    END IF;
    RETURN entry;
END $$;

CREATE OR REPLACE FUNCTION paidonce.refund_job_id(payment paidonce.payments, p_item text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT paidonce.job_id_of('payment.refunded', payment.scope, payment.payment_id, p_item)
$$;

-- Less is refunded than the shop was to be told, by about.amount. A refund that failed did happen first, so a shop that
-- listens for failures hears of both. Otherwise jobs that have not begun are cancelled or lessened, though not below
-- the refund that they name, and a job takes back only the rest.
CREATE OR REPLACE FUNCTION paidonce.refund_take_back(payment paidonce.payments, about paidonce.event,
                                                     totals paidonce.totals, p_failed_id text, p_operation text,
                                                     p_refunded numeric) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    job paidonce.outbox_jobs;
    v_part numeric;
BEGIN
    IF p_failed_id IS NULL OR NOT paidonce.topic_is_handled('payment.refund_failed') THEN
        FOR job IN SELECT * FROM paidonce.refund_jobs_not_begun(payment, about.currency)
                   ORDER BY data->>'refund_id' IS NULL, amount <> about.amount, seq
        LOOP
            v_part := least(about.amount, job.amount - (
                SELECT least(job.amount, coalesce(-sum(amount), 0)) FROM unnest(totals.movements)
                WHERE refund_id = job.data->>'refund_id' AND refund_id IS DISTINCT FROM p_failed_id));
            about.amount := about.amount - v_part;
            IF v_part = job.amount THEN
                PERFORM paidonce.jobs_cancel(ARRAY[job.seq], false);
            ELSE
                UPDATE paidonce.outbox_jobs SET amount = amount - v_part, data = data ||
                    jsonb_build_object('refunded', least((data->>'refunded')::numeric, p_refunded)::text)
                WHERE seq = job.seq;
            END IF;
        END LOOP;
    END IF;
    PERFORM paidonce.payment_emit(payment, about, 'payment.refund_failed', coalesce(p_failed_id, p_operation),
                                  jsonb_build_object('refund_id', paidonce.refund_own_id(payment, p_failed_id),
                                                     'refunded', p_refunded::text))
    WHERE about.amount > 0 OR p_failed_id IS NOT NULL;
END $$;

-- The id by which the shop knows a refund; NULL for one that only an export without ids, or a total, has reported.
CREATE OR REPLACE FUNCTION paidonce.refund_own_id(payment paidonce.payments, p_item_id text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT reported_id FROM paidonce.payment_facts
    WHERE payment_id = payment.payment_id AND scope = payment.scope AND item_id = p_item_id AND is_own_id
      AND (kind = 'refund' OR (kind = 'refund_failed' AND origin <> 'person'))
    ORDER BY place LIMIT 1
$$;

-- A running total has outrun the event of its refund. A job that still waits for the refund's id, and that no handler
-- has seen, becomes the one that this event would have made.
CREATE OR REPLACE FUNCTION paidonce.refund_job_name(payment paidonce.payments, event paidonce.event) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_id text COLLATE "default" := paidonce.refund_job_id(payment, 'refund ' || event.item_id);
BEGIN
    UPDATE paidonce.outbox_jobs
    SET id = v_id, event_id = event.event_id, data = data || jsonb_build_object('refund_id', event.item_id)
    WHERE seq = (SELECT min(seq) FROM paidonce.refund_jobs_not_begun(payment, event.currency)
                 WHERE data->'refund_id' = 'null' AND amount = event.amount)
      AND NOT EXISTS (SELECT FROM paidonce.outbox_jobs WHERE id = v_id)
      AND (SELECT count(*) FROM paidonce.payment_facts WHERE payment_id = payment.payment_id AND scope = payment.scope
           AND kind = 'refund' AND reported_id = event.item_id AND is_own_id) = 1;
END $$;

-- Locks and returns a payment's payment.refunded jobs that no handler has been given.
CREATE OR REPLACE FUNCTION paidonce.refund_jobs_not_begun(payment paidonce.payments, p_currency text)
RETURNS SETOF paidonce.outbox_jobs LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM (SELECT * FROM paidonce.outbox_jobs
                   WHERE subject = payment.payment_id AND scope = payment.scope AND scope <> ''
                     AND topic = 'payment.refunded' AND currency = p_currency ORDER BY seq OFFSET 0) job
    WHERE paidonce.job_lock_unless_begun(seq);
END $$;

-- Makes a job about a payment, for the event's amount or else the payment's.
CREATE OR REPLACE FUNCTION paidonce.payment_emit(payment paidonce.payments, about paidonce.event, p_topic text,
                                                 p_item text, p_data jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF about.amount IS NULL OR about.currency IS NULL THEN
        about.amount := coalesce(about.amount, payment.amount);
        about.currency := coalesce(about.currency, payment.currency);
    END IF;
    RETURN paidonce.job_emit(p_topic, payment.scope, payment.payment_id, p_item, paidonce.payment_order(payment), about,
                             p_data);
END $$;

-- A payment's order has become known, or is another now: its jobs join that order's sequence.
CREATE OR REPLACE FUNCTION paidonce.jobs_follow_payment(payment paidonce.payments) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_order_id text := paidonce.payment_order(payment);
    v_seqs bigint[];
    v_runs paidonce.outbox_runs[];
BEGIN
    WITH moved AS (
        UPDATE paidonce.outbox_jobs SET order_id = v_order_id
        WHERE subject = payment.payment_id AND scope = payment.scope AND scope <> '' AND topic LIKE 'payment.%'
        RETURNING seq
    )
    SELECT array_agg(seq) INTO v_seqs FROM moved;
    -- A run that is locked is running, and its handler may be waiting for this very order.
    v_runs := ARRAY(SELECT run FROM paidonce.outbox_runs run WHERE job_seq = ANY (v_seqs) FOR UPDATE SKIP LOCKED);
    UPDATE paidonce.outbox_runs run SET order_id = v_order_id, held_back = false
    WHERE job_seq = ANY (v_seqs)
      AND (SELECT true FROM unnest(v_runs) mine WHERE mine.job_seq = run.job_seq AND mine.handler = run.handler);
    PERFORM paidonce.runs_wake_next(v_runs);
END $$;
