-- A provider's export against what is stored.

-- Compares rows of an export, which are all those of their payments, and returns the differences in the order in which
-- to book them. A row without a difference moves no money that is not booked, but is yet to be put on record.
CREATE OR REPLACE FUNCTION paidonce.reconcile_compare_rows(p_scope text, p_rows jsonb)
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
    v_rows paidonce.export_row[] := ARRAY(SELECT jsonb_populate_recordset(NULL::paidonce.export_row, p_rows));
BEGIN
    RETURN QUERY
    SELECT * FROM (SELECT * FROM paidonce.compare_payments(p_scope, v_rows)
                   UNION ALL SELECT * FROM paidonce.compare_captures(p_scope, v_rows)
                   UNION ALL SELECT * FROM paidonce.compare_returns(p_scope, v_rows)) d
    ORDER BY d.difference IS NOT NULL, d.place, d.difference NOT LIKE '%missing_here';
END $$;

-- A payment as it stands here, if it does. A file cannot tell whether a failure that is on record came before its
-- payment or took it back, so that is a person's to decide.
CREATE OR REPLACE FUNCTION paidonce.compare_ours(p_scope text, p_payment_id text)
RETURNS TABLE (payment paidonce.payments, has_failed boolean) LANGUAGE sql STABLE AS $$
    SELECT payment, CASE WHEN state <> 'paid' THEN EXISTS (
        SELECT FROM paidonce.payment_facts f
        WHERE f.payment_id = p_payment_id AND f.scope = p_scope AND f.kind = 'payment_reversed') END
    FROM paidonce.payments payment WHERE payment_id = p_payment_id AND scope = p_scope OFFSET 0
$$;

-- The rows that speak of a payment as a whole. Nearly all rows are such, and the expressions of a VALUES list would be
-- set up anew for each.
CREATE OR REPLACE FUNCTION paidonce.compare_payments(p_scope text, p_rows paidonce.export_row[])
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT r.place, d.difference, d.ours
    FROM unnest(p_rows) r
    LEFT JOIN LATERAL (SELECT (ours.payment).*, has_failed
                       FROM paidonce.compare_ours(p_scope, r.payment) ours) p ON true,
    LATERAL (
        SELECT 'missing_here', p.state
        WHERE r.fact = 'paid' AND p.state IS DISTINCT FROM 'paid' AND p.has_failed IS NOT TRUE
        UNION ALL SELECT 'state_differs', 'failed, or taken back'
        WHERE r.fact = 'paid' AND (p.has_failed OR (p.reversed AND (r.refunded >= r.amount) IS NOT TRUE))
        UNION ALL SELECT 'amount_differs', concat_ws(' ', p.amount, p.currency)
        WHERE r.fact = 'paid' AND (p.currency <> r.currency OR (
            p.amount <> r.amount AND NOT paidonce.amount_was_held(p_scope, r.payment, r.amount)))
        UNION ALL SELECT 'order_differs', 'for order ' || p.reference
        WHERE r.fact = 'paid' AND p.reference <> r.reference
        UNION ALL SELECT 'refund_missing_here', p.refunded::text
        WHERE r.fact = 'paid' AND p.state = 'paid' AND NOT p.reversed AND p.refunded < r.refunded
          AND (p.currency = r.currency) IS NOT FALSE
        UNION ALL SELECT 'refund_missing_there', p.refunded::text
        WHERE r.fact = 'paid' AND p.state = 'paid' AND p.refunded > r.refunded
        UNION ALL SELECT NULL, NULL -- its webhook stated no time, and came late, in another month
        WHERE r.fact = 'paid' AND p.paid_at IS NULL AND p.matched_at > r.at + interval '1 day' AND NOT p.reversed
          AND paidonce.ledger_period(p.matched_at) <> paidonce.ledger_period(r.at)
          AND (p.amount, p.currency, p.reference) = (coalesce(r.amount, p.amount), coalesce(r.currency, p.currency),
                                                     coalesce(r.reference, p.reference))
        -- Webhooks report only what was collected, but an earlier file may have had the whole.
        UNION ALL SELECT 'amount_differs', concat_ws(' ', p.amount, p.currency, 'paid')
        WHERE r.fact = 'not_collected' AND p.state = 'paid' AND NOT p.reversed
          AND paidonce.event_origin(p.paid_event) = 'file'
        UNION ALL SELECT 'unmatched', p.state WHERE r.fact = 'mentioned' AND p.state IS DISTINCT FROM 'paid'
        OFFSET 0
    ) AS d (difference, ours)
    WHERE r.fact IN ('paid', 'not_collected', 'mentioned')
$$;

-- Whether this much was held or authorised for a payment, of which another amount was then collected.
CREATE OR REPLACE FUNCTION paidonce.amount_was_held(p_scope text, p_payment_id text, p_amount numeric) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT coalesce(bool_or(kind = 'held' AND amount = p_amount) OR
                    (bool_or(kind = 'paid' AND amount = p_amount) AND bool_or(kind LIKE 'capture%')), false)
    FROM paidonce.payment_facts WHERE payment_id = p_payment_id AND scope = p_scope
$$;

-- Captures. Where none is on record, those that come to the whole payment say nothing new: a provider that captures
-- by itself reports only the payment.
CREATE OR REPLACE FUNCTION paidonce.compare_captures(p_scope text, p_rows paidonce.export_row[])
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT r.place, d.difference, d.ours
    FROM (SELECT *, sum(amount) OVER (PARTITION BY payment COLLATE "C") AS total
          FROM unnest(p_rows) WHERE fact = 'captured') r
    LEFT JOIN LATERAL (SELECT (ours.payment).*, has_failed
                       FROM paidonce.compare_ours(p_scope, r.payment) ours) p ON true
    LEFT JOIN LATERAL (SELECT min(amount) FILTER (WHERE kind = 'captured' AND item_id = r.id) AS amount,
                              count(occurred_at) FILTER (WHERE kind = 'captured' AND item_id = r.id) > 0 AS is_dated,
                              count(*) > 0 AS has_captures
                       FROM paidonce.payment_facts WHERE p.has_facts AND payment_id = r.payment AND scope = p_scope
                         AND kind IN ('captured', 'capture_failed', 'hold_released')) f ON true,
    LATERAL (VALUES
        (p.state IS DISTINCT FROM 'paid' AND p.has_failed IS NOT TRUE, 'missing_here', p.state),
        (p.has_failed OR (p.reversed AND NOT (f.has_captures AND f.amount IS NULL)), 'state_differs',
         'failed, or taken back'),
        (p.state = 'paid' AND f.amount IS NULL AND p.currency = r.currency AND
         (f.has_captures OR (p.amount <> r.total AND NOT p.reversed)), 'capture_missing_here',
         concat_ws(' ', p.amount, p.currency)),
        (f.amount <> r.amount OR p.currency <> r.currency, 'amount_differs',
         concat_ws(' ', coalesce(f.amount, p.amount), p.currency)),
        (f.amount = r.amount AND p.currency = r.currency AND NOT (f.is_dated OR p.reversed) AND r.at IS NOT NULL AND
         (p.reference = r.reference) IS NOT FALSE, NULL, NULL), -- it is the first to state the time
        (p.reference <> r.reference, 'order_differs', 'for order ' || p.reference)
    ) AS d (differs, difference, ours)
    WHERE d.differs
$$;

-- Refunds, chargebacks and the undoing of either, payment by payment.
CREATE OR REPLACE FUNCTION paidonce.compare_returns(p_scope text, p_rows paidonce.export_row[])
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT found.*
    FROM (SELECT payment, max(currency) FILTER (WHERE fact IN ('paid', 'captured')) AS paid_in,
                 array_agg(ROW(payment, p_scope, fact, id, NULL, at, amount, currency, place, 'file', now(), id,
                               id NOT LIKE 'file/%')::paidonce.payment_facts ORDER BY place)
                     FILTER (WHERE fact ~ '^(refund|chargeback)') AS returns
          FROM unnest(p_rows)
          WHERE payment IN (SELECT payment FROM unnest(p_rows) WHERE fact ~ '^(refund|chargeback)')
          GROUP BY payment) listed,
         paidonce.compare_returns_of(p_scope, payment, paid_in, returns) found
$$;

-- p_listed has a payment's rows as facts, each with the row's place, and they are paired as receiving them would. A
-- refund that is neither known nor paired may be within a running total, unless it is not in its payment's currency.
CREATE OR REPLACE FUNCTION paidonce.compare_returns_of(p_scope text, p_payment_id text, p_paid_in text,
                                                       p_listed paidonce.payment_facts[])
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE plpgsql STABLE AS $$
DECLARE
    payment paidonce.payments := (SELECT stored FROM paidonce.payments stored
                                  WHERE payment_id = p_payment_id AND scope = p_scope);
    v_facts paidonce.payment_facts[] := CASE WHEN payment.has_facts THEN paidonce.payment_read_facts(payment) END;
    v_taken text[] := ARRAY(SELECT item_id FROM unnest(p_listed));
    v_due_in text := coalesce(payment.currency, p_paid_in);
    v_unknown paidonce.payment_facts[] := '{}';
    listed paidonce.payment_facts;
    known paidonce.payment_facts;
    v_pair text;
BEGIN
    FOREACH listed IN ARRAY p_listed LOOP
        known := paidonce.fact_known_by_id(listed, v_facts);
        IF listed.kind = 'refund_failed' THEN
            known := paidonce.facts_find(coalesce(v_facts, '{}'), listed.kind, coalesce(known.item_id, listed.item_id));
        END IF;
        IF known.amount <> listed.amount AND known.currency = listed.currency AND
           (known.kind <> 'chargeback' OR known.origin <> 'api_list') THEN
            RETURN QUERY SELECT listed.place, 'amount_differs', concat_ws(' ', known.amount, known.currency);
        ELSIF known.kind IS NOT NULL THEN
            RETURN QUERY SELECT listed.place, NULL, NULL WHERE paidonce.row_adds_to(listed, known, v_facts);
        ELSIF listed.currency <> v_due_in THEN
            RETURN QUERY SELECT listed.place, 'amount_differs', 'a payment in ' || v_due_in;
        ELSE
            v_pair := (SELECT item_id FROM paidonce.fact_lookalike(listed, v_facts, v_taken) WHERE is_same);
            v_taken := array_remove(v_taken || v_pair, NULL);
            v_unknown := CASE WHEN v_pair IS NULL THEN v_unknown || listed ELSE v_unknown END;
            RETURN QUERY SELECT listed.place, NULL, NULL WHERE v_pair IS NOT NULL;
        END IF;
    END LOOP;
    RETURN QUERY
    SELECT unknown.place, CASE
        WHEN kind = 'refund' AND (payment.reversed OR sum(amount) OVER (PARTITION BY kind, currency) <=
                                                      paidonce.refunds_unnamed(v_facts, currency))
        THEN NULL ELSE kind || '_missing_here' END COLLATE "default", NULL
    FROM unnest(v_unknown) unknown;
END $$;

-- Whether a row of something that is known is worth putting on record: it is the first to state a time, or the first
-- row of a chargeback, which then pairs with no other row.
CREATE OR REPLACE FUNCTION paidonce.row_adds_to(listed paidonce.payment_facts, known paidonce.payment_facts,
                                                p_facts paidonce.payment_facts[])
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT known.kind = listed.kind AND NOT bool_or(paidonce.fact_is_row(report)) AND
           (listed.kind LIKE 'chargeback%' OR (count(occurred_at) = 0 AND listed.occurred_at IS NOT NULL))
    FROM unnest(p_facts) report WHERE (kind, item_id) = (known.kind, known.item_id)
$$;

-- What running totals say is refunded, beyond the refunds that are known one by one.
CREATE OR REPLACE FUNCTION paidonce.refunds_unnamed(p_facts paidonce.payment_facts[], p_currency text) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT max(amount) FILTER (WHERE kind = 'refund_total') - coalesce(sum(amount) FILTER (WHERE kind = 'refund'), 0)
    FROM unnest(paidonce.facts_merged(coalesce(p_facts, '{}'))) WHERE currency = p_currency
$$;

-- The one currency of a scope's payments or, if it has none, of the orders in a JSON array; else NULL.
CREATE OR REPLACE FUNCTION paidonce.reconcile_currency(p_scope text, p_orders jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_found text[] := ARRAY(SELECT DISTINCT currency FROM (
        SELECT currency FROM paidonce.payments WHERE scope = p_scope AND currency IS NOT NULL LIMIT 1000) _);
BEGIN
    IF v_found = '{}' THEN
        v_found := ARRAY(SELECT DISTINCT o.currency
                         FROM jsonb_array_elements_text(p_orders) reference, paidonce.order_find(reference) o
                         WHERE o.currency IS NOT NULL);
    END IF;
    RETURN CASE WHEN cardinality(v_found) = 1 THEN v_found[1] END;
END $$;

-- For each id of a JSON array, in its order: the payment of the scope that is booked under it, or else the only one
-- whose events name it as their charge, refund or dispute; else NULL.
CREATE OR REPLACE FUNCTION paidonce.reconcile_find_payments(p_scope text, p_ids jsonb) RETURNS TABLE (payment text)
LANGUAGE plpgsql STABLE SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH sought AS (
        SELECT id COLLATE "C", place FROM jsonb_array_elements_text(p_ids) WITH ORDINALITY AS _ (id, place)
    ), named AS (
        SELECT alias, payment_id FROM paidonce.aliases WHERE alias IN (SELECT id FROM sought)
        UNION -- those that the poller has yet to collect
        SELECT alias COLLATE "C", e.subject FROM paidonce.event_log e, paidonce.event_aliases(e) alias
        WHERE e.received_at >= (SELECT at FROM paidonce.marks WHERE name = 'aliases') AND e.scope = p_scope
    ), led_to AS (
        SELECT alias, min(payment_id) AS payment_id FROM named JOIN paidonce.payments USING (payment_id)
        WHERE scope = p_scope GROUP BY alias HAVING count(*) = 1
    )
    SELECT coalesce(own.payment_id, led_to.payment_id) COLLATE "default"
    FROM sought LEFT JOIN led_to ON alias = id
    LEFT JOIN paidonce.payments own ON own.payment_id = id AND own.scope = p_scope AND own.state = 'paid'
    ORDER BY place;
END $$;
