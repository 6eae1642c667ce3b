-- Whether a waiting payment's order has appeared. One that cannot be read counts, so that
-- payment_match reports it by itself and it holds up no other.
CREATE OR REPLACE FUNCTION paidonce.payment_can_match(p_reference text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (paidonce.order_find(p_reference)).id IS NOT NULL;
EXCEPTION WHEN data_exception THEN
    RETURN true;
END $$;
