-- All the money of a settled, locked order has gone back: marks it so, and stops its fulfilment
-- unless that is done or running.
CREATE OR REPLACE FUNCTION paidonce.order_refund(o paidonce.shop_order, p_labels jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.refunded_orders (order_id, previous_state)
    VALUES (o.id, CASE WHEN o.is_refunded THEN p_labels->>'paid' ELSE o.state END)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF p_labels->>'refunded' IS NOT NULL THEN
        PERFORM paidonce.order_set_state(o.id, p_labels->>'refunded');
    END IF;
    UPDATE paidonce.jobs SET state = 'cancelled'
    WHERE subject = o.id AND topic = 'order.paid' AND state IN ('pending', 'unhandled', 'dead')
      AND (leased_until IS NULL OR leased_until < now());
END $$;
