-- What a handler is given.

-- All but a forwarded event's body. A payment's account, a subscription and a message's text are read now, not when the
-- job was made.
CREATE OR REPLACE FUNCTION paidonce.job_payload(job paidonce.outbox_jobs, p_attempt integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_payload jsonb := paidonce.job_members(job, p_attempt) || coalesce(job.data, '{}');
BEGIN
    IF job.topic = 'order.paid' THEN
        RETURN v_payload || paidonce.charge_payload(job);
    ELSIF job.topic LIKE 'payment.%' THEN
        RETURN CASE WHEN job.data->'refund_id' = 'null' THEN v_payload - 'refund_id' ELSE v_payload END || (
            SELECT jsonb_build_object('order_id', paidonce.payment_order(payment), 'account', account) ||
                   CASE WHEN recurrence IS NULL THEN '{}' ELSE paidonce.payment_invoice_payload(payment) END
            FROM paidonce.payments payment WHERE payment_id = job.subject AND scope = job.scope);
    ELSIF job.topic LIKE 'subscription.%' THEN
        RETURN v_payload ||
               paidonce.subscription_payload(job.scope, job.data->>'subscription_id', job.data->>'invoice_id');
    ELSIF job.topic = 'message.received' THEN
        RETURN v_payload || (SELECT jsonb_build_object('message_id', message_id, 'account', account,
                                                       'from', sender, 'to', recipient, 'text', text)
                             FROM paidonce.inbox WHERE message_id = job.subject AND scope = job.scope);
    ELSIF job.topic LIKE 'event.%' AND job.body IS NULL THEN -- erased
        RETURN v_payload || '{"body": null}';
    END IF;
    RETURN v_payload;
END $$;

-- The members that every job has.
CREATE OR REPLACE FUNCTION paidonce.job_members(job paidonce.outbox_jobs, p_attempt integer) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'id', job.id, 'topic', job.topic, 'attempt', p_attempt, 'order_id', job.order_id, 'amount', job.amount::text,
        'currency', job.currency, 'source', job.source, 'event_id', job.event_id, 'payment_id', job.payment_id)
$$;

-- The provider's other id for the job's payment, if an event has told it by now.
CREATE OR REPLACE FUNCTION paidonce.charge_payload(job paidonce.outbox_jobs) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT jsonb_build_object('charge_id', charge_id) FROM paidonce.event_log
                     WHERE subject = job.payment_id AND source = job.source AND charge_id IS NOT NULL LIMIT 1), '{}');
END $$;

-- What a job about a subscription's payment has besides: the members of a job about its invoice.
CREATE OR REPLACE FUNCTION paidonce.payment_invoice_payload(payment paidonce.payments) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT paidonce.subscription_payload(scope, subscription_id, invoice_id) - 'payment_id'
                     FROM paidonce.invoices WHERE scope = payment.scope AND invoice_id = (
                         SELECT min(invoice_id || '') FROM paidonce.invoice_payments -- a bare min() may walk the key
                         WHERE payment_id = payment.payment_id AND scope = payment.scope
                           AND invoice_id NOT LIKE 'pending:%')), '{}');
END $$;

-- The members that a job has about a subscription, and about an invoice if it names one, as they are now.
CREATE OR REPLACE FUNCTION paidonce.subscription_payload(p_scope text, p_subscription_id text, p_invoice_id text)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
                   'scope', s.scope, 'subscription_id', s.subscription_id, 'customer_id', customer_id,
                   'reference', reference, 'plan', coalesce(i.plan, s.plan), 'status', status,
                   'paid_through', paidonce.utc(paid_through), 'cancel_at', paidonce.utc(cancel_at),
                   'updated_at', paidonce.utc(updated_at)) ||
               CASE WHEN i.invoice_id IS NULL THEN '{}' ELSE jsonb_build_object(
                   'invoice_id', invoice_id, 'period_start', paidonce.utc(period_start),
                   'period_end', paidonce.utc(period_end),
                   'payment_id', (SELECT min(payment_id) FROM paidonce.invoice_payments
                                  WHERE invoice_id = i.invoice_id AND scope = i.scope)) END
        FROM paidonce.subscriptions s
        LEFT JOIN paidonce.invoices i ON i.invoice_id = p_invoice_id AND i.scope = s.scope
        WHERE s.subscription_id = p_subscription_id AND s.scope = p_scope);
END $$;
