-- $1 an order
SELECT *, missing > 0 AND verdict <> 'refunded' AS is_short FROM paidonce.order_status($1)
