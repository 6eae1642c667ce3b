-- PUT and GET .../orders. These two run as their owner, so the responder's role needs no table.

-- Makes or changes an unpaid order of the built-in table, and settles it if its money is there. Returns as order_get
-- does, or NULL if the order is paid and differs. While watching, and only then, there is a p_refunded, and the order
-- is taken as the shop states it.
CREATE OR REPLACE FUNCTION paidonce.order_put(p_id text, p_amount numeric, p_currency text, p_state text,
                                              p_refunded numeric) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2500ms'
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF paidonce.orders_setting('table') IS NOT NULL THEN
        RAISE 'orders are in the shop''s own table; run `paidonce migrate`' USING ERRCODE = 'PO001';
    ELSIF paidonce.watch_only() <> (p_refunded IS NOT NULL) THEN
        RAISE 'watch_only has changed; run `paidonce migrate`' USING ERRCODE = 'PO001';
    END IF;
    PERFORM paidonce.commit_durably();
    LOOP
        BEGIN
            PERFORM paidonce.watch_put(p_id, p_refunded) WHERE paidonce.watch_only();
            RETURN CASE WHEN paidonce.order_store(p_id, p_amount, p_currency, p_state)
                        THEN paidonce.order_get(p_id) END;
        EXCEPTION WHEN SQLSTATE 'PO005' THEN -- its locks are released, and the next try waits for the newcomer
        END;
    END LOOP;
END $$;

-- Locks the order's payments and then the order, as an event does. A payment that comes in between has met the old
-- total, and to wait for it now could deadlock, so that is the error PO005.
CREATE OR REPLACE FUNCTION paidonce.order_store(p_id text, p_amount numeric, p_currency text, p_state text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    payment paidonce.payments;
    o record;
BEGIN
    PERFORM paidonce.lock_subject(scope, payment_id) FROM paidonce.payments_naming(p_id);
    INSERT INTO paidonce.orders VALUES (p_id, p_state, p_amount, p_currency) ON CONFLICT DO NOTHING;
    SELECT * INTO o FROM paidonce.orders WHERE id = p_id COLLATE "default" FOR NO KEY UPDATE;

    IF NOT paidonce.watch_only() AND
       (o.state NOT IN ('pending', 'cancelled') OR EXISTS (SELECT FROM paidonce.settlements WHERE order_id = p_id)) THEN
        RETURN (o.amount, o.currency, 'pending') = (p_amount, p_currency, p_state);
    ELSIF NOT (SELECT bool_and(paidonce.try_lock_subject(scope, payment_id)) FROM paidonce.payments_naming(p_id)) THEN
        RAISE SQLSTATE 'PO005';
    END IF;
    UPDATE paidonce.orders SET state = p_state, amount = p_amount, currency = p_currency
    WHERE id = o.id AND (state, amount, currency) IS DISTINCT FROM (p_state, p_amount, p_currency);
    FOR payment IN SELECT * FROM paidonce.payments_naming(p_id) q
             WHERE NOT paidonce.payment_is_resolved(q) AND paidonce.try_lock_subject(scope, payment_id) LOOP
        PERFORM paidonce.payment_match(payment.scope, payment.payment_id);
    END LOOP;
    RETURN true;
END $$;

-- The paid payments that are an order's or wait for it, in the sequence in which they are locked.
CREATE OR REPLACE FUNCTION paidonce.payments_naming(p_id text) RETURNS SETOF paidonce.payments
LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.payments
    WHERE state = 'paid' AND account IS NULL AND (order_id = p_id OR (order_id IS NULL AND reference = p_id))
    ORDER BY scope, payment_id
$$;

-- How an order stands, with amounts as text; NULL if there is none. Payments in another currency are left out.
CREATE OR REPLACE FUNCTION paidonce.order_get(p_id text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    shop_order paidonce.shop_order := paidonce.order_read(p_id);
    v_zero numeric := round(0, coalesce(paidonce.currency_decimals(shop_order.currency), 0));
BEGIN
    RETURN (SELECT jsonb_build_object(
                'id', shop_order.id, 'state', shop_order.state, 'currency', shop_order.currency,
                'amount', paidonce.total_rounded(shop_order.amount, shop_order.currency)::text,
                'paid', (v_zero + coalesce(sum(amount), 0))::text,
                'refunded', (v_zero + coalesce(sum(CASE WHEN reversed THEN amount ELSE refunded END), 0))::text)
            FROM paidonce.payments WHERE order_id = shop_order.id AND fit <> 'currency'
            HAVING shop_order.id IS NOT NULL);
END $$;
