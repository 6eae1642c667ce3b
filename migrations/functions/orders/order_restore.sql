-- A settled, locked order is covered by a payment. If it stood as refunded, it gets back its state
-- and its one job. Returns NULL if it did not.
CREATE OR REPLACE FUNCTION paidonce.order_restore(o paidonce.shop_order, p_labels jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_previous text;
BEGIN
    SELECT previous_state INTO v_previous FROM paidonce.refunded_orders WHERE order_id = o.id;
    IF NOT FOUND THEN
        RETURN NULL;
    ELSIF o.is_refunded THEN
        PERFORM paidonce.order_set_state(o.id, v_previous);
    ELSIF o.is_payable AND o.state IS DISTINCT FROM v_previous THEN
        PERFORM paidonce.order_set_state(o.id, p_labels->>'paid');
    ELSIF o.state IS DISTINCT FROM v_previous THEN
        RETURN 'not_payable'; -- the shop has closed it since
    END IF;
    DELETE FROM paidonce.refunded_orders WHERE order_id = o.id;
    UPDATE paidonce.jobs SET state = 'pending', run_at = now()
    WHERE subject = o.id AND topic = 'order.paid' AND state = 'cancelled';
    RETURN 'applied';
END $$;
