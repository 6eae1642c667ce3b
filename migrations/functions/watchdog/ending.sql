-- When watching ends, the ordinary items of each payment take over from the watchdog's.

-- A disagreement stays open only if no other item has the order.
CREATE OR REPLACE PROCEDURE paidonce.watch_end() LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    v_orders text[] COLLATE "C";
BEGIN
    IF paidonce.watch_only() THEN
        RETURN;
    END IF;
    PERFORM paidonce.watch_lock();
    WITH queued AS (DELETE FROM paidonce.watch_queue RETURNING order_id),
         watched AS (DELETE FROM paidonce.watched_orders RETURNING order_id, waits_since)
    SELECT ARRAY(SELECT order_id FROM watched WHERE waits_since IS NOT NULL UNION TABLE queued) INTO v_orders;
    UPDATE paidonce.installation SET watch_rules = NULL WHERE watch_rules IS NOT NULL;

    PERFORM paidonce.order_flag(shop_order)
    FROM unnest(v_orders) named, paidonce.order_find(named) shop_order WHERE shop_order.id IS NOT NULL;
    PERFORM paidonce.attention_sync(payment, '{}', ARRAY[CASE state WHEN 'paid' THEN 'unknown_order'
                                                                    ELSE 'unknown_payment' END])
    FROM paidonce.payments payment
    WHERE order_id IS NULL AND reference = ANY (v_orders) AND num_nulls(account, recurrence) = 2
      AND CASE state WHEN 'paid' THEN NOT paidonce.payment_returned(payment) ELSE refunded > 0 END;
    DELETE FROM paidonce.attention_items
    WHERE reason = 'shop_silent' OR (reason = 'disagreement' AND resolved_at IS NULL AND
          order_id IN (SELECT order_id FROM paidonce.attention WHERE payment_id IS NOT NULL));
END $$;
