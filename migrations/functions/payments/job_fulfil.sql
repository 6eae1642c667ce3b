-- Writes the one fulfilment job of the order that a payment has just settled. A second is an error.
CREATE OR REPLACE FUNCTION paidonce.job_fulfil(p paidonce.payments) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.jobs (topic, scope, subject, item, order_id, source, event_id, payment_id, amount, currency)
    VALUES ('order.paid', '', p.order_id, '', p.order_id, p.source, p.paid_event, p.payment_id, p.amount, p.currency);
END $$;
