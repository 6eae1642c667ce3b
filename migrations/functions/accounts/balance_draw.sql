-- Takes a debit from any free slot with the headroom for it. Returns false, holding no lock, if
-- there is none. The block is what lets go of a slot that was locked and then found too small.
CREATE OR REPLACE FUNCTION paidonce.balance_draw(p_account text, p_currency text, p_change numeric) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_drawn boolean;
BEGIN
    UPDATE paidonce.balances SET amount = amount + p_change, headroom = headroom + p_change
    WHERE account = p_account AND currency = p_currency
      AND slot = (SELECT slot FROM paidonce.balances
                  WHERE account = p_account AND currency = p_currency AND (headroom + p_change < 0) IS NOT TRUE
                  LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING true INTO STRICT v_drawn;
    RETURN true;
EXCEPTION WHEN no_data_found THEN
    RETURN false;
END $$;
