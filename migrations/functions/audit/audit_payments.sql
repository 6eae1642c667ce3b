-- The ledger holds, for each payment, exactly what its row and its facts say.
CREATE OR REPLACE FUNCTION paidonce.audit_payments() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    WITH refunds AS (
        SELECT *, (paidonce.refund_totals(scope, payment_id, currency)).refunded
        FROM (SELECT DISTINCT payment_id, scope, currency FROM paidonce.payment_facts WHERE fact IN ('refund', 'refund_total')) _
    ), expected (payment_id, scope, what, currency, amount) AS (
        SELECT payment_id, scope, 'paid', currency, amount FROM paidonce.payments
        WHERE state = 'paid' AND (amount IS NOT NULL OR order_id IS NOT NULL)
        UNION ALL
        SELECT payment_id, scope, 'returned', currency, -max(amount)
        FROM (SELECT payment_id, scope, currency, amount FROM paidonce.payments WHERE reversed
              UNION ALL SELECT payment_id, scope, currency, refunded FROM refunds) _
        GROUP BY payment_id, scope, currency HAVING max(amount) <> 0
        UNION ALL
        SELECT payment_id, scope, fact || ' ' || item_id, coalesce(f.currency, p.currency),
               coalesce(f.amount, p.amount) * CASE fact WHEN 'chargeback' THEN -1 ELSE 1 END
        FROM paidonce.payment_facts f JOIN paidonce.payments p USING (payment_id, scope)
        WHERE fact IN ('chargeback', 'chargeback_reversed') AND (f.amount IS NOT NULL OR p.amount_basis IS NOT NULL)
    ), booked (payment_id, scope, what, currency, amount) AS (
        SELECT subject, scope, CASE WHEN kind ~ '^(refund|payment_reversed)' THEN 'returned' ELSE operation END, currency, sum(amount)
        FROM paidonce.ledger_entries WHERE account IS NULL
        GROUP BY 1, 2, 3, 4 HAVING sum(amount) <> 0 OR bool_and(kind !~ '^(refund|payment_reversed)')
    )
    SELECT CASE WHEN b.what IS NULL THEN 'payment_not_booked' ELSE 'payment_booked_wrongly' END, coalesce(e.payment_id, b.payment_id),
           format('%s: expected %s, booked %s', coalesce(e.what, b.what), coalesce(nullif(concat_ws(' ', e.amount, e.currency), ''), 'nothing'),
                  coalesce(nullif(concat_ws(' ', b.amount, b.currency), ''), 'nothing'))
    FROM expected e FULL JOIN booked b ON (b.payment_id, b.scope, b.what) = (e.payment_id, e.scope, e.what)
     AND CASE WHEN e.what = 'returned' THEN e.currency IS NOT DISTINCT FROM b.currency ELSE true END
    WHERE e.what IS NULL OR b.what IS NULL OR e.amount IS DISTINCT FROM b.amount OR e.currency <> b.currency
    UNION ALL
    SELECT 'refund_total_wrong', p.payment_id, format('stands at %s, but its refunds come to %s', p.refunded, coalesce(sum(r.refunded), 0))
    FROM paidonce.payments p
    LEFT JOIN refunds r ON r.payment_id = p.payment_id AND r.scope = p.scope AND r.currency = p.currency
    WHERE p.currency IS NOT NULL
    GROUP BY p.payment_id, p.scope HAVING p.refunded <> coalesce(sum(r.refunded), 0)
$$;
