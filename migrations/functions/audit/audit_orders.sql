-- One fulfilment per order, for enough money, and none lost. The state column is not checked: once
-- an order is settled, it is the shop's to move on.
CREATE OR REPLACE FUNCTION paidonce.audit_orders() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    WITH money AS (
        SELECT order_id, bool_or(paidonce.payment_covers(p)) AS covered,
               bool_or(fit = 'accepted' OR (fit IN ('exact', 'over') AND (amount < owed) IS NOT TRUE)) AS sufficed,
               bool_or(a.id IS NOT NULL) AS asked
        FROM paidonce.payments p
        LEFT JOIN (SELECT id, subject, scope AS item_scope FROM paidonce.attention_items WHERE reason IN ('already_paid', 'not_payable')) a
          ON a.subject = p.payment_id AND a.item_scope = p.scope
        WHERE order_id IS NOT NULL GROUP BY order_id
    ), fulfilments AS (
        SELECT order_id, count(*) AS jobs, bool_and(state = 'cancelled') AS cancelled
        FROM paidonce.jobs WHERE topic = 'order.paid' GROUP BY order_id
    )
    SELECT v.violation, order_id, v.detail
    FROM money FULL JOIN fulfilments USING (order_id) FULL JOIN (SELECT order_id, true AS refunded FROM paidonce.refunded_orders) r USING (order_id),
    LATERAL (VALUES
        (jobs > 1, 'fulfilled_twice', jobs || ' order.paid jobs'),
        (jobs > 0 AND sufficed IS NOT TRUE, 'fulfilled_unpaid', 'no payment was enough for it'),
        (covered AND NOT asked AND (jobs IS NULL OR cancelled), 'fulfilment_missing', 'it is paid for, but has no live order.paid job'),
        (covered AND NOT asked AND refunded, 'refund_state_wrong', 'it stands as refunded, but a payment covers it'),
        (jobs > 0 AND sufficed AND NOT covered AND refunded IS NULL, 'refund_state_wrong', 'its money has gone back, but it does not stand as refunded')
    ) AS v (violated, violation, detail)
    WHERE v.violated
$$;
