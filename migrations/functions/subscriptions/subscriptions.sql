-- A subscription's state: which of its events is the latest, and what the shop is told of it.

-- Stores what the event says of a locked subscription, and makes its jobs. Returns whether it was news.
CREATE OR REPLACE FUNCTION paidonce.subscription_note(event paidonce.event, billing paidonce.billing) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_before paidonce.subscription_states := (SELECT t FROM paidonce.subscription_states t
                                              WHERE subscription_id = billing.subscription_id AND scope = event.scope);
    subscription paidonce.subscription_states := paidonce.subscription_merge(v_before, event, billing);
    v_has_period boolean := paidonce.subscription_note_period(event, billing);
BEGIN
    IF v_before.subscription_id IS NULL THEN
        INSERT INTO paidonce.subscription_states SELECT subscription.*;
    ELSIF subscription <> v_before THEN
        UPDATE paidonce.subscription_states
        SET customer_id = subscription.customer_id, is_foreign = subscription.is_foreign,
            reference = subscription.reference, reference_at = subscription.reference_at, status = subscription.status,
            plan = subscription.plan, cancel_at = subscription.cancel_at, changed_at = subscription.changed_at,
            sequence = subscription.sequence, is_tied = subscription.is_tied, trial_end = subscription.trial_end,
            updated_at = subscription.updated_at
        WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope;
    END IF;
    IF (subscription.status = 'trialing' AND subscription.trial_end > v_before.trial_end) OR
       (subscription.status IS NOT NULL AND
        (subscription.status, subscription.plan, subscription.cancel_at, subscription.reference) IS DISTINCT FROM
        (v_before.status, v_before.plan, v_before.cancel_at, v_before.reference)) THEN
        PERFORM paidonce.subscription_emit(subscription, event, 'subscription.changed', event.event_id);
    END IF;
    IF subscription.status = 'ended' AND v_before.status IS DISTINCT FROM 'ended' THEN
        PERFORM paidonce.subscription_emit(subscription, event, 'subscription.ended', '');
    END IF;
    subscription.updated_at := v_before.updated_at;
    RETURN v_has_period OR subscription IS DISTINCT FROM v_before;
END $$;

-- The subscription, which is all NULL if new, with what the event adds to it.
CREATE OR REPLACE FUNCTION paidonce.subscription_merge(subscription paidonce.subscription_states, event paidonce.event,
                                                       billing paidonce.billing)
RETURNS paidonce.subscription_states LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_reference_at timestamptz := '-infinity';
BEGIN
    IF subscription.subscription_id IS NULL THEN
        subscription.subscription_id := billing.subscription_id;
        subscription.scope := event.scope;
        subscription.source := event.source;
        subscription.owner := event.owner;
        subscription.is_tied := false;
    END IF;
    billing.changed_at := paidonce.billing_time(event, billing);
    subscription.updated_at := greatest(subscription.updated_at, billing.changed_at);
    subscription.customer_id := coalesce(subscription.customer_id, billing.customer_id);
    IF event.status IS NOT NULL THEN
        subscription := paidonce.subscription_take_state(subscription, event.status, billing);
        subscription.trial_end := greatest(subscription.trial_end,
                                           CASE WHEN event.status = 'trialing' THEN billing.period_end END);
        v_reference_at := billing.changed_at;
    END IF;
    IF event.reference IS NOT NULL AND (subscription.reference IS NULL OR
       (v_reference_at, event.reference COLLATE "C") > (subscription.reference_at, subscription.reference)) THEN
        subscription.reference := event.reference;
        subscription.reference_at := v_reference_at;
    END IF;
    subscription.is_foreign := (subscription.is_foreign OR event.is_foreign) IS TRUE AND subscription.reference IS NULL;
    RETURN subscription;
END $$;

-- When what the event says was so.
CREATE OR REPLACE FUNCTION paidonce.billing_time(event paidonce.event, billing paidonce.billing) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce(billing.changed_at, event.occurred_at, event.received_at, now())
$$;

-- The later of two states stands. The end is final, and within one instant `incomplete` comes first. Where even that
-- does not decide, the choice is arbitrary but the same in any order of arrival, and the subscription is tied.
CREATE OR REPLACE FUNCTION paidonce.subscription_take_state(subscription paidonce.subscription_states, p_status text,
                                                            billing paidonce.billing)
RETURNS paidonce.subscription_states LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    v_new record := (p_status = 'ended', billing.changed_at, p_status <> 'incomplete', coalesce(billing.sequence, 0));
    v_old record := (subscription.status = 'ended', subscription.changed_at, subscription.status <> 'incomplete',
                     subscription.sequence);
    v_new_state record := (p_status COLLATE "C", billing.plan COLLATE "C", billing.cancel_at);
    v_old_state record := (subscription.status, subscription.plan, subscription.cancel_at);
BEGIN
    IF subscription.status IS NULL OR v_new > v_old THEN
        subscription.is_tied := false;
    ELSIF v_new < v_old THEN
        RETURN subscription;
    ELSE
        subscription.is_tied := subscription.is_tied OR (v_new_state <> v_old_state AND p_status <> 'ended');
        IF v_new_state >= v_old_state THEN
            RETURN subscription;
        END IF;
    END IF;
    subscription.status := p_status;
    subscription.plan := billing.plan;
    subscription.cancel_at := billing.cancel_at;
    subscription.changed_at := billing.changed_at;
    subscription.sequence := coalesce(billing.sequence, 0);
    RETURN subscription;
END $$;

-- Stores the period that the event says a subscription is in. Returns whether it was news.
CREATE OR REPLACE FUNCTION paidonce.subscription_note_period(event paidonce.event, billing paidonce.billing)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.subscription_periods (subscription_id, scope, stated_at, period_start, period_end, plan)
    SELECT billing.subscription_id, event.scope, paidonce.billing_time(event, billing), billing.period_start,
           billing.period_end, billing.plan
    WHERE billing.period_end IS NOT NULL AND ('subscription' = ANY (billing.facts) OR billing.billed_at IS NOT NULL)
    ON CONFLICT DO NOTHING;
    RETURN FOUND;
END $$;

-- Keeps a locked subscription's item of attention in step with what its events leave undecided. The item is looked up
-- at once, but shown only if it stays. Once a person has resolved it, only another question opens it again.
CREATE OR REPLACE FUNCTION paidonce.subscription_flag(subscription paidonce.subscription_states, event paidonce.event)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_subject text := paidonce.subscription_subject(subscription.subscription_id);
    v_question text := paidonce.subscription_question(subscription);
BEGIN
    DELETE FROM paidonce.attention_items
    WHERE subject = v_subject AND scope = subscription.scope AND reason = 'subscription_unclear'
      AND detail IS DISTINCT FROM v_question;
    INSERT INTO paidonce.attention_items (since, reason, scope, subject, source, event_id, detail)
    SELECT paidonce.grace_ends(), 'subscription_unclear', subscription.scope, v_subject, subscription.source,
           event.event_id, v_question
    WHERE v_question IS NOT NULL AND NOT subscription.is_foreign AND event.is_history IS NOT TRUE
    ON CONFLICT DO NOTHING;
END $$;

-- What is undecided, in a sentence; NULL if nothing is. An invoice's period no longer matters once a later one is paid.
CREATE OR REPLACE FUNCTION paidonce.subscription_question(subscription paidonce.subscription_states) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF subscription.is_tied THEN
        RETURN format('subscription %s changed twice at %s, and the events do not say which came last; see whether the'
                      ' provider has it as %s', subscription.subscription_id, paidonce.utc(subscription.changed_at),
                      concat_ws(', ', subscription.status, 'on plan ' || subscription.plan,
                                'ending ' || paidonce.utc(subscription.cancel_at)));
    ELSIF subscription.status = 'trialing' AND EXISTS (
        SELECT FROM paidonce.invoices
        WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope
          AND period_end = subscription.trial_end
          AND left(paidonce.utc(period_end), 10) <= left(paidonce.utc(period_start), 10) AND amount IS NULL) THEN
        RETURN format('the trial of subscription %s is stated to end on the day that it began, which the provider '
                      'corrects without a word; set api_key, so that it is asked again', subscription.subscription_id);
    ELSIF paidonce.subscription_start_is_unclear(subscription) THEN
        RETURN format('subscription %s names order %s, which was paid before; its payment is taken for a renewal, so '
                      'refund it if it was the first', subscription.subscription_id, subscription.reference);
    END IF;
    RETURN (SELECT format('invoice %s of subscription %s is paid, but no event says until when, so paid_through has not'
                          ' moved; have the provider send the subscription''s update, or set api_key',
                          invoice_id, subscription.subscription_id)
            FROM paidonce.invoices i
            WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope
              AND period_end IS NULL AND is_paid AND billed_at IS NOT NULL
              AND NOT EXISTS (SELECT FROM paidonce.invoices
                              WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope
                                AND is_paid AND period_end > i.billed_at + paidonce.billing_skew())
            ORDER BY billed_at DESC LIMIT 1);
END $$;

-- Whether an invoice that may be its subscription's first is rather not: its order was paid without it.
CREATE OR REPLACE FUNCTION paidonce.invoice_may_be_a_renewal(subscription paidonce.subscription_states,
                                                             invoice paidonce.invoices)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF (invoice.invoice_is = 'maybe_first' AND NOT invoice.is_first) IS NOT TRUE THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM paidonce.order_find(subscription.reference)
                   WHERE is_paid OR paidonce.order_is_settled(id))
       AND EXISTS (SELECT FROM paidonce.invoice_payments JOIN paidonce.payments USING (payment_id, scope)
                   WHERE invoice_id = invoice.invoice_id AND scope = invoice.scope AND recurrence = 'renewal');
END $$;

-- Whether its earliest known payment may be its first, and a second one for its order. Any invoice that the provider
-- has only listed shows that there were others.
CREATE OR REPLACE FUNCTION paidonce.subscription_start_is_unclear(subscription paidonce.subscription_states)
RETURNS boolean LANGUAGE sql AS $$
    SELECT count(*) = 1 AND bool_and(paidonce.invoice_may_be_a_renewal(subscription, invoice))
    FROM paidonce.invoices invoice
    WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope
      AND (invoice_is = 'maybe_first' OR NOT (is_paid OR has_failed))
$$;

-- What its events, jobs and items are stored under. Some providers number subscriptions and payments alike.
CREATE OR REPLACE FUNCTION paidonce.subscription_subject(p_subscription_id text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT 'subscription:' || p_subscription_id
$$;

-- Makes a job about a subscription, or one of its invoices, unless the subscription is another shop's.
CREATE OR REPLACE FUNCTION paidonce.subscription_emit(subscription paidonce.subscription_states, event paidonce.event,
                                                      p_topic text, p_item text, invoice paidonce.invoices DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    event.amount := invoice.amount;
    event.currency := invoice.currency;
    event.payment_id := CASE WHEN invoice.invoice_id IS NOT NULL THEN event.payment_id END;
    PERFORM paidonce.job_emit(
        p_topic, subscription.scope, paidonce.subscription_subject(subscription.subscription_id), p_item, NULL, event,
        jsonb_strip_nulls(jsonb_build_object('subscription_id', subscription.subscription_id,
                                             'invoice_id', invoice.invoice_id)))
    WHERE NOT subscription.is_foreign;
END $$;

-- The subscriptions that go by an id: their own, their customer's, or the shop's reference.
CREATE OR REPLACE FUNCTION paidonce.subscriptions_named(p_id text) RETURNS TABLE (scope text, subscription_id text)
LANGUAGE sql STABLE AS $$
    SELECT scope, subscription_id FROM paidonce.subscription_states
    WHERE subscription_id = p_id OR customer_id = p_id OR reference = p_id
$$;

-- All that a subscription's events are stored under: itself, its invoices, and their payments.
CREATE OR REPLACE FUNCTION paidonce.subscription_subjects(p_scope text, p_subscription_id text) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT paidonce.subscription_subject(p_subscription_id)
    UNION ALL
    SELECT payment_id FROM paidonce.invoices JOIN paidonce.invoice_payments USING (invoice_id, scope)
    WHERE subscription_id = p_subscription_id AND scope = p_scope
$$;

-- How far apart a provider's times may be for what is really one step, such as a period's end and its next invoice.
CREATE OR REPLACE FUNCTION paidonce.billing_skew() RETURNS interval LANGUAGE sql IMMUTABLE AS $$
    SELECT interval '1 hour'
$$;
