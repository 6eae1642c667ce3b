-- `paidonce reprocess --recheck`: what today's rules make of events that earlier rules have booked.

-- Brings one payment into line with p_events, which are stored events as they read today. Those that were applied
-- replace what they said then; the others are applied now. Returns a row if that changed anything, or cannot be done.
-- To only look, roll back.
CREATE OR REPLACE FUNCTION paidonce.payment_recheck(p_scope text, p_payment_id text, p_events jsonb,
                                                    p_with_applied boolean)
RETURNS TABLE (was text, becomes text, obstacle text) LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(p_scope, p_payment_id);
    v_events paidonce.event[] := ARRAY(SELECT e FROM jsonb_populate_recordset(NULL::paidonce.event, p_events) e);
    v_applied paidonce.event[] := ARRAY(
        SELECT e FROM unnest(v_events) e WHERE e.event_id IN (
            SELECT l.event_id FROM paidonce.events_applied(p_scope, p_payment_id) l));
    v_by_hand boolean := paidonce.payment_was_made_good(p_scope, p_payment_id);
BEGIN
    was := paidonce.payment_in_words(p_scope, p_payment_id);
    IF p_with_applied THEN
        obstacle := paidonce.recheck_obstacle(p_scope, p_payment_id, v_applied);
        IF obstacle IS NOT NULL THEN
            RETURN NEXT;
            RETURN;
        END IF;
        PERFORM paidonce.payment_rebuild(p, v_applied)
        FROM paidonce.payments p WHERE payment_id = p_payment_id AND scope = p_scope AND v_applied <> '{}';
        PERFORM paidonce.billing_recheck(e) FROM unnest(v_applied) e WHERE (e.billing).facts IS NOT NULL;
    END IF;
    PERFORM paidonce.receive(e, NULL) FROM jsonb_array_elements(p_events) e
    WHERE e->>'payment_id' = p_payment_id AND NOT e ? 'verdict';
    becomes := paidonce.payment_in_words(p_scope, p_payment_id);
    IF becomes <> was AND v_by_hand AND p_with_applied THEN
        RAISE SQLSTATE 'PO000';
    ELSIF becomes <> was THEN
        RETURN NEXT;
    END IF;
EXCEPTION WHEN SQLSTATE 'PO000' THEN
    obstacle := format('a person has dealt with it or its order; by today''s rules it would be: %s', becomes);
    becomes := NULL;
    RETURN NEXT;
END $$;

-- Applies what an event says of a subscription, where its money was booked before the source had subscriptions.
CREATE OR REPLACE FUNCTION paidonce.billing_recheck(e paidonce.event) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    e.facts := '{}';
    RETURN paidonce.billing_apply(e, (SELECT p FROM paidonce.payments p
                                      WHERE payment_id = e.payment_id AND scope = e.scope));
END $$;

-- Whether a person may have made up for a wrong booking already, so that correcting it would pay or ship twice.
CREATE OR REPLACE FUNCTION paidonce.payment_was_made_good(p_scope text, p_payment_id text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT paidonce.payment_is_resolved(p) OR EXISTS (
        SELECT FROM paidonce.payments other
        JOIN paidonce.event_log e ON e.event_id = other.paid_event AND e.scope = other.scope
        WHERE other.order_id = p.order_id AND e.via = 'manual'
          AND paidonce.payment_key(other) <> paidonce.payment_key(p))
    FROM paidonce.payments p WHERE payment_id = p_payment_id AND scope = p_scope
$$;

-- The events that a payment is made of, as far as a provider's rules read them.
CREATE OR REPLACE FUNCTION paidonce.events_applied(p_scope text, p_payment_id text) RETURNS SETOF paidonce.event_log
LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.event_log
    WHERE subject = p_payment_id AND scope = p_scope AND via NOT IN ('manual', 'file', 'adjustment')
      AND decision NOT IN ('ignored', 'unreadable', 'wrong_mode', 'needs_review')
      AND NOT facts && '{credit,debit,credit_reversed,debit_reversed,message}'
$$;

-- Why a payment cannot be worked out again from these events; NULL if it can.
CREATE OR REPLACE FUNCTION paidonce.recheck_obstacle(p_scope text, p_payment_id text, p_events paidonce.event[])
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('event %s %s', l.event_id, CASE
        WHEN e.event_id IS NULL THEN 'has lost its body, or goes by another id today'
        WHEN e.verdict <> 'ignored' THEN concat('is ', e.verdict, ' today: ', e.note)
        ELSE 'names another payment today' END)
    FROM paidonce.events_applied(p_scope, p_payment_id) l LEFT JOIN unnest(p_events) e ON e.event_id = l.event_id
    WHERE e.event_id IS NULL OR e.verdict <> 'ignored' OR e.payment_id <> p_payment_id OR
          (e.payment_id IS NULL AND (e.billing).facts IS NOT NULL) -- which may be all that there is of its money
    ORDER BY l.received_at LIMIT 1
$$;

-- Works a locked payment's money out again, books the difference, and has its order follow.
CREATE OR REPLACE FUNCTION paidonce.payment_rebuild(p_before paidonce.payments, p_events paidonce.event[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.payments := paidonce.payment_replay(p_before, p_events);
    v_stands boolean := EXISTS (SELECT FROM paidonce.settlements
                                WHERE order_id = p.order_id AND paidonce.payment_key(p) = ANY (paid_by));
    e paidonce.event;
BEGIN
    IF p.order_id IS NOT NULL AND p.fit <> 'accepted' THEN
        p.fit := paidonce.payment_fit(p, CASE WHEN p_before.fit = 'currency' THEN '' ELSE p_before.currency END);
    END IF;
    -- The shop has acted on it by now. Whether to take that back is for a person to say.
    IF v_stands AND p.fit IN ('short', 'currency') AND
       (p.fit <> p_before.fit OR greatest(p.amount, p.covers_most) < p_before.amount) THEN
        p.fit := 'accepted';
        e := paidonce.event_recall(p.scope, p.paid_event);
        e.payment_id := p.payment_id;
        PERFORM paidonce.attention_raise(e, 'conflict', format(
            'settled its order, but comes to only %s %s by today''s rules; the order was left as it is', p.amount,
            p.currency))
        WHERE NOT paidonce.payment_is_in_review(p.scope, p.payment_id);
    END IF;

    e := NULL;
    e.note := 'corrects what earlier rules booked';
    p.refunded := paidonce.payment_refunded(p);
    IF p.amount_basis IS NULL THEN
        p := paidonce.payment_book(p, NULL);
    END IF;
    PERFORM paidonce.ledger_adjust(p, p_before, e);
    p := paidonce.payment_book_dependents(p);
    IF p.account IS NOT NULL THEN
        p.credited_through := paidonce.payment_credit(p);
    END IF;
    PERFORM paidonce.payment_save(p, p_before);
    IF p.order_id IS NOT NULL AND paidonce.payment_has_moved(p, p_before) THEN
        PERFORM paidonce.payment_tell_order(p, NULL, false);
    ELSIF p.state <> p_before.state THEN
        PERFORM paidonce.payment_settle(p, p, NULL);
    END IF;
END $$;

-- The payment with the money that these events give it, whose facts replace their stored ones. Whose it is stays, and
-- so does what a person or a file said. One that is no payment by today's rules comes to nothing.
CREATE OR REPLACE FUNCTION paidonce.payment_replay(p_before paidonce.payments, p_events paidonce.event[])
RETURNS paidonce.payments LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.payments := p_before;
    v_vouched text[] := ARRAY(
        SELECT event_id FROM paidonce.event_log
        WHERE subject = p.payment_id AND scope = p.scope AND via IN ('manual', 'file') AND 'paid' = ANY (facts));
    v_money paidonce.payments := paidonce.events_replay(p, p_events);
BEGIN
    IF v_money.state = 'paid' AND p.state <> 'paid' THEN
        p.state := 'paid';
        p.paid_event := v_money.paid_event;
        p.paid_at := v_money.paid_at;
    END IF;
    p.reversed := paidonce.reversal_is_booked(p);
    IF v_money.amount IS NOT NULL AND p.paid_event <> ALL (v_vouched) THEN
        p.amount := v_money.amount;
        p.currency := v_money.currency;
    ELSIF v_money.state IS DISTINCT FROM 'paid' AND p.state = 'paid' AND v_vouched = '{}' THEN
        p.amount := 0 * p.amount;
        p.reversed := paidonce.payment_returned(p_before); -- or losing its refunds would pay its order again
        p.waiting_since := CASE WHEN p.order_id IS NULL THEN timestamptz '-infinity' END;
    END IF;
    p.covers_least := v_money.covers_least;
    p.covers_most := v_money.covers_most;
    p.held := v_money.held;
    p.total_at := v_money.total_at;
    p.in_parts := v_money.in_parts IS TRUE;
    p.authorised := CASE WHEN p.paid_event = ANY (v_vouched) AND p.in_parts
                         THEN coalesce(v_money.authorised, p.authorised, p.amount) ELSE v_money.authorised END;
    p.recurrence := coalesce(p.recurrence, v_money.recurrence);
    p.has_facts := p.has_facts OR EXISTS (SELECT FROM paidonce.payment_facts
                                          WHERE payment_id = p.payment_id AND scope = p.scope);
    RETURN CASE WHEN p.in_parts AND p.state = 'paid' THEN paidonce.payment_count_parts(p) ELSE p END;
END $$;

-- Stores the facts of these events in place of their old ones, with no entry and no job. Returns the payment that
-- they alone would make.
CREATE OR REPLACE FUNCTION paidonce.events_replay(p_stored paidonce.payments, p_events paidonce.event[])
RETURNS paidonce.payments LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.payments;
    e paidonce.event;
BEGIN
    DELETE FROM paidonce.payment_facts
    WHERE payment_id = p_stored.payment_id AND scope = p_stored.scope
      AND event_id IN (SELECT event_id FROM unnest(p_events));
    -- Of reports that contradict each other, the one that stood goes on standing.
    FOR e IN SELECT (p_events[i]).* FROM generate_subscripts(p_events, 1) i
             ORDER BY (p_events[i]).event_id IS DISTINCT FROM p_stored.paid_event, i LOOP
        e.is_history := p_stored.is_silent;
        UPDATE paidonce.event_log SET facts = e.facts, item_id = e.item_id, note = e.note, owner = e.owner
        WHERE event_id = e.event_id AND scope = e.scope AND facts <> e.facts;
        IF FOUND THEN -- what it was shown for followed from its old facts
            DELETE FROM paidonce.attention_items
            WHERE event_id = e.event_id AND scope = e.scope AND resolved_at IS NULL;
            PERFORM paidonce.attention_raise(e, paidonce.event_reason(e), e.note);
        END IF;
        CONTINUE WHEN e.facts <@ '{review}';

        e.facts := array_replace(e.facts, 'confirmed', 'paid');
        e.currency := coalesce(e.currency, CASE WHEN 'refund' = ANY (e.facts) THEN p_stored.currency END);
        e.is_history := true; -- so that a contradiction is not shown a second time
        p := paidonce.payment_merge(p, e);
        p.amount_basis := CASE WHEN p.amount IS NOT NULL THEN 'reported' END; -- as if it had been booked
        e.facts := paidonce.twin_facts(e);
        e.item_id := paidonce.twin_pair(e);
        PERFORM paidonce.fact_store(e, fact) FROM unnest(e.facts) fact
        WHERE fact NOT IN ('paid', 'paid_total', 'renewal', 'invoice_unknown', 'pending', 'failed', 'review');
    END LOOP;
    RETURN p;
END $$;

-- What the books say of a payment, for a person to compare: its totals, and how it stands with its order.
CREATE OR REPLACE FUNCTION paidonce.payment_in_words(p_scope text, p_payment_id text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(', ',
        coalesce((SELECT string_agg(concat_ws(' ', what, amount, currency), ', ' ORDER BY place, currency)
                  FROM (SELECT what, place, currency, sum(amount * sign) AS amount
                        FROM paidonce.ledger_entries
                        JOIN (VALUES (1, 'paid', 'paid', 1), (2, 'returned', 'returned', -1),
                                     (3, 'charged back', 'chargeback%', -1)) _ (place, what, pattern, sign)
                          ON paidonce.ledger_line(operation) LIKE pattern
                        WHERE subject = p_payment_id AND scope = p_scope AND account IS NULL
                        GROUP BY what, place, currency HAVING sum(amount) <> 0) totals),
                 (SELECT 'paid an unknown amount' FROM paidonce.payments
                  WHERE payment_id = p_payment_id AND scope = p_scope AND state = 'paid' AND amount IS NULL),
                 'nothing'),
        (SELECT CASE fit WHEN 'short' THEN 'too little for order ' WHEN 'over' THEN 'too much for order '
                         WHEN 'currency' THEN 'not in the currency of order ' ELSE 'for order ' END || order_id ||
                CASE WHEN covered THEN '' WHEN NOT covered THEN ' (refunded)' ELSE ' (not settled)' END
         FROM paidonce.payments LEFT JOIN paidonce.settlements USING (order_id)
         WHERE payment_id = p_payment_id AND scope = p_scope),
        (SELECT string_agg('for subscription ' || subscription_id, ', ' ORDER BY subscription_id)
         FROM paidonce.invoice_payments JOIN paidonce.invoices USING (invoice_id, scope)
         WHERE payment_id = p_payment_id AND scope = p_scope),
        CASE WHEN paidonce.payment_is_in_review(p_scope, p_payment_id) THEN 'to be reviewed' END,
        (SELECT 'partly entered by hand' FROM paidonce.event_log
         WHERE subject = p_payment_id AND scope = p_scope AND via = 'manual' LIMIT 1))
$$;

CREATE OR REPLACE FUNCTION paidonce.payment_is_in_review(p_scope text, p_payment_id text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.attention_items
                   WHERE payment_id = p_payment_id AND scope = p_scope AND reason = 'review' AND resolved_at IS NULL)
$$;
