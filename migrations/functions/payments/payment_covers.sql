-- Whether a payment was enough for its order and still stands.
CREATE OR REPLACE FUNCTION paidonce.payment_covers(p paidonce.payments) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (p.fit IN ('exact', 'over', 'accepted')) IS TRUE AND NOT paidonce.payment_returned(p)
$$;
