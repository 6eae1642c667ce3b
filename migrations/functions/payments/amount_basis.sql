-- Where a payment's amount comes from.
CREATE OR REPLACE FUNCTION paidonce.amount_basis(p_reported numeric, p_owed numeric) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_reported IS NOT NULL THEN 'reported' WHEN p_owed IS NOT NULL THEN 'order' ELSE 'unknown' END
$$;
