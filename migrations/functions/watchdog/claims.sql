-- A gateway may charge before the order exists, so the payment names none. The shop's order then names the payment.
-- A payment that names another order is left alone: that the shop has mixed them up is what a person should hear.

-- The payments without an order that exactly one of the shop's orders has as its own.
CREATE OR REPLACE FUNCTION paidonce.watch_claims() RETURNS TABLE (scope text, payment_id text, order_id text)
LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT payment.scope, payment.payment_id, min(watched.order_id)
    FROM paidonce.attention_items item JOIN paidonce.payments payment USING (payment_id, scope),
         LATERAL (SELECT order_id FROM paidonce.watched_orders WHERE paid_by = ANY (payment.payment_id || ARRAY(
             SELECT charge_id FROM paidonce.event_log event
             WHERE subject = payment.payment_id AND event.scope = payment.scope)) OFFSET 0) watched
    WHERE item.resolved_at IS NULL AND item.reason = 'unknown_order' AND payment.reference IS NULL
      AND paidonce.watch_shop() IS NOT NULL
    GROUP BY 1, 2 HAVING count(*) = 1
$$;

-- From now on the payment names the order, as if a later event had added that.
CREATE OR REPLACE FUNCTION paidonce.watch_claim(p_scope text, p_payment_id text, p_order_id text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stored paidonce.payments := paidonce.payment_lock(p_scope, p_payment_id);
    payment paidonce.payments := stored;
BEGIN
    IF (stored.reference, stored.order_id, stored.account) IS NULL AND NOT stored.is_foreign AND
       paidonce.watch_only() THEN
        payment.reference := p_order_id;
        PERFORM paidonce.payment_refresh(payment, stored, paidonce.payment_read_facts(stored));
    END IF;
END $$;
