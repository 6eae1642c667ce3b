-- Whether the states that [orders] calls payable are those that the shop uses, going by a sample.
CREATE OR REPLACE FUNCTION paidonce.check_labels() RETURNS paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT 'orders_labels', coalesce(bool_or(is_payable) OR bool_and(is_paid OR is_refunded), true), false,
           'states in use from which no order is paid: ' ||
               coalesce(left(string_agg(DISTINCT state, ', ') FILTER (WHERE NOT (is_payable OR is_paid OR is_refunded)), 200), 'none'),
           'no order is payable; if new orders are in one of these states, add it to [orders] payable'
    FROM (SELECT * FROM paidonce.orders_all() LIMIT 100000) sample
$$;
