-- Fees and payouts in a timeline.

-- A payment's fees, and the payouts that it and its refunds are in.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_fees(p_scope text, p_payment_id text) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT occurred_at, 7, 'fee', CASE WHEN fee < 0 THEN 'charged' ELSE 'given_back' END,
           'for ' || paidonce.movement_name(kind, payment_id, item_id) COLLATE "default", fee, fee_currency, NULL
    FROM paidonce.balance_counted WHERE payment_id = p_payment_id AND scope = p_scope AND fee <> 0
    UNION ALL
    SELECT coalesce((SELECT min(occurred_at) FROM paidonce.balance_lines
                     WHERE (payment_id, item_id, kind, scope) = ('', b.payout_id, 'payout', b.scope)), b.occurred_at),
           8, 'payout', 'includes',
           concat(paidonce.movement_name(b.kind, b.payment_id, b.item_id), ' is in payout ', b.payout_id)
               COLLATE "default",
           b.amount, b.currency, NULL
    FROM paidonce.balance_counted b
    WHERE b.payment_id = p_payment_id AND b.scope = p_scope AND b.payout_id IS NOT NULL;
END $$;

-- A payout, the sums of what explains it, and the first hundred of its lines that do not, each with the reason.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_payout(p_payout_id text) RETURNS SETOF paidonce.happening
LANGUAGE plpgsql STABLE SET jit = off SET TimeZone = 'UTC0' AS $$
BEGIN
    RETURN QUERY
    WITH payout AS MATERIALIZED (
        SELECT * FROM paidonce.payouts WHERE payout_id = p_payout_id
    ), lines AS (
        SELECT m.*, payout.paid_at, CASE
                   WHEN m.kind = 'other' THEN 'is no payment, refund or fee'
                   WHEN m.kind <> 'fee' AND NOT m.is_on_record THEN 'is not in the ledger'
                   WHEN m.kind <> 'fee' AND gross IS NULL THEN 'came to an unknown amount in ' || payout.currency
               END AS fault, gross, payout.currency AS paid_in
        FROM payout JOIN paidonce.balance_movements m USING (payout_id, scope),
             paidonce.movement_gross(payout.currency, m.amount, m.currency, m.booked_amount, m.booked_currency) gross
        WHERE NOT EXISTS (SELECT FROM payout other
                          WHERE other.scope = m.scope AND other.currency = m.currency AND m.currency <> payout.currency)
    )
    SELECT paid_at, 9, 'payout', state,
           concat('from ', source, CASE WHEN state = 'not_itemised' THEN '; nothing is known to belong to it'
                                        ELSE format('; %s is explained, and %s left over', explained, unexplained) END,
                  '; it came back at ' || paidonce.utc(failed_at)), amount, currency, NULL
    FROM payout
    UNION ALL
    SELECT paid_at, 7, 'sum', kind COLLATE "default", count(*) || ' in the ledger', sum(gross), paid_in, NULL
    FROM lines WHERE fault IS NULL AND kind <> 'fee' GROUP BY scope, paid_at, kind, paid_in
    UNION ALL
    SELECT paid_at, 8, 'sum', 'fees', count(*) || ' in all', sum(fee), fee_currency, NULL
    FROM lines WHERE fee <> 0 GROUP BY scope, paid_at, fee_currency
    UNION ALL
    (SELECT occurred_at, 6, 'line', 'left_over',
            paidonce.movement_name(kind, payment_id, item_id) COLLATE "default" || ' ' || fault, gross, paid_in, NULL
     FROM lines WHERE fault IS NOT NULL ORDER BY occurred_at LIMIT 100);
END $$;

-- A balance line's movement in words.
CREATE OR REPLACE FUNCTION paidonce.movement_name(p_kind text, p_payment_id text, p_item_id text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT concat_ws(' of ', CASE p_kind WHEN 'payment' THEN 'capture' WHEN 'other' THEN 'movement'
                                         ELSE replace(p_kind, '_', ' ') END || ' ' || nullif(p_item_id, ''),
                     'payment ' || nullif(p_payment_id, ''))
$$;
