-- A payment's refunds in one currency, or in any if that is NULL. Providers report them one by one,
-- as running totals, or both, so each way is a lower bound and the higher one counts:
--   refunded = max(sum of refunds not failed, highest running total - sum of failed refunds)
-- `issued` includes the failed ones, and so never falls.
CREATE OR REPLACE FUNCTION paidonce.refund_totals(p_scope text, p_payment_id text, p_currency text,
    OUT refunded numeric, OUT issued numeric, OUT disagree boolean)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    WITH facts AS (
        SELECT * FROM paidonce.payment_facts
        WHERE payment_id = p_payment_id AND scope = p_scope AND (currency = p_currency) IS NOT FALSE
    ), refunds AS (
        SELECT coalesce(max(amount) FILTER (WHERE fact = 'refund'), max(amount), 0) AS amount,
               bool_or(fact = 'refund_failed') AS failed,
               max(occurred_at) FILTER (WHERE fact = 'refund_failed') AS failed_at
        FROM facts WHERE fact IN ('refund', 'refund_failed') GROUP BY item_id
    ), latest AS (
        SELECT amount, occurred_at FROM facts WHERE fact = 'refund_total'
        ORDER BY occurred_at DESC NULLS LAST, amount DESC LIMIT 1
    ), sums AS (
        SELECT coalesce(sum(r.amount) FILTER (WHERE NOT failed), 0) AS standing,
               coalesce(sum(r.amount) FILTER (WHERE failed), 0) AS failed,
               coalesce(sum(r.amount) FILTER (WHERE failed_at >= latest.occurred_at), 0) AS failed_since_latest,
               bool_or(failed_at < latest.occurred_at) AS latest_postdates_failure
        FROM refunds r LEFT JOIN latest ON true
    )
    SELECT greatest(standing, highest - failed), greatest(standing + failed, highest),
           -- Such a total has the failure taken out already, and the formula would take it out again.
           (latest_postdates_failure AND (SELECT amount FROM latest) - failed_since_latest <> standing) IS TRUE
    INTO refunded, issued, disagree
    FROM sums, (SELECT max(amount) AS highest FROM facts WHERE fact = 'refund_total') totals;
END $$;
