-- What became of an order, subscription, payment, event, job, message or account: for `show` and the console.
--
-- The parts are in PL/pgSQL so that each is planned once. Inlined, they take longer to plan than a page may take.

-- All that happened to it, in no order. An account's timeline is that of one account_page.
CREATE OR REPLACE FUNCTION paidonce.timeline(p_kind text, p_id text, p_before timestamptz)
RETURNS SETOF paidonce.happening LANGUAGE sql STABLE SET jit = off AS $$
    SELECT h.* FROM (SELECT * FROM paidonce.subjects_of(nullif(p_kind, 'account'), p_id)
                     UNION
                     SELECT scope, subject FROM paidonce.account_page(p_id, p_before) WHERE p_kind = 'account') s,
                    paidonce.timeline_of_subject(s.scope, s.subject) h
    UNION
    SELECT h.* FROM paidonce.event_log e, paidonce.timeline_of_event(e.scope, e.event_id) h
    WHERE p_kind = 'event' AND e.event_id = p_id
    UNION
    SELECT h.* FROM paidonce.attention_items a, paidonce.timeline_of_event(a.scope, a.event_id) h
    WHERE p_kind = 'order' AND a.order_id = p_id
    UNION
    SELECT h.* FROM paidonce.outbox_jobs j, paidonce.timeline_of_job(j.seq) h
    WHERE p_kind = 'account' AND j.subject = p_id AND j.scope <> '' AND j.topic = 'account.low'
      AND j.created_at < p_before AND j.created_at >= (SELECT min(at) FROM paidonce.account_page(p_id, p_before))
    UNION
    SELECT h.* FROM paidonce.outbox_jobs j, paidonce.timeline_of_job(j.seq) h WHERE p_kind = 'job' AND j.id = p_id
    UNION
    SELECT * FROM paidonce.timeline_of_items('', p_id) WHERE p_kind = 'order' AND what = 'disagreement'
    UNION
    SELECT * FROM paidonce.timeline_of_payout(p_id) WHERE p_kind = 'payout'
    UNION
    SELECT * FROM paidonce.timeline_of_actions(CASE p_kind WHEN 'order' THEN '' END, p_id)
    WHERE p_kind IN ('order', 'account', 'subscription')
$$;

-- All that happened to one payment, message, credit or debit, its order's fulfilment included.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_subject(p_scope text, p_subject text) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    v_order_id text := (SELECT order_id FROM paidonce.payments WHERE payment_id = p_subject AND scope = p_scope);
BEGIN
    RETURN QUERY SELECT h.* FROM paidonce.event_log e, paidonce.timeline_of_event(e.scope, e.event_id) h
    WHERE e.subject = p_subject AND e.scope = p_scope;

    RETURN QUERY SELECT booked_at, 2, 'ledger', kind,
        concat('entry ', id, ' for ', subject, ' of order ' || v_order_id, ' of account ' || account,
               CASE amount_basis WHEN 'order' THEN ', at the order''s total'
                                 WHEN 'unknown' THEN ', of an unknown amount' END) COLLATE "default",
        amount, currency, event_id COLLATE "default"
    FROM paidonce.ledger_entries WHERE subject = p_subject AND scope = p_scope;

    RETURN QUERY SELECT created_at, 3, 'message', status,
                        concat(message_id, ' of account ' || account) COLLATE "default", NULL::numeric, NULL, NULL
    FROM paidonce.inbox WHERE message_id = p_subject AND scope = p_scope;

    RETURN QUERY SELECT h.* FROM paidonce.outbox_jobs j, paidonce.timeline_of_job(j.seq) h
    WHERE (j.subject = p_subject AND j.scope = p_scope AND j.scope <> '') OR (j.order_id = v_order_id AND j.scope = '');

    RETURN QUERY SELECT * FROM paidonce.timeline_of_fees(p_scope, p_subject);
    RETURN QUERY SELECT * FROM paidonce.timeline_of_items(p_scope, p_subject);
    RETURN QUERY SELECT * FROM paidonce.timeline_of_actions(p_scope, p_subject);
END $$;

-- An event's first delivery and its latest hundred repeats, and what people did about it.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_event(p_scope text, p_event_id text) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT received_at, 1, 'delivery', decision,
           concat(event_type, ' from ', source, ' by ' || nullif(via, 'webhook'), ': ',
                  paidonce.decision_meaning(decision),
                  ' (' || note || ')', '; at first ' || first_decision), NULL::numeric, NULL, event_id
    FROM paidonce.event_log WHERE event_id = p_event_id AND scope = p_scope
    UNION ALL
    (SELECT received_at, 1, 'delivery', decision,
            concat(event_type, ' from ', source, ' by ' || nullif(via, 'webhook'), ': ',
                   paidonce.decision_meaning(decision)), NULL, NULL, event_id
     FROM paidonce.redeliveries WHERE event_id = p_event_id AND scope = p_scope ORDER BY received_at DESC LIMIT 100)
    UNION ALL
    SELECT h.* FROM paidonce.outbox_jobs j, paidonce.timeline_of_job(j.seq) h
    WHERE j.subject = p_event_id AND j.scope = p_scope AND j.scope <> '' AND j.topic LIKE 'event.%'
    UNION ALL
    SELECT * FROM paidonce.timeline_of_items(p_scope, p_event_id)
    UNION ALL
    SELECT * FROM paidonce.timeline_of_actions(p_scope, p_event_id);
END $$;

-- A job and its attempts.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_job(p_seq bigint) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT created_at, 4, 'job', CASE WHEN paidonce.job_is_held(seq) THEN 'held' ELSE state END,
           concat(topic, ' as ', id), NULL::numeric, NULL, NULL
    FROM paidonce.outbox WHERE seq = p_seq
    UNION ALL
    SELECT started_at, 5, 'attempt', coalesce(outcome, 'running'),
           concat(j.topic, ', attempt ', attempt, ' by ' || nullif(handler, ''), ': ' || status,
                  ': ' || right(output, 300)), NULL, NULL, NULL
    FROM paidonce.outbox_jobs j, paidonce.outbox_attempts WHERE j.seq = p_seq AND job_seq = p_seq
    UNION ALL
    SELECT * FROM paidonce.timeline_of_items('', p_seq::text)
    UNION ALL
    SELECT h.* FROM paidonce.outbox_jobs j, paidonce.timeline_of_actions(NULL, coalesce(j.order_id, j.subject)) h
    WHERE j.seq = p_seq AND h.detail LIKE '%(' || j.id || ')';
END $$;

-- What is asked of a person about a payment, an event or a job. An item that several events share is named for its
-- cause, and shown with the first of them.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_items(p_scope text, p_subject text) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    v_id bigint;
BEGIN
    FOR v_id IN SELECT id FROM paidonce.attention_items
                WHERE scope = p_scope AND (subject = p_subject OR (subject LIKE 'cause:%' AND event_id = p_subject))
    LOOP
        RETURN QUERY SELECT since, 6, 'attention', reason COLLATE "default",
                            (cause || '. To resolve: ' || remedy) COLLATE "default", NULL::numeric, NULL, NULL
        FROM paidonce.attention WHERE id = v_id;
    END LOOP;
END $$;

-- What people did about a payment or an event of a scope; with '' about an order; with NULL about anything of that id.
-- Where an action's scope was not recorded, its command tells whether its subject can be an order.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_actions(p_scope text, p_subject text) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT done_at, 0, 'action', command, concat('by ', actor, ': ', reason, ' (' || detail || ')'),
           NULL::numeric, NULL, NULL
    FROM paidonce.actions
    WHERE subject = p_subject
      AND CASE WHEN scope IS NOT NULL THEN scope = p_scope
               WHEN command IN ('retry', 'cancel', 'erase') THEN p_scope = ''
               WHEN command <> 'resolve' THEN p_scope <> '' END IS NOT FALSE;
END $$;

-- The subscriptions, payments, messages, credits and debits that something of this kind and id is about.
-- Only the branch for p_kind is run.
CREATE OR REPLACE FUNCTION paidonce.subjects_of(p_kind text, p_id text) RETURNS TABLE (scope text, subject text)
LANGUAGE sql STABLE AS $$
    SELECT scope, payment_id FROM paidonce.payments WHERE p_kind = 'order' AND order_id = p_id
    UNION ALL
    SELECT scope, payment_id FROM paidonce.payments WHERE p_kind = 'order' AND order_id IS NULL AND reference = p_id
    UNION ALL
    SELECT DISTINCT scope, subject FROM paidonce.event_log WHERE p_kind = 'order' AND subject = 'shop order:' || p_id
    UNION ALL
    SELECT scope, paidonce.subscription_subjects(scope, subscription_id) FROM paidonce.subscriptions_named(p_id)
    WHERE p_kind = 'subscription'
    UNION ALL
    SELECT scope, subject FROM paidonce.event_log WHERE p_kind IN ('payment', 'message') AND subject = p_id
    UNION ALL
    SELECT scope, subject FROM paidonce.event_log WHERE p_kind = 'event' AND event_id = p_id AND subject IS NOT NULL
    UNION ALL
    SELECT scope, payment_id FROM paidonce.payments WHERE p_kind = 'account' AND account = p_id
    UNION ALL
    SELECT scope, message_id FROM paidonce.inbox WHERE p_kind = 'account' AND account = p_id
    UNION ALL
    SELECT scope, subject FROM paidonce.ledger_entries WHERE p_kind = 'account' AND account = p_id
$$;

-- An account can have millions of subjects. These are its 50 latest from before p_before.
CREATE OR REPLACE FUNCTION paidonce.account_page(p_account text, p_before timestamptz)
RETURNS TABLE (scope text, subject text, at timestamptz) LANGUAGE sql STABLE AS $$
    (SELECT scope, subject, booked_at FROM paidonce.ledger_entries WHERE account = p_account AND booked_at < p_before
     ORDER BY booked_at DESC LIMIT 50)
    UNION
    (SELECT scope, message_id, created_at FROM paidonce.inbox WHERE account = p_account AND created_at < p_before
     ORDER BY created_at DESC LIMIT 50)
    UNION
    (SELECT p.scope, p.payment_id, e.received_at
     FROM paidonce.payments p JOIN paidonce.event_log e ON e.event_id = p.paid_event AND e.scope = p.scope
     WHERE p.account = p_account AND e.received_at < p_before)
    ORDER BY 3 DESC LIMIT 50
$$;

-- A decision in words.
CREATE OR REPLACE FUNCTION paidonce.decision_meaning(p_decision text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE p_decision
        WHEN 'applied' THEN 'new, and acted on'
        WHEN 'duplicate' THEN 'seen before, so nothing changed'
        WHEN 'no_change' THEN 'told nothing new'
        WHEN 'unknown_order' THEN 'paid, but its order was not found'
        WHEN 'amount_mismatch' THEN 'too little, or another currency; the order was left alone'
        WHEN 'already_paid' THEN 'the order had been paid before'
        WHEN 'not_payable' THEN 'the order may not be paid from its state'
        WHEN 'order_refused' THEN 'the shop''s database would not change the order at that time'
        WHEN 'wrong_mode' THEN 'of the other mode; nothing was booked'
        WHEN 'ignored' THEN 'no rule acts on it'
        WHEN 'unreadable' THEN 'signed, but not what its rule expects'
        WHEN 'needs_review' THEN 'a rule asks for a person' END
$$;
