-- The ledger entries of a period, as rows of money_sums.
CREATE OR REPLACE FUNCTION paidonce.money_summed(p_from timestamptz, p_to timestamptz) RETURNS SETOF paidonce.money_sums
LANGUAGE sql STABLE AS $$
    SELECT paidonce.hour_of(booked_at), account IS NOT NULL, currency,
           sum(greatest(amount, 0 * amount)), sum(least(amount, 0 * amount)) -- a zero with the same decimals
    FROM paidonce.ledger_entries WHERE booked_at >= p_from AND booked_at < p_to AND amount IS NOT NULL GROUP BY 1, 2, 3
$$;
