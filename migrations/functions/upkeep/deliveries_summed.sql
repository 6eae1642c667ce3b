-- The deliveries of a period, as rows of delivery_sums.
CREATE OR REPLACE FUNCTION paidonce.deliveries_summed(p_from timestamptz, p_to timestamptz) RETURNS SETOF paidonce.delivery_sums
LANGUAGE sql STABLE AS $$
    SELECT paidonce.hour_of(received_at), source, decision, count(*), max(received_at)
    FROM paidonce.deliveries WHERE received_at >= p_from AND received_at < p_to GROUP BY 1, 2, 3
$$;
