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
RETURNS TABLE (p paidonce.payments, has_failed boolean) LANGUAGE sql STABLE AS $$
    SELECT p, CASE WHEN state <> 'paid' THEN EXISTS (
        SELECT FROM paidonce.payment_facts f
        WHERE f.payment_id = p_payment_id AND f.scope = p_scope AND f.fact = 'payment_reversed') END
    FROM paidonce.payments p WHERE payment_id = p_payment_id AND scope = p_scope OFFSET 0
$$;

-- The rows that speak of a payment as a whole.
CREATE OR REPLACE FUNCTION paidonce.compare_payments(p_scope text, p_rows paidonce.export_row[])
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT r.place, d.difference, d.ours
    FROM unnest(p_rows) r
    LEFT JOIN LATERAL (SELECT (p).*, has_failed FROM paidonce.compare_ours(p_scope, r.payment)) p ON true,
    LATERAL (VALUES
        ('paid', p.state IS DISTINCT FROM 'paid' AND p.has_failed IS NOT TRUE, 'missing_here', p.state),
        ('paid', p.has_failed OR (p.reversed AND (r.refunded >= r.amount) IS NOT TRUE), 'state_differs',
         'failed, or taken back'),
        ('paid', (p.amount <> r.amount AND r.amount IS DISTINCT FROM coalesce(p.held, p.authorised)) OR
         p.currency <> r.currency, 'amount_differs', concat_ws(' ', p.amount, p.currency)),
        ('paid', p.reference <> r.reference, 'order_differs', 'for order ' || p.reference),
        ('paid', p.state = 'paid' AND NOT p.reversed AND p.refunded < r.refunded AND
         (p.currency = r.currency) IS NOT FALSE, 'refund_missing_here', p.refunded::text),
        ('paid', p.state = 'paid' AND p.refunded > r.refunded, 'refund_missing_there', p.refunded::text),
        -- Webhooks report only what was collected, but an earlier file may have had the whole.
        ('not_collected', p.state = 'paid' AND NOT p.reversed AND p.paid_event LIKE 'file:%', 'amount_differs',
         concat_ws(' ', p.amount, p.currency, 'paid')),
        ('mentioned', p.state IS DISTINCT FROM 'paid', 'unmatched', p.state)
    ) AS d (fact, differs, difference, ours)
    WHERE r.fact IN ('paid', 'not_collected', 'mentioned') AND d.fact = r.fact AND d.differs
$$;

-- Captures. Where none is on record, those that come to the whole payment say nothing new: a provider that captures
-- by itself reports only the payment.
CREATE OR REPLACE FUNCTION paidonce.compare_captures(p_scope text, p_rows paidonce.export_row[])
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT r.place, d.difference, d.ours
    FROM (SELECT *, sum(amount) OVER (PARTITION BY payment COLLATE "C") AS total
          FROM unnest(p_rows) WHERE fact = 'captured') r
    LEFT JOIN LATERAL (SELECT (p).*, has_failed FROM paidonce.compare_ours(p_scope, r.payment)) p ON true
    LEFT JOIN LATERAL (SELECT amount FROM paidonce.payment_facts
                       WHERE p.in_parts AND payment_id = r.payment AND scope = p_scope AND fact = 'captured'
                         AND item_id = r.id OFFSET 0) f ON true,
    LATERAL (VALUES
        (p.state IS DISTINCT FROM 'paid' AND p.has_failed IS NOT TRUE, 'missing_here', p.state),
        (p.has_failed OR (p.reversed AND NOT (p.in_parts AND f.amount IS NULL)), 'state_differs',
         'failed, or taken back'),
        (p.state = 'paid' AND f.amount IS NULL AND p.currency = r.currency AND
         (p.in_parts OR (p.amount <> r.total AND NOT p.reversed)), 'capture_missing_here',
         concat_ws(' ', p.amount, p.currency)),
        (f.amount <> r.amount OR p.currency <> r.currency, 'amount_differs',
         concat_ws(' ', coalesce(f.amount, p.amount), p.currency)),
        (p.reference <> r.reference, 'order_differs', 'for order ' || p.reference)
    ) AS d (differs, difference, ours)
    WHERE d.differs
$$;

-- Refunds, chargebacks and the undoing of either. One that is not known by its id may have a twin (twins.sql), or be
-- within a running total of refunds. One that is not in its payment's currency cannot be matched to a total.
CREATE OR REPLACE FUNCTION paidonce.compare_returns(p_scope text, p_rows paidonce.export_row[])
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    WITH listed AS (
        SELECT *, max(currency) FILTER (WHERE fact IN ('paid', 'captured')) OVER payment AS paid_in,
               min(at) OVER payment AS earliest
        FROM unnest(p_rows)
        WHERE payment IN (SELECT payment FROM unnest(p_rows) WHERE fact ~ '^(refund|chargeback)')
        WINDOW payment AS (PARTITION BY payment COLLATE "C")
    ), found AS MATERIALIZED (
        SELECT r.*, coalesce(p.currency, r.paid_in, r.currency) AS due_in, p.reversed, f.item_id AS stored_id,
               f.amount AS stored_amount, f.currency AS stored_in
        FROM listed r
        LEFT JOIN LATERAL (SELECT * FROM paidonce.payments WHERE payment_id = r.payment AND scope = p_scope OFFSET 0) p
            ON true
        LEFT JOIN LATERAL (
            SELECT * FROM paidonce.payment_facts WHERE payment_id = r.payment AND scope = p_scope
            AND (fact = r.fact OR -- as in twin_facts
                 ARRAY[fact::text, r.fact] <@ '{refund,chargeback}' AND NOT paidonce.twin_was_read(event_id))
            AND item_id = (SELECT coalesce(paidonce.twin_known(p_scope, r.payment, r.fact, r.id, true), r.id))
            AND p.has_facts ORDER BY fact <> r.fact LIMIT 1) f ON true
        WHERE r.fact ~ '^(refund|chargeback)'
    ), paired AS (
        -- Candidates are shared by the rows of one amount, and those that a row names are spoken for.
        SELECT r.*, c.count - count(*) FILTER (WHERE c.is_own) OVER alike >=
                    count(*) FILTER (WHERE stored_id IS NULL) OVER (alike ORDER BY at, place) AS has_twin, c.is_own
        FROM found r, LATERAL (
            SELECT count(*), bool_or(item_id = r.stored_id) AS is_own
            FROM paidonce.twin_candidates(p_scope, r.payment, r.fact, r.id, true, r.amount, r.currency, r.earliest)) c
        WINDOW alike AS (PARTITION BY payment COLLATE "C", fact, amount, currency)
    ), judged AS (
        SELECT *, sum(amount) FILTER (WHERE stored_id IS NULL AND NOT has_twin)
                  OVER (PARTITION BY payment COLLATE "C", fact, currency) AS unknown
        FROM paired
    )
    SELECT place,
           CASE WHEN stored_id IS NOT NULL THEN CASE WHEN is_own IS NOT TRUE THEN 'amount_differs' END
                WHEN currency <> due_in THEN 'amount_differs'
                WHEN has_twin THEN NULL
                WHEN fact <> 'refund' THEN fact || '_missing_here'
                WHEN reversed OR unknown <= paidonce.refunds_unnamed(p_scope, payment, currency) THEN NULL
                ELSE 'refund_missing_here' END,
           CASE WHEN stored_id IS NOT NULL THEN concat_ws(' ', stored_amount, stored_in)
                WHEN currency <> due_in THEN 'a payment in ' || due_in END
    FROM judged
    WHERE stored_id IS NULL OR (is_own AND stored_id = id) OR (stored_amount <> amount AND stored_in = currency)
$$;

-- What running totals say is refunded, beyond the refunds that are known one by one.
CREATE OR REPLACE FUNCTION paidonce.refunds_unnamed(p_scope text, p_payment_id text, p_currency text) RETURNS numeric
LANGUAGE sql STABLE AS $$
    SELECT max(amount) FILTER (WHERE fact = 'refund_total') - coalesce(sum(amount) FILTER (WHERE fact = 'refund'), 0)
    FROM paidonce.payment_facts WHERE payment_id = p_payment_id AND scope = p_scope AND currency = p_currency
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
