-- Invoices: which period each has paid for, and with which payments.

-- Stores what the event says of a locked invoice, and makes its jobs. Its subscription may be all NULL. Returns
-- whether it was news.
CREATE OR REPLACE FUNCTION paidonce.invoice_note(subscription paidonce.subscription_states, event paidonce.event,
                                                 billing paidonce.billing)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_before paidonce.invoices := (SELECT t FROM paidonce.invoices t
                                   WHERE invoice_id = billing.invoice_id AND scope = event.scope);
    invoice paidonce.invoices := paidonce.invoice_merge(v_before, event, billing);
BEGIN
    IF invoice IS DISTINCT FROM v_before THEN
        INSERT INTO paidonce.invoices SELECT invoice.* ON CONFLICT (invoice_id, scope) DO UPDATE
        SET subscription_id = invoice.subscription_id, is_paid = invoice.is_paid, has_failed = invoice.has_failed,
            is_first = invoice.is_first, plan = invoice.plan, period_start = invoice.period_start,
            period_end = invoice.period_end, billed_at = invoice.billed_at, amount = invoice.amount,
            currency = invoice.currency, covers_least = invoice.covers_least, covers_most = invoice.covers_most,
            invoice_is = invoice.invoice_is;
        PERFORM paidonce.invoice_tell(subscription, invoice, v_before, event)
        WHERE subscription.subscription_id IS NOT NULL;
    END IF;
    INSERT INTO paidonce.invoice_payments (invoice_id, scope, payment_id)
    SELECT invoice.invoice_id, invoice.scope, event.payment_id WHERE event.payment_id IS NOT NULL
    ON CONFLICT DO NOTHING;
    RETURN FOUND OR invoice IS DISTINCT FROM v_before;
END $$;

-- The invoice, which is all NULL if new, with what the event adds to it. What a failure said of it gives way to what
-- its payment says.
CREATE OR REPLACE FUNCTION paidonce.invoice_merge(invoice paidonce.invoices, event paidonce.event,
                                                  billing paidonce.billing)
RETURNS paidonce.invoices LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    v_is_paid boolean := 'invoice_paid' = ANY (billing.facts);
    v_has_failed boolean := 'invoice_failed' = ANY (billing.facts);
    v_subscription_id text := coalesce(invoice.subscription_id, billing.subscription_id);
BEGIN
    v_has_failed := v_has_failed OR invoice.has_failed IS TRUE;
    IF v_is_paid AND NOT invoice.is_paid THEN
        invoice := NULL;
    END IF;
    IF v_is_paid OR ('invoice_failed' = ANY (billing.facts) AND invoice.is_paid IS NOT TRUE) THEN
        invoice := paidonce.invoice_take_period(invoice, billing);
        invoice.invoice_is := coalesce(invoice.invoice_is, billing.invoice_is);
        invoice.plan := least(invoice.plan, billing.plan);
        invoice.amount := greatest(invoice.amount, event.amount);
        invoice.currency := coalesce(invoice.currency, event.currency);
        invoice.covers_least := least(invoice.covers_least, event.covers_least);
        invoice.covers_most := greatest(invoice.covers_most, event.covers_most);
    END IF;
    invoice.invoice_id := billing.invoice_id;
    invoice.scope := event.scope;
    invoice.subscription_id := v_subscription_id;
    invoice.is_paid := v_is_paid OR invoice.is_paid IS TRUE;
    invoice.has_failed := v_has_failed;
    invoice.is_first := (v_is_paid AND billing.is_first) OR invoice.is_first IS TRUE;
    RETURN invoice;
END $$;

-- A period that is stated as the invoice's own beats one that is inferred from when it was billed.
CREATE OR REPLACE FUNCTION paidonce.invoice_take_period(invoice paidonce.invoices, billing paidonce.billing)
RETURNS paidonce.invoices LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF billing.billed_at IS NULL AND billing.period_end IS NOT NULL THEN
        IF invoice.billed_at IS NOT NULL OR (billing.period_end > invoice.period_end) IS NOT FALSE THEN
            invoice.period_start := billing.period_start;
            invoice.period_end := billing.period_end;
            invoice.billed_at := NULL;
        END IF;
    ELSIF invoice.billed_at IS NOT NULL OR invoice.period_end IS NULL THEN
        invoice.billed_at := least(invoice.billed_at, billing.billed_at);
    END IF;
    RETURN invoice;
END $$;

-- Makes the job of an invoice that has just become known as paid, or as failed, and as a subscription's. A failure that
-- arrives after the payment is stale, and is not told. So is one that comes as a state, once a later state is active:
-- such a failure names no real invoice, so no payment would ever show it to be stale.
CREATE OR REPLACE FUNCTION paidonce.invoice_tell(subscription paidonce.subscription_states, invoice paidonce.invoices,
                                                 p_before paidonce.invoices, event paidonce.event) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_was_known boolean := p_before.subscription_id IS NOT NULL;
BEGIN
    IF invoice.is_paid AND NOT (v_was_known AND p_before.is_paid) THEN
        PERFORM paidonce.subscription_emit(subscription, event, 'subscription.paid', invoice.invoice_id, invoice);
    ELSIF invoice.has_failed AND NOT invoice.is_paid AND NOT (v_was_known AND p_before.has_failed) AND
          (event.status = 'past_due' AND subscription.status = 'active') IS NOT TRUE THEN
        PERFORM paidonce.subscription_emit(subscription, event, 'subscription.payment_failed', invoice.invoice_id,
                                           invoice);
    END IF;
    IF invoice.is_paid AND (invoice.billed_at IS NOT NULL OR p_before.billed_at IS NOT NULL) THEN
        PERFORM paidonce.invoice_time_job(invoice);
    END IF;
END $$;

-- While a paid invoice waits to learn its period, its job waits too, for five minutes at most. Returns whether a
-- handler has had the job already.
CREATE OR REPLACE FUNCTION paidonce.invoice_time_job(invoice paidonce.invoices) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_id text COLLATE "default" := paidonce.job_id_of(
        'subscription.paid', invoice.scope, paidonce.subscription_subject(invoice.subscription_id), invoice.invoice_id);
    job paidonce.outbox_jobs := (SELECT t FROM paidonce.outbox_jobs t WHERE id = v_id);
BEGIN
    UPDATE paidonce.outbox_runs
    SET run_at = job.created_at + CASE WHEN invoice.period_end IS NULL THEN interval '5 minutes' ELSE interval '0' END
    WHERE job_seq = job.seq AND attempts = 0 AND (run_at > now() OR invoice.period_end IS NULL);
    RETURN EXISTS (SELECT FROM paidonce.outbox_runs WHERE job_seq = job.seq AND attempts > 0);
END $$;

-- Gives a locked subscription's invoices that state no period the one that it was in when they were billed. Invoices
-- whose periods ended before the times that this event speaks of are left alone. A period that comes too late for its
-- job is told as a change.
CREATE OR REPLACE FUNCTION paidonce.invoices_infer_periods(subscription paidonce.subscription_states,
                                                           event paidonce.event, billing paidonce.billing)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_since timestamptz := least(paidonce.billing_time(event, billing), billing.billed_at, billing.period_start) -
                           paidonce.billing_skew();
    invoice paidonce.invoices;
BEGIN
    FOR invoice IN
        SELECT * FROM paidonce.invoices
        WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope AND billed_at IS NOT NULL
          AND (period_end >= v_since) IS NOT FALSE ORDER BY billed_at
    LOOP
        SELECT period_start, period_end INTO invoice.period_start, invoice.period_end
        FROM paidonce.invoice_inferred_period(invoice);
        IF NOT FOUND THEN
            invoice.period_end := paidonce.invoice_last_period_end(subscription, invoice);
            invoice.period_start := CASE WHEN invoice.period_end IS NOT NULL THEN invoice.billed_at END;
        END IF;
        UPDATE paidonce.invoices SET period_start = invoice.period_start, period_end = invoice.period_end
        WHERE invoice_id = invoice.invoice_id AND scope = invoice.scope
          AND (period_start, period_end) IS DISTINCT FROM (invoice.period_start, invoice.period_end);
        CONTINUE WHEN NOT FOUND;
        IF paidonce.invoice_time_job(invoice) THEN
            PERFORM paidonce.subscription_emit(subscription, event, 'subscription.changed', event.event_id);
        END IF;
    END LOOP;
END $$;

-- Of the periods that were running when the invoice was billed, the one that was stated nearest to that time. Where a
-- provider states only the end, three statements are passed over: one from before the billing and one that is just
-- running out, which may be of the period before, and one from after the next billing, which is of a later period.
-- A proration is of the period that it falls in, however little is left of that.
CREATE OR REPLACE FUNCTION paidonce.invoice_inferred_period(invoice paidonce.invoices)
RETURNS TABLE (period_start timestamptz, period_end timestamptz) LANGUAGE sql STABLE AS $$
    SELECT coalesce(period_start, invoice.billed_at), period_end FROM paidonce.subscription_periods
    WHERE subscription_id = invoice.subscription_id AND scope = invoice.scope AND period_end > invoice.billed_at
      AND CASE WHEN period_start IS NOT NULL THEN period_start <= invoice.billed_at + paidonce.billing_skew()
               ELSE stated_at >= invoice.billed_at - paidonce.billing_skew()
                    AND (period_end > invoice.billed_at + paidonce.billing_skew() OR invoice.invoice_is = 'proration')
                    AND (stated_at < (SELECT min(billed_at) - paidonce.billing_skew() FROM paidonce.invoices
                                      WHERE subscription_id = invoice.subscription_id AND scope = invoice.scope
                                        AND billed_at > invoice.billed_at + 2 * paidonce.billing_skew())) IS NOT FALSE
          END
    ORDER BY greatest(stated_at - invoice.billed_at, invoice.billed_at - stated_at), period_end DESC LIMIT 1
$$;

-- The end of the period of a subscription's last invoice, after which no further billing time is stated: it is as long
-- as the one before. NULL unless the subscription has been stated since, and that period ended about then.
CREATE OR REPLACE FUNCTION paidonce.invoice_last_period_end(subscription paidonce.subscription_states,
                                                            invoice paidonce.invoices)
RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT (ends + CASE WHEN ends - starts < '26 days' THEN date_trunc('day', ends - starts + '12 hours')
                        ELSE round(date_part('day', ends - starts) / 30.44) * interval '1 month' END)
           AT TIME ZONE INTERVAL '0'
    FROM paidonce.invoices, LATERAL (SELECT period_start AT TIME ZONE INTERVAL '0',
                                            period_end AT TIME ZONE INTERVAL '0') _ (starts, ends)
    WHERE subscription_id = invoice.subscription_id AND scope = invoice.scope AND is_paid AND amount > 0
      AND billed_at < invoice.billed_at - paidonce.billing_skew()
      AND period_end BETWEEN invoice.billed_at - interval '15 days' AND invoice.billed_at + interval '1 day'
      AND subscription.status IN ('active', 'ended') AND invoice.is_paid
      AND subscription.changed_at >= invoice.billed_at - interval '1 minute'
      AND NOT EXISTS (SELECT FROM paidonce.subscription_periods
                      WHERE subscription_id = invoice.subscription_id AND scope = invoice.scope
                        AND stated_at >= subscription.changed_at)
    ORDER BY period_end DESC LIMIT 1
$$;
