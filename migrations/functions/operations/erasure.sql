-- `paidonce erase`: forgetting an order, a payment, a subscription or an account on request. Keys and the ledger stay,
-- so a replay is still a duplicate.

-- What its events are stored under. An order has those of a subscription that it began too.
CREATE OR REPLACE FUNCTION paidonce.erasure_subjects(p_kind text, p_id text) RETURNS TABLE (scope text, subject text)
LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.subjects_of(p_kind, p_id)
    UNION
    SELECT scope, paidonce.subscription_subjects(scope, subscription_id) FROM paidonce.subscription_states
    WHERE p_kind = 'order' AND reference = p_id
$$;

-- The provider's ids that lead to it. Those that are `lasting` stand for nothing else later on, as a customer's may.
CREATE OR REPLACE FUNCTION paidonce.erasure_ids(p_kind text, p_id text)
RETURNS TABLE (scope text, id text, is_lasting boolean) LANGUAGE sql STABLE AS $$
    SELECT scope, payment_id, true FROM paidonce.erasure_subjects(p_kind, p_id) subjects
    JOIN paidonce.payments USING (scope) WHERE payment_id = subjects.subject
    UNION
    SELECT scope, subject, true FROM paidonce.subjects_of(p_kind, p_id) WHERE subject = 'shop order:' || p_id
    UNION
    SELECT scope, id, is_lasting
    FROM paidonce.subscription_states subscription, LATERAL (
        VALUES (subscription_id, true), (CASE p_kind WHEN 'subscription' THEN customer_id END, false)
        UNION ALL
        SELECT invoice_id, true FROM paidonce.invoices
        WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope) _ (id, is_lasting)
    WHERE id IS NOT NULL AND CASE p_kind WHEN 'order' THEN reference = p_id
                                         WHEN 'subscription' THEN p_id IN (subscription_id, customer_id, reference) END
$$;

-- The events that no rule has tied to anything, and whose body or forwarded copy holds the text of one of those ids, or
-- of p_id. Only the provider's rules can tell whether it stands there as an id.
CREATE OR REPLACE FUNCTION paidonce.erasure_candidates(p_kind text, p_id text)
RETURNS TABLE (scope text, source text, event_id text, body bytea, ids jsonb) LANGUAGE sql STABLE AS $$
    WITH wanted AS (SELECT scope, array_agg(id) AS ids FROM paidonce.erasure_ids(p_kind, p_id) GROUP BY scope)
    SELECT event.scope, event.source, event.event_id, kept.body, to_jsonb(coalesce(ids, '{}'))
    FROM paidonce.event_log event LEFT JOIN wanted USING (scope),
         LATERAL (SELECT coalesce(event.body,
             (SELECT body FROM paidonce.event_log WHERE event_id = event.body_with AND scope = event.scope),
             (SELECT body FROM paidonce.outbox_jobs
              WHERE event.forwarded AND subject = event.event_id AND scope = event.scope AND scope <> ''
                AND body IS NOT NULL LIMIT 1)) OFFSET 0) kept (body)
    WHERE (event.subject IS NULL OR decision IN ('ignored', 'unreadable', 'wrong_mode', 'needs_review'))
      AND EXISTS (SELECT FROM unnest(ids || p_id) id, regexp_split_to_table(id, '[^A-Za-z0-9_.-]+') plain
                  GROUP BY id HAVING bool_and(position(convert_to(plain, 'UTF8') IN kept.body) > 0))
$$;

-- Drops what may be personal, and counts it. p_events are the candidates that do name it, as [scope, event id].
CREATE OR REPLACE FUNCTION paidonce.erase(p_kind text, p_id text, p_events jsonb, OUT bodies bigint,
                                          OUT messages bigint, OUT outputs bigint)
LANGUAGE plpgsql AS $$
BEGIN
    IF p_events = '[]' AND NOT EXISTS (SELECT FROM paidonce.erasure_subjects(p_kind, p_id)) AND
       NOT EXISTS (SELECT FROM paidonce.attention_items WHERE p_kind = 'order' AND order_id = p_id) THEN
        RAISE 'nothing is stored about % %', p_kind, p_id USING ERRCODE = 'PO002';
    END IF;
    PERFORM paidonce.erasure_record(p_kind, p_id);
    SELECT * INTO bodies, outputs FROM paidonce.erase_events(p_kind, p_id, p_events);

    UPDATE paidonce.inbox SET sender = NULL, recipient = NULL, text = NULL, erased = true
    WHERE p_kind = 'account' AND account = p_id AND NOT erased;
    GET DIAGNOSTICS messages = ROW_COUNT;
END $$;

-- So that later events keep no body either. has_facts sends them the general way, which asks.
CREATE OR REPLACE FUNCTION paidonce.erasure_record(p_kind text, p_id text) RETURNS void LANGUAGE sql AS $$
    SELECT paidonce.lock_subject(scope, id) FROM paidonce.erasure_ids(p_kind, p_id) ORDER BY scope, id;
    INSERT INTO paidonce.erasures SELECT id, scope FROM paidonce.erasure_ids(p_kind, p_id) WHERE is_lasting
    ON CONFLICT DO NOTHING;
    UPDATE paidonce.payments SET has_facts = true
    WHERE (scope, payment_id) IN (SELECT scope, id FROM paidonce.erasure_ids(p_kind, p_id));
$$;

-- Drops the bodies of its events, their forwarded copies, and the output of its jobs. A batch's body goes as a whole.
CREATE OR REPLACE FUNCTION paidonce.erase_events(p_kind text, p_id text, p_events jsonb, OUT bodies bigint,
                                                 OUT outputs bigint) LANGUAGE sql AS $$
    WITH subjects AS (
        SELECT * FROM paidonce.erasure_subjects(p_kind, p_id)
    ), concerned AS (
        SELECT event_id, body_with, scope FROM paidonce.event_log
        WHERE (scope, subject) IN (TABLE subjects) OR (p_kind = 'account' AND account = p_id)
           OR (scope, event_id) IN (SELECT value->>0, value->>1 FROM jsonb_array_elements(p_events) UNION ALL
                                    SELECT scope, event_id FROM paidonce.attention_items
                                    WHERE p_kind = 'order' AND order_id = p_id)
    ), jobs AS (
        SELECT seq FROM paidonce.outbox_jobs
        WHERE (scope, subject) IN (TABLE subjects UNION ALL SELECT scope, event_id FROM concerned)
           OR CASE p_kind WHEN 'order' THEN order_id = p_id
                          WHEN 'payment' THEN payment_id = p_id
                          WHEN 'account' THEN subject = p_id AND topic = 'account.low' END
    ), copies AS (
        UPDATE paidonce.outbox_jobs SET body = NULL WHERE body IS NOT NULL AND seq IN (TABLE jobs)
    ), outputs AS (
        UPDATE paidonce.outbox_attempts SET output = NULL WHERE output IS NOT NULL AND job_seq IN (TABLE jobs)
        RETURNING 1
    ), bodies AS (
        UPDATE paidonce.event_log SET body = NULL
        WHERE body IS NOT NULL AND (event_id, scope) IN (SELECT coalesce(body_with, event_id), scope FROM concerned)
        RETURNING 1
    )
    SELECT (SELECT count(*) FROM bodies), (SELECT count(*) FROM outputs)
$$;

-- Whether a new event is about something that was erased. One that a person must still look at keeps its body.
CREATE OR REPLACE FUNCTION paidonce.event_is_erased(event paidonce.event) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM paidonce.erasures
        WHERE scope = event.scope AND event.verdict IS DISTINCT FROM 'unreadable' AND event.facts <> '{review}'
          AND id = ANY (event.names ||
                        ARRAY[event.payment_id, (event.billing).subscription_id, (event.billing).invoice_id]));
END $$;
