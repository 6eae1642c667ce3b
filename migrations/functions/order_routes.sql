-- PUT and GET .../orders. These two run as their owner, so the responder's role needs no table.

-- Makes or changes an unpaid order of the built-in table, and settles it if its money is there. Returns as order_get
-- does, or NULL if the order is paid and differs.
CREATE OR REPLACE FUNCTION paidonce.order_put(p_id text, p_amount numeric, p_currency text, p_state text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2500ms'
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    v_payments paidonce.payments[] := ARRAY(
        SELECT q FROM paidonce.payments q
        WHERE state = 'paid' AND account IS NULL AND (order_id = p_id OR (order_id IS NULL AND reference = p_id))
        ORDER BY scope, payment_id);
    p paidonce.payments;
    o record;
BEGIN
    IF paidonce.orders_label('table') IS NOT NULL THEN
        RAISE 'orders are in the shop''s own table; run `paidonce migrate`' USING ERRCODE = 'PO001';
    END IF;
    PERFORM paidonce.commit_durably(), (SELECT count(paidonce.lock_subject(scope, payment_id)) FROM unnest(v_payments));
    INSERT INTO paidonce.orders VALUES (p_id, p_state, p_amount, p_currency) ON CONFLICT DO NOTHING;
    SELECT * INTO o FROM paidonce.orders WHERE id = p_id COLLATE "default" FOR NO KEY UPDATE;

    IF o.state NOT IN ('pending', 'cancelled') OR EXISTS (SELECT FROM paidonce.settlements WHERE order_id = p_id) THEN
        RETURN CASE WHEN (o.amount, o.currency, 'pending') = (p_amount, p_currency, p_state)
                    THEN paidonce.order_get(p_id) END;
    END IF;
    UPDATE paidonce.orders SET state = p_state, amount = p_amount, currency = p_currency
    WHERE id = o.id AND (state, amount, currency) IS DISTINCT FROM (p_state, p_amount, p_currency);
    PERFORM paidonce.order_meet_again(p_id, v_payments) WHERE FOUND;
    FOREACH p IN ARRAY v_payments LOOP
        PERFORM paidonce.payment_match(p.scope, p.payment_id) WHERE NOT paidonce.payment_is_resolved(p);
    END LOOP;
    RETURN paidonce.order_get(p_id);
END $$;

-- An unsettled order's total has changed, so its locked payments are held against the new one.
CREATE OR REPLACE FUNCTION paidonce.order_meet_again(p_id text, p_payments paidonce.payments[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.payments;
BEGIN
    FOR p IN SELECT q.* FROM unnest(p_payments) locked JOIN paidonce.payments q USING (payment_id, scope)
             WHERE q.order_id = p_id AND q.fit <> 'accepted' ORDER BY q.matched_at LOOP
        PERFORM paidonce.payment_save(paidonce.payment_meet(p, paidonce.order_read(p_id)), p);
    END LOOP;
END $$;

-- Whether a person has dealt with a payment that did not pay its order.
CREATE OR REPLACE FUNCTION paidonce.payment_is_resolved(p paidonce.payments) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.attention_items
                   WHERE subject = p.payment_id AND scope = p.scope AND resolved_at IS NOT NULL
                     AND reason IN ('not_payable', 'amount_mismatch'))
$$;

-- How an order stands, with amounts as text; NULL if there is none. Payments in another currency are left out.
CREATE OR REPLACE FUNCTION paidonce.order_get(p_id text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    o paidonce.shop_order := paidonce.order_read(p_id);
    v_zero numeric := round(0, coalesce(paidonce.currency_decimals(o.currency), 0));
BEGIN
    RETURN (SELECT jsonb_build_object(
                'id', o.id, 'state', o.state, 'amount', paidonce.total_rounded(o.amount, o.currency)::text,
                'currency', o.currency, 'paid', (v_zero + coalesce(sum(amount), 0))::text,
                'refunded', (v_zero + coalesce(sum(CASE WHEN reversed THEN amount ELSE refunded END), 0))::text)
            FROM paidonce.payments WHERE order_id = o.id AND fit <> 'currency' HAVING o.id IS NOT NULL);
END $$;

REVOKE ALL ON FUNCTION paidonce.order_put(text, numeric, text, text), paidonce.order_get(text) FROM PUBLIC;
