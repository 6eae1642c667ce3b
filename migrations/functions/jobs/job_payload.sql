-- What a handler is given. The order and a message's text are read now, not when the job was made.
CREATE OR REPLACE FUNCTION paidonce.job_payload(p_installation text, j paidonce.jobs) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_payload jsonb := jsonb_build_object(
        'id', paidonce.job_id(p_installation, j), 'topic', j.topic, 'attempt', j.attempts, 'order_id', j.order_id,
        'amount', j.amount::text, 'currency', j.currency, 'source', j.source, 'event_id', j.event_id,
        'payment_id', j.payment_id) || coalesce(j.data, '{}');
BEGIN
    IF j.topic IN ('payment.refunded', 'payment.disputed') THEN
        RETURN v_payload || (SELECT jsonb_build_object('order_id', order_id, 'account', account)
                             FROM paidonce.payments WHERE payment_id = j.subject AND scope = j.scope);
    ELSIF j.topic = 'message.received' THEN
        RETURN v_payload || (SELECT jsonb_build_object('message_id', message_id, 'account', account,
                                                       'from', sender, 'to', recipient, 'text', text)
                             FROM paidonce.inbox WHERE message_id = j.subject AND scope = j.scope);
    END IF;
    RETURN v_payload;
END $$;
