-- Whether all of a payment's money has gone back.
CREATE OR REPLACE FUNCTION paidonce.payment_returned(p paidonce.payments) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p.reversed OR (p.refunded > 0 AND p.refunded >= p.amount) IS TRUE
$$;
