-- A shop that paidonce only watches.

-- While watching: the orders with a payment on which the shop's table and paidonce differ, the latest first. A state
-- that the mapping does not know, such as shipped, counts as paid.
CREATE OR REPLACE FUNCTION paidonce.watch_disagreements()
RETURNS TABLE (order_id text, shop_state text, paidonce_state text, detail text) LANGUAGE sql AS $$
    SELECT p.order_id, o.state, ours, CASE ours
        WHEN 'paid' THEN 'it is paid for, but the shop has it as ' || coalesce(o.state, 'unpaid')
        WHEN 'refunded' THEN 'its money has gone back, but the shop has it as ' || o.state
        ELSE 'its payments are not enough, but the shop has it as ' || o.state END
    FROM (SELECT order_id, max(matched_at) AS matched_at FROM paidonce.payments
          WHERE paidonce.watch_only() AND order_id IS NOT NULL AND is_observed GROUP BY order_id) p
    LEFT JOIN paidonce.settlements s USING (order_id), paidonce.order_find(p.order_id) o,
    LATERAL (SELECT CASE WHEN s.covered THEN 'paid' WHEN NOT s.covered THEN 'refunded' ELSE 'unpaid' END) AS _ (ours)
    WHERE CASE ours WHEN 'paid' THEN o.is_payable OR o.is_refunded
                    WHEN 'refunded' THEN o.is_paid AND paidonce.orders_setting('refunded') IS NOT NULL
                    ELSE o.is_paid END
    ORDER BY p.matched_at DESC
$$;
