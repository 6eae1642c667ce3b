-- The shop's view of its orders, where that is in a table: its own, or the built-in one.

CREATE OR REPLACE FUNCTION paidonce.table_stance(shop_order paidonce.shop_order) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN shop_order.is_paid THEN 'paid' WHEN shop_order.is_refunded THEN 'refunded'
                WHEN shop_order.is_payable THEN 'unpaid' ELSE 'unclear' END
$$;

-- A watched order as the table has it now; all NULL if that cannot be read.
CREATE OR REPLACE FUNCTION paidonce.watch_read_table(watched paidonce.watched_orders, p_currency text, p_mapping jsonb)
RETURNS paidonce.watched_orders LANGUAGE plpgsql AS $$
DECLARE
    shop_order paidonce.shop_order := paidonce.order_find(watched.order_id, p_currency);
BEGIN
    IF shop_order.refusal IS NOT NULL THEN
        RETURN NULL;
    ELSIF shop_order.id IS DISTINCT FROM watched.order_id THEN
        watched.stance := CASE WHEN watched.stance IS NOT NULL THEN 'deleted' END;
        RETURN watched;
    END IF;
    watched.is_old := watched.is_old AND
                      paidonce.watch_stance(watched.state, watched.stance, p_mapping) NOT IN ('unpaid', 'closed');
    watched.state := shop_order.state;
    watched.stance := paidonce.table_stance(shop_order);
    watched.total := shop_order.amount;
    watched.currency := shop_order.currency;
    RETURN watched;
END $$;

-- A table does not say what has changed. One join finds that out, four times within agree_within.
CREATE OR REPLACE FUNCTION paidonce.watch_sweep() RETURNS void LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    UPDATE paidonce.marks SET at = now() FROM paidonce.installation
    WHERE name = 'watch' AND at NOT BETWEEN now() - agree_within / 4 AND now() + interval '1 minute'
      AND paidonce.watch_only() AND paidonce.watch_shop() IS NULL;
    IF FOUND THEN
        INSERT INTO paidonce.watch_queue (order_id)
        SELECT coalesce(watched.order_id, shop_order.id COLLATE "C")
        FROM (SELECT * FROM paidonce.orders_all() WHERE id IS NOT NULL) shop_order
        FULL JOIN paidonce.watched_orders watched ON watched.order_id = shop_order.id COLLATE "C"
        WHERE watched.source IS NULL AND CASE
            WHEN shop_order.id IS NULL THEN watched.stance <> 'deleted'
            ELSE (shop_order.state, paidonce.table_stance(shop_order), shop_order.amount, shop_order.currency)
                 IS DISTINCT FROM (watched.state, watched.stance, watched.total, watched.currency) END;
    END IF;
END $$;

-- When watching begins, or its settings change. What a table has as paid by then is old, and needs no money.
CREATE OR REPLACE PROCEDURE paidonce.watch_configure() LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    before paidonce.installation := (SELECT installation FROM paidonce.installation);
    v_rules jsonb := jsonb_build_object('orders', before.orders,
                                        'gateways', before.sources->paidonce.watch_shop()->'gateways');
BEGIN
    IF NOT before.orders ? 'watch_only' OR v_rules = before.watch_rules THEN
        RETURN;
    END IF;
    UPDATE paidonce.installation SET watch_rules = v_rules;
    INSERT INTO paidonce.watch_queue (order_id)
    SELECT order_id FROM paidonce.watched_orders WHERE NOT is_old
    UNION
    SELECT coalesce(order_id, reference) FROM paidonce.payments
    WHERE is_observed AND coalesce(order_id, reference) IS NOT NULL;
    IF before.orders IS DISTINCT FROM before.watch_rules->'orders' THEN
        INSERT INTO paidonce.watched_orders (order_id, state, stance, total, currency, is_old)
        SELECT id, state, paidonce.table_stance(shop_order), amount, currency, true
        FROM paidonce.orders_all() shop_order WHERE id IS NOT NULL ON CONFLICT DO NOTHING;
    END IF;
END $$;
