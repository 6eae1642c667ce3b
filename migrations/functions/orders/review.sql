-- One look at all orders after an upgrade, and after watching has ended: `migrate` asks for it with a mark.

-- Holds the fulfilments that a chargeback should have stopped, and flags the watched orders that nobody has seen to.
-- It is repeated for a minute, for the payments that were being booked while `migrate` ran.
CREATE OR REPLACE PROCEDURE paidonce.orders_review() LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    PERFORM FROM paidonce.marks WHERE name = 'orders_unreviewed' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM paidonce.fulfilment_follow_money(order_id)
    FROM paidonce.settlements settlement
    WHERE order_id IN (SELECT order_id FROM paidonce.outbox_runs WHERE topic = 'order.paid' AND ended_at IS NULL)
      AND paidonce.settlement_charged_back(settlement) > 0;

    INSERT INTO paidonce.attention_items (reason, scope, subject, source, payment_id)
    SELECT 'left_unpaid', scope, payment_id, source, payment_id
    FROM paidonce.settlements settlement JOIN paidonce.payments payment USING (order_id)
    WHERE settlement.is_observed AND covered AND NOT is_silent AND NOT paidonce.watch_only()
      AND paidonce.payment_key(payment) = paid_by[cardinality(paid_by)]
      AND order_id IN (SELECT id COLLATE "C" FROM paidonce.orders_all() WHERE is_payable)
    ON CONFLICT DO NOTHING;
    CALL paidonce.watch_end();
    DELETE FROM paidonce.marks WHERE name = 'orders_unreviewed' AND at < now() - interval '1 minute';
END $$;
