-- `paidonce reprocess --recheck`: what today's rules make of events that earlier rules have booked.

-- Brings one payment into line with p_events, which are stored events as they read today. Those that were applied
-- replace what they said then; the others are applied now. Returns a row if that changed anything, or cannot be done.
-- To only look, roll back.
CREATE OR REPLACE FUNCTION paidonce.payment_recheck(p_scope text, p_payment_id text, p_events jsonb,
                                                    p_with_applied boolean)
RETURNS TABLE (was text, becomes text, obstacle text) LANGUAGE plpgsql AS $$
DECLARE
    stored paidonce.payments := paidonce.payment_lock(p_scope, p_payment_id);
    v_applied paidonce.event[] := ARRAY(
        SELECT event FROM jsonb_populate_recordset(NULL::paidonce.event, p_events) event
        WHERE event_id IN (SELECT event_id FROM paidonce.events_applied(p_scope, p_payment_id)));
    v_by_hand boolean := paidonce.payment_was_made_good(stored);
    v_last_entry bigint := (SELECT max(id + 0) FROM paidonce.ledger_entries
                            WHERE subject = p_payment_id AND scope = p_scope);
BEGIN
    was := paidonce.payment_in_words(p_scope, p_payment_id);
    IF p_with_applied THEN
        obstacle := paidonce.recheck_obstacle(p_scope, p_payment_id, v_applied);
        IF obstacle IS NOT NULL THEN
            RETURN NEXT;
            RETURN;
        END IF;
        PERFORM paidonce.payment_read_again(stored, v_applied) WHERE v_applied <> '{}';
        PERFORM paidonce.billing_recheck(event) FROM unnest(v_applied) event WHERE (event.billing).facts IS NOT NULL;
    END IF;
    PERFORM paidonce.receive(paidonce.schema_revision(), event, NULL) FROM jsonb_array_elements(p_events) event
    WHERE event->>'payment_id' = p_payment_id AND NOT event ? 'verdict';
    becomes := paidonce.payment_in_words(p_scope, p_payment_id);
    IF becomes <> was AND v_by_hand AND p_with_applied THEN
        RAISE SQLSTATE 'PO000';
    ELSIF becomes <> was THEN
        RETURN NEXT;
    ELSIF EXISTS (SELECT FROM paidonce.ledger_entries
                  WHERE subject = p_payment_id AND scope = p_scope AND id + 0 > v_last_entry) THEN
        becomes := 'the same, in other months';
        RETURN NEXT;
    END IF;
EXCEPTION WHEN SQLSTATE 'PO000' THEN
    obstacle := format('a person has dealt with it or its order; by today''s rules it would be: %s', becomes);
    becomes := NULL;
    RETURN NEXT;
END $$;

-- Applies what an event says of a subscription, where its money was booked before the source had subscriptions.
CREATE OR REPLACE FUNCTION paidonce.billing_recheck(event paidonce.event) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    event.facts := '{}';
    event.held := NULL;
    RETURN paidonce.billing_apply(event, paidonce.payment_lock(event.scope, event.payment_id));
END $$;

-- Whether a person may have made up for a wrong booking already, so that correcting it would pay or ship twice.
CREATE OR REPLACE FUNCTION paidonce.payment_was_made_good(payment paidonce.payments) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT paidonce.payment_is_resolved(payment) OR EXISTS (
        SELECT FROM paidonce.payments other
        WHERE order_id = payment.order_id AND paidonce.event_origin(paid_event) = 'person'
          AND paidonce.payment_key(other) <> paidonce.payment_key(payment))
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
    SELECT format('event %s %s', applied.event_id, CASE
        WHEN today.event_id IS NULL THEN 'has lost its body, or goes by another id today'
        WHEN today.verdict <> 'ignored' THEN concat('is ', today.verdict, ' today: ', today.note)
        WHEN today.facts = '{lookup}' THEN 'is left to the API today'
        ELSE 'names another payment today' END)
    FROM paidonce.events_applied(p_scope, p_payment_id) applied LEFT JOIN unnest(p_events) today USING (event_id)
    WHERE today.event_id IS NULL OR today.verdict <> 'ignored' OR today.payment_id <> p_payment_id OR
          today.facts = '{lookup}' OR
          (today.payment_id IS NULL AND (today.billing).facts IS NOT NULL) -- which may be all there is of its money
    ORDER BY applied.received_at LIMIT 1
$$;

-- Gives a locked payment the facts that these events state today, and refreshes it. Whose it is stays.
CREATE OR REPLACE FUNCTION paidonce.payment_read_again(stored paidonce.payments, p_events paidonce.event[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    payment paidonce.payments := stored;
    v_facts paidonce.payment_facts[] := paidonce.facts_replace(stored, p_events);
    totals paidonce.totals := paidonce.payment_totals(v_facts);
    cause paidonce.event;
BEGIN
    IF stored.state = 'paid' AND totals.paid_event IS NULL THEN -- it is no payment by today's rules
        v_facts := v_facts || paidonce.facts_of_no_payment(stored);
        totals := paidonce.payment_totals(v_facts);
        payment.is_set_aside := stored.order_id IS NULL;
        payment.waiting_since := NULL;
    END IF;
    SELECT min(covers_least) FILTER (WHERE is_counted),
           max(paidonce.event_covers_most(event)) FILTER (WHERE is_counted), NULL,
           coalesce(stored.recurrence, CASE WHEN bool_or('renewal' = ANY (facts)) THEN 'renewal'
                                            WHEN bool_or('invoice_unknown' = ANY (facts)) THEN 'possible' END)
    INTO payment.covers_least, payment.covers_most, payment.amount, payment.recurrence
    FROM unnest(p_events) event, LATERAL (
        SELECT facts && '{paid,confirmed}' AND currency = totals.currency AND
               amount BETWEEN least(totals.amount, totals.covers_least) AND greatest(totals.amount, totals.covers_most)
    ) _ (is_counted);
    IF payment.account IS NULL THEN -- credit that was given is not taken back for its tax
        SELECT max(tax), bool_or(is_tax_withheld) INTO payment.tax, payment.is_tax_withheld FROM unnest(p_events);
    END IF;
    payment.state := CASE WHEN totals.paid_event IS NULL THEN stored.state ELSE 'paid' END;
    payment := paidonce.payment_keep_settlement(paidonce.payment_take_totals(payment, totals), stored);
    cause.note := 'corrects what earlier rules booked';
    PERFORM paidonce.payment_refresh(payment, stored, v_facts, cause);
END $$;

-- Deletes a payment's facts, and returns them with those of these events in place of what they said before. What a
-- person or a file said stays, and of reports that contradict each other the same one stands.
CREATE OR REPLACE FUNCTION paidonce.facts_replace(payment paidonce.payments, p_events paidonce.event[])
RETURNS paidonce.payment_facts[] LANGUAGE plpgsql AS $$
DECLARE
    v_old paidonce.payment_facts[] := paidonce.payment_read_facts(payment);
    v_old_events text[] := ARRAY(SELECT event_id FROM unnest(v_old));
    v_facts paidonce.payment_facts[] := ARRAY(SELECT old FROM unnest(v_old) old
                                              WHERE event_id NOT IN (SELECT event_id FROM unnest(p_events)));
    event paidonce.event;
    fact paidonce.payment_facts;
BEGIN
    FOREACH event IN ARRAY p_events LOOP
        event.is_history := payment.is_silent;
        PERFORM paidonce.event_restate(event);
        event.received_at := (paidonce.event_recall(event.scope, event.event_id)).received_at;
        event.is_history := true; -- so that no doubt is shown a second time
        FOREACH fact IN ARRAY paidonce.event_facts(event, v_old) LOOP
            v_facts := v_facts || paidonce.fact_pair(fact, v_old, event);
        END LOOP;
    END LOOP;
    v_facts := paidonce.refunds_pair_anew(v_facts);
    DELETE FROM paidonce.payment_facts WHERE payment_id = payment.payment_id AND scope = payment.scope;
    RETURN ARRAY(SELECT jsonb_populate_record(v_facts[i], '{"place": null}') FROM generate_subscripts(v_facts, 1) i
                 ORDER BY array_position(v_old_events, (v_facts[i]).event_id), i);
END $$;

-- Records which facts an event states today. What it was shown for followed from its old ones.
CREATE OR REPLACE FUNCTION paidonce.event_restate(event paidonce.event) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE paidonce.event_log SET facts = event.facts, item_id = event.item_id, note = event.note, owner = event.owner
    WHERE event_id = event.event_id AND scope = event.scope AND facts <> event.facts;
    IF FOUND THEN
        DELETE FROM paidonce.attention_items
        WHERE event_id = event.event_id AND scope = event.scope AND resolved_at IS NULL;
        PERFORM paidonce.attention_raise(event, paidonce.event_reason(event), event.note);
    END IF;
END $$;

-- A payment of nothing. If its money had gone back it stays reversed, or losing its refunds would pay its order again.
CREATE OR REPLACE FUNCTION paidonce.facts_of_no_payment(payment paidonce.payments) RETURNS paidonce.payment_facts[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT jsonb_populate_record(paidonce.payment_paid_fact(payment, 0 * coalesce(payment.amount, 0)),
                                     jsonb_build_object('kind', kind, 'origin', 'person'))
        FROM unnest('{paid,payment_reversed}'::text[]) kind WHERE kind = 'paid' OR paidonce.payment_returned(payment))
$$;

-- The payment, held against its order afresh. If it settled that and is now too little, the shop has acted on it by
-- now, and whether to take that back is for a person to say.
CREATE OR REPLACE FUNCTION paidonce.payment_keep_settlement(payment paidonce.payments, stored paidonce.payments)
RETURNS paidonce.payments LANGUAGE plpgsql AS $$
BEGIN
    IF stored.fit NOT IN ('accepted', 'unpriced') THEN
        payment.fit := paidonce.payment_fit(payment, CASE stored.fit WHEN 'currency' THEN '' ELSE stored.currency END);
    END IF;
    IF payment.fit IN ('short', 'currency') AND
       (payment.fit <> stored.fit OR greatest(payment.amount, payment.covers_most) < stored.amount) AND
       EXISTS (SELECT FROM paidonce.settlements
               WHERE order_id = payment.order_id AND paidonce.payment_key(payment) = ANY (paid_by)) THEN
        payment.fit := 'accepted';
        PERFORM paidonce.attention_raise(
            paidonce.event_recall(stored.scope, stored.paid_event, stored.payment_id), 'conflict',
            format('settled its order, but comes to only %s %s by today''s rules; the order was left as it is',
                   payment.amount, payment.currency))
        WHERE NOT paidonce.payment_is_in_review(stored.scope, stored.payment_id);
    END IF;
    RETURN payment;
END $$;

-- What the books say of a payment, for a person to compare: its totals, and how it stands with its order.
CREATE OR REPLACE FUNCTION paidonce.payment_in_words(p_scope text, p_payment_id text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(', ',
        coalesce((SELECT string_agg(concat_ws(' ', what, amount, currency), ', ' ORDER BY place, currency)
                  FROM (SELECT what, place, currency, sum(amount * sign) AS amount
                        FROM paidonce.ledger_entries
                        JOIN (VALUES (1, 'paid', 'payment%', 1), (2, 'returned', 'refund%', -1),
                                     (3, 'charged back', 'chargeback%', -1)) _ (place, what, pattern, sign)
                          ON kind LIKE pattern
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
