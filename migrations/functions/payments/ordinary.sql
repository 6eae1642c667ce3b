-- A short way for most webhooks: those that say only "paid", of a payment to which nothing else has happened.
--
-- PL/pgSQL sets up each expression again in every transaction, so the general way spends more on its many questions
-- than on its rows. This file asks few, and writes exactly the same rows. It decides nothing of its own: whatever is in
-- doubt goes the general way, and a property test in test/cases/shortcuts.py compares the two.

-- A member that is not listed here sends the event the general way.
CREATE OR REPLACE FUNCTION paidonce.event_is_ordinary(p_event jsonb) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT p_event - '{source,scope,event_id,event_type,occurred_at,owner,payment_id,reference,amount,currency,
                       covers_least,covers_most,charge_id,tax,is_tax_withheld}'::text[] =
           '{"via": "webhook", "facts": ["paid"]}'
       AND NOT paidonce.watch_only() AND current_setting('synchronous_commit') <> 'off'
$$;

-- Whether the event only repeats a booked payment's money and month, and at most adds the order that it lacks.
CREATE OR REPLACE FUNCTION paidonce.payment_is_ordinary(payment paidonce.payments, event paidonce.ordinary_event)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (payment.amount_basis = 'reported' AND payment.amount = event.amount AND
            payment.currency = event.currency AND paidonce.event_origin(payment.paid_event) = 'webhook' AND
            NOT (payment.has_facts OR payment.is_observed OR payment.is_silent OR payment.is_foreign) AND
            (payment.account, payment.waiting_since, payment.recurrence) IS NULL AND
            CASE WHEN payment.order_id IS NULL THEN payment.reference IS NULL AND NOT payment.is_set_aside
                 ELSE payment.fit = 'exact' AND (event.reference IS NULL OR event.reference = payment.reference) END AND
            (event.occurred_at IS NULL OR event.occurred_at >= payment.paid_at OR
             paidonce.ledger_period(event.occurred_at) = paidonce.ledger_period(payment.paid_at))) IS TRUE
$$;

-- Does what receive_any does. Returns NULL, with nothing written, if the event is to go that way after all.
CREATE OR REPLACE FUNCTION paidonce.receive_ordinary(p_event jsonb, p_body bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    event paidonce.ordinary_event := jsonb_populate_record(NULL::paidonce.ordinary_event, p_event);
    v_done boolean := paidonce.lock_subject(event.scope, event.payment_id);
    payment paidonce.payments := (SELECT stored FROM paidonce.payments stored
                                  WHERE payment_id = event.payment_id AND scope = event.scope);
    paid paidonce.shop_order;
    v_decision text;
BEGIN
    IF payment.payment_id IS NOT NULL THEN
        IF NOT paidonce.payment_is_ordinary(payment, event) THEN
            RETURN NULL;
        END IF;
    ELSIF (event.amount IS NULL OR event.currency IS NULL) AND
          (event.reference IS NULL OR event.covers_most IS NOT NULL) THEN
        RETURN NULL;
    END IF;
    v_decision := CASE WHEN event.reference IS NOT NULL AND payment.order_id IS NULL THEN 'applied'
                       WHEN payment.payment_id IS NOT NULL THEN 'no_change' ELSE 'unknown_order' END;

    INSERT INTO paidonce.event_log (received_at, occurred_at, event_id, scope, source, via, event_type, decision,
                                    subject, facts, body, forwarded, owner, charge_id)
    VALUES (now(), event.occurred_at, event.event_id, event.scope, event.source, 'webhook', event.event_type,
            v_decision, event.payment_id, '{paid}', p_body, false, event.owner, event.charge_id)
    ON CONFLICT (event_id, scope) DO NOTHING;
    IF NOT FOUND THEN
        RETURN NULL;
    ELSIF v_decision = 'applied' THEN
        paid := paidonce.order_pay_first(event.reference, event.payment_id, event.amount, event.currency,
                                         least(payment.paid_at, event.occurred_at), p_may_wait => false);
        IF paid.id IS NULL THEN -- the general way waits for a locked order; one that refused is not asked again
            PERFORM paidonce.order_raise_refusal(event.reference, paid)
            WHERE paid.refusal IS NOT NULL AND NOT paidonce.order_was_locked(paid);
            RETURN paidonce.event_decide(jsonb_populate_record(NULL::paidonce.event, p_event), payment, v_decision);
        ELSIF event.amount IS NULL THEN
            paid.amount := paidonce.total_rounded(paid.amount, coalesce(paid.currency, event.currency));
        END IF;
    END IF;

    IF payment.payment_id IS NULL THEN
        v_done := paidonce.ordinary_book(event, paid);
    ELSIF paid.id IS NOT NULL OR coalesce(event.covers_most, event.tax) IS NOT NULL OR
          event.occurred_at < payment.paid_at THEN
        v_done := paidonce.ordinary_amend(event, paid);
    END IF;
    RETURN CASE WHEN paid.id IS NULL THEN v_decision ELSE paidonce.ordinary_settle(event, payment, paid) END;
END $$;

-- Books and saves a new payment. The order is the one that it has just paid, or all NULL.
CREATE OR REPLACE FUNCTION paidonce.ordinary_book(event paidonce.ordinary_event, paid paidonce.shop_order)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_basis text := CASE WHEN event.amount IS NOT NULL THEN 'reported' WHEN paid.amount IS NOT NULL THEN 'order'
                         ELSE 'unknown' END;
BEGIN
    INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, amount,
                                         currency, amount_basis)
    VALUES (coalesce(event.occurred_at, now()), event.source, event.scope, event.event_id, 'payment', event.payment_id,
            'paid', coalesce(event.amount, paid.amount), coalesce(event.currency, paid.currency), v_basis);
    INSERT INTO paidonce.payments (payment_id, scope, source, state, has_facts, paid_event, paid_at, amount, currency,
                                   amount_basis, covers_least, covers_most, reference, order_id, owed, matched_at, fit,
                                   tax, is_tax_withheld)
    VALUES (event.payment_id, event.scope, event.source, 'paid', false, event.event_id, event.occurred_at,
            coalesce(event.amount, paid.amount), coalesce(event.currency, paid.currency), v_basis, event.covers_least,
            event.covers_most, event.reference, paid.id, paid.amount,
            CASE WHEN paid.id IS NOT NULL THEN clock_timestamp() END, CASE WHEN paid.id IS NOT NULL THEN 'exact' END,
            event.tax, event.is_tax_withheld);
    IF paid.id IS NULL THEN
        INSERT INTO paidonce.attention_items (reason, scope, subject, source, payment_id)
        VALUES ('unknown_order', event.scope, event.payment_id, event.source, event.payment_id) ON CONFLICT DO NOTHING;
    END IF;
    RETURN true;
END $$;

-- Saves a payment that is booked already. The order is the one that it has just paid, or all NULL.
CREATE OR REPLACE FUNCTION paidonce.ordinary_amend(event paidonce.ordinary_event, paid paidonce.shop_order)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF paid.id IS NULL THEN
        UPDATE paidonce.payments
        SET tax = coalesce(tax, event.tax), is_tax_withheld = coalesce(is_tax_withheld, event.is_tax_withheld),
            paid_at = least(paid_at, event.occurred_at), covers_least = least(covers_least, event.covers_least),
            covers_most = greatest(covers_most, event.covers_most)
        WHERE payment_id = event.payment_id AND scope = event.scope;
        RETURN true;
    END IF;
    UPDATE paidonce.payments
    SET tax = coalesce(tax, event.tax), is_tax_withheld = coalesce(is_tax_withheld, event.is_tax_withheld),
        paid_at = least(paid_at, event.occurred_at), covers_least = least(covers_least, event.covers_least),
        covers_most = greatest(covers_most, event.covers_most), reference = event.reference, order_id = paid.id,
        owed = paid.amount, matched_at = clock_timestamp(), fit = 'exact'
    WHERE payment_id = event.payment_id AND scope = event.scope;
    -- attention_sync says why this is not IS NULL.
    DELETE FROM paidonce.attention_items
    WHERE subject = event.payment_id AND scope = event.scope AND reason = 'unknown_order'
      AND num_nulls(resolved_at) = 1;
    RETURN true;
END $$;

-- Calls on_paid, now that it can see the payment, and does what settlement_open does. `stored` may be all NULL.
CREATE OR REPLACE FUNCTION paidonce.ordinary_settle(event paidonce.ordinary_event, stored paidonce.payments,
                                                    paid paidonce.shop_order) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_seq bigint;
BEGIN
    IF paidonce.orders_have_on_paid() THEN
        PERFORM paidonce.order_raise_refusal(paid.id, called)
        FROM paidonce.payments payment, paidonce.order_on_paid(payment) called
        WHERE payment_id = event.payment_id AND scope = event.scope AND called.refusal IS NOT NULL;
    END IF;
    INSERT INTO paidonce.settlements (order_id, paid_by)
    VALUES (paid.id, ARRAY[event.scope || ' ' || event.payment_id]);
    INSERT INTO paidonce.outbox_jobs (id, topic, scope, subject, order_id, source, event_id, payment_id, amount,
                                      currency)
    VALUES (paidonce.job_id((SELECT id FROM paidonce.installation), 'order.paid', '', paid.id, ''), 'order.paid', '',
            paid.id, paid.id, coalesce(stored.source, event.source), coalesce(stored.paid_event, event.event_id),
            event.payment_id, coalesce(stored.amount, event.amount, paid.amount),
            coalesce(event.currency, paid.currency))
    ON CONFLICT DO NOTHING RETURNING seq INTO v_seq;
    IF FOUND THEN
        INSERT INTO paidonce.outbox_runs (job_seq, topic, order_id) VALUES (v_seq, 'order.paid', paid.id);
    END IF;
    RETURN 'applied';
END $$;
