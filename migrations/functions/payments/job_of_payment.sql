-- Writes a job about a payment, for the event's amount, unless the payment is another shop's.
CREATE OR REPLACE FUNCTION paidonce.job_of_payment(p paidonce.payments, e paidonce.event, p_topic text, p_item text, p_data jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.jobs (topic, scope, subject, item, order_id, source, event_id, payment_id, amount, currency, data)
    SELECT p_topic, p.scope, p.payment_id, p_item, p.order_id, e.source, e.event_id, p.payment_id,
           coalesce(e.amount, p.amount), coalesce(e.currency, p.currency), p_data
    WHERE NOT p.is_foreign
    ON CONFLICT DO NOTHING;
END $$;
