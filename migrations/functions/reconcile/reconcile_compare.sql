-- Compares a provider's paid payments with ours, and returns those that differ. `place` is the
-- position in p_rows, from 0.
CREATE OR REPLACE FUNCTION paidonce.reconcile_compare(p_scope text, p_rows jsonb)
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT (r.n - 1)::integer, d.difference, d.ours
    FROM ROWS FROM (jsonb_to_recordset(p_rows) AS (id text, amount numeric, currency text, refunded numeric))
         WITH ORDINALITY AS r (id, amount, currency, refunded, n)
    LEFT JOIN LATERAL (SELECT * FROM paidonce.payments WHERE payment_id = r.id AND scope = p_scope OFFSET 0) p ON true,
    LATERAL (VALUES
        (p.state IS DISTINCT FROM 'paid', 'missing_here', p.state),
        (p.amount <> r.amount OR p.currency <> r.currency, 'amount_differs', concat_ws(' ', p.amount, p.currency)),
        (p.state = 'paid' AND p.refunded < r.refunded AND (p.currency = r.currency) IS NOT FALSE, 'refund_missing_here', p.refunded::text),
        (p.state = 'paid' AND p.refunded > r.refunded, 'refund_missing_there', p.refunded::text)
    ) AS d (differs, difference, ours)
    WHERE d.differs
$$;
