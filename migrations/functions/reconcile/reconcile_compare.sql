-- Compares a provider's paid payments with ours, and returns those that differ. `place` is the
-- position in p_rows, from 0. A file cannot tell whether a failure that is on record here came before
-- its payment or took it back, so that is state_differs, and a person's to decide.
CREATE OR REPLACE FUNCTION paidonce.reconcile_compare(p_scope text, p_rows jsonb)
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT (r.n - 1)::integer, d.difference, d.ours
    FROM ROWS FROM (jsonb_to_recordset(p_rows) AS (id text, reference text, amount numeric, currency text, refunded numeric))
         WITH ORDINALITY AS r (id, reference, amount, currency, refunded, n)
    LEFT JOIN LATERAL (
        SELECT *, CASE WHEN state <> 'paid' THEN EXISTS (SELECT FROM paidonce.payment_facts f WHERE f.payment_id = r.id AND f.scope = p_scope
                                                                                               AND f.fact = 'payment_reversed') END AS has_failed
        FROM paidonce.payments WHERE payment_id = r.id AND scope = p_scope OFFSET 0) p ON true,
    LATERAL (VALUES
        (p.state IS DISTINCT FROM 'paid' AND p.has_failed IS NOT TRUE, 'missing_here', p.state),
        (p.has_failed OR (p.reversed AND (r.refunded >= r.amount) IS NOT TRUE), 'state_differs', 'failed, or taken back'),
        (p.amount <> r.amount OR p.currency <> r.currency, 'amount_differs', concat_ws(' ', p.amount, p.currency)),
        (p.reference <> r.reference, 'order_differs', 'for order ' || p.reference),
        (p.state = 'paid' AND NOT p.reversed AND p.refunded < r.refunded AND (p.currency = r.currency) IS NOT FALSE,
         'refund_missing_here', p.refunded::text),
        (p.state = 'paid' AND p.refunded > r.refunded, 'refund_missing_there', p.refunded::text)
    ) AS d (differs, difference, ours)
    WHERE d.differs
$$;
