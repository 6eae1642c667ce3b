-- The orders table against the mapping: for `check`, and as far as `migrate` refuses.

-- The caller rolls back.
CREATE OR REPLACE FUNCTION paidonce.check_orders(p_mapping jsonb) RETURNS SETOF paidonce.finding LANGUAGE plpgsql AS $$
DECLARE
    v_mapping jsonb := jsonb_build_object('table', 'paidonce.orders') || jsonb_strip_nulls(p_mapping);
    v_holds boolean := p_mapping = (SELECT orders FROM paidonce.installation);
    v_change text := paidonce.orders_table_change();
BEGIN
    RETURN NEXT ('orders_mapping'::text, v_holds, true,
                 format('[orders] %s what is installed', CASE WHEN v_holds THEN 'is' ELSE 'is not' END),
                 'run `paidonce migrate`'::text);
    IF v_change IS NOT NULL THEN
        RETURN NEXT ('orders_table'::text, false, true, v_change,
                     'correct [orders] if need be, and run `paidonce migrate`'::text);
    ELSIF v_holds THEN
        RETURN QUERY SELECT * FROM paidonce.check_index(v_mapping);
        RETURN NEXT paidonce.check_unique(v_mapping);
        RETURN NEXT paidonce.check_row_security(v_mapping);
        RETURN NEXT paidonce.check_amounts(v_mapping);
        RETURN NEXT CASE WHEN paidonce.watch_only() THEN paidonce.check_watched_states(v_mapping)
                         ELSE paidonce.check_labels() END;
        RETURN QUERY SELECT * FROM paidonce.check_left_unpaid();
        RETURN QUERY SELECT * FROM paidonce.check_update(v_mapping);
    END IF;
EXCEPTION WHEN OTHERS THEN
    RETURN NEXT ('orders_grants'::text, false, true, 'the orders cannot be read: ' || SQLERRM,
                 format('GRANT SELECT, UPDATE ON %s TO %I, or correct [orders] and run `paidonce migrate`',
                        v_mapping->>'table', current_user));
END $$;

-- For `migrate`: the faults with which payments would pay the wrong order, or find none.
CREATE OR REPLACE PROCEDURE paidonce.orders_refuse_faults(p_mapping jsonb) LANGUAGE plpgsql AS $$
DECLARE
    f paidonce.finding;
BEGIN
    FOREACH f IN ARRAY ARRAY[paidonce.check_row_security(p_mapping), paidonce.check_unique(p_mapping)] LOOP
        IF f.is_vital AND NOT f.holds THEN
            RAISE '%; %', f.finding, f.remedy USING ERRCODE = 'PO003', TABLE = 'orders',
                COLUMN = CASE f.name WHEN 'orders_unique' THEN 'id_column' ELSE 'table' END;
        END IF;
    END LOOP;
END $$;

-- The valid indexes that have the id among their columns.
CREATE OR REPLACE FUNCTION paidonce.orders_id_indexes(p_mapping jsonb) RETURNS SETOF pg_index LANGUAGE sql STABLE AS $$
    SELECT i.* FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey)
    WHERE i.indrelid = to_regclass(p_mapping->>'table') AND a.attname = (parse_ident(p_mapping->>'id_column'))[1]
      AND i.indisvalid
$$;

CREATE OR REPLACE FUNCTION paidonce.orders_have_unique_index(p_mapping jsonb) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.orders_id_indexes(p_mapping)
                   WHERE indisunique AND indnatts = 1 AND indpred IS NULL)
$$;

-- With `where`, the index may be a partial one, or have further columns. A partitioned table can have a unique one only
-- with its partition key, and a view has none of its own.
CREATE OR REPLACE FUNCTION paidonce.check_index(p_mapping jsonb) RETURNS SETOF paidonce.finding
LANGUAGE sql STABLE AS $$
    SELECT 'orders_index', holds, true,
           format('%s has %s %sindex on %s', name, CASE WHEN holds THEN 'a' ELSE 'no' END,
                  CASE relkind WHEN 'r' THEN 'unique ' ELSE 'usable ' END, id),
           format('CREATE %sINDEX ON %s (%s); without it each payment reads the whole table',
                  CASE relkind WHEN 'r' THEN 'UNIQUE ' END, name, id)
    FROM pg_class, LATERAL (
        SELECT p_mapping->>'table', p_mapping->>'id_column', paidonce.orders_have_unique_index(p_mapping) OR EXISTS (
            SELECT FROM paidonce.orders_id_indexes(p_mapping)
            WHERE relkind = 'p' OR (indisunique AND p_mapping ? 'where'))
        ) AS _ (name, id, holds)
    WHERE oid = to_regclass(p_mapping->>'table') AND relkind IN ('r', 'p')
$$;

CREATE OR REPLACE FUNCTION paidonce.check_unique(p_mapping jsonb) RETURNS paidonce.finding LANGUAGE plpgsql AS $$
DECLARE
    v_twice text;
BEGIN
    IF NOT paidonce.orders_have_unique_index(p_mapping) THEN
        SELECT id INTO v_twice FROM paidonce.orders_all() WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1 LIMIT 1;
    END IF;
    RETURN ('orders_unique'::text, v_twice IS NULL, true,
            coalesce('the id is not unique: more than one order has the id ' || v_twice, 'no two orders share an id'),
            'name a unique column, or leave the other rows out with [orders] where'::text);
END $$;

-- Under row-level security a role finds no order and updates none, without an error. It is sound if a policy lets
-- everyone at every row, or is meant for this role; else it is vital if no order can be seen at all.
CREATE OR REPLACE FUNCTION paidonce.check_row_security(p_mapping jsonb) RETURNS paidonce.finding LANGUAGE plpgsql AS $$
DECLARE
    v_table regclass := paidonce.orders_table(p_mapping);
    v_hidden boolean := row_security_active(v_table) AND EXISTS (
        SELECT FROM unnest(CASE WHEN paidonce.orders_are_written(p_mapping) THEN '{r,w}'
                                ELSE '{r}' END::"char"[]) command
        WHERE NOT EXISTS (
            SELECT FROM pg_policy, unnest(polroles) role
            WHERE polrelid = v_table AND polpermissive AND polcmd IN (command, '*')
              AND CASE role WHEN 0 THEN pg_get_expr(polqual, polrelid) = 'true' ELSE pg_has_role(role, 'USAGE') END));
BEGIN
    RETURN ('orders_row_security'::text, NOT v_hidden,
            CASE WHEN v_hidden THEN NOT EXISTS (SELECT FROM paidonce.orders_all()) ELSE true END,
            format('row-level security hides %s of %s from role %I',
                   CASE WHEN v_hidden THEN 'orders' ELSE 'no order' END, v_table, current_user),
            format('as its owner, run CREATE POLICY paidonce ON %s TO %I USING (true)', v_table, current_user));
END $$;

CREATE OR REPLACE FUNCTION paidonce.check_amounts(p_mapping jsonb) RETURNS paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT 'orders_amount', NOT (no_amount OR no_currency), false,
           CASE WHEN no_amount THEN 'no amount is checked, so a payment of 0.50 pays an order of 49.90'
                WHEN no_currency THEN 'no currency is checked, so 49.90 yen pay an order of 49.90 euros'
                ELSE 'payments are compared with the order''s total' END,
           format('set %s in [orders], remove `unchecked`, and run `paidonce migrate`',
                  CASE WHEN no_amount THEN 'amount_column or amount_sql' ELSE 'currency or currency_column' END)
    FROM (SELECT NOT p_mapping ?| '{amount_column,amount_sql}',
                 NOT p_mapping ?| '{currency,currency_column,currency_sql}') AS _ (no_amount, no_currency)
$$;

-- Whether the states that [orders] calls payable are those that the shop uses, going by a sample.
CREATE OR REPLACE FUNCTION paidonce.check_labels() RETURNS paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT 'orders_labels', coalesce(bool_or(is_payable) OR bool_and(is_paid OR is_refunded), true), false,
           'states in use from which no order is paid: ' ||
               coalesce(left(string_agg(DISTINCT state, ', ') FILTER (WHERE NOT (is_payable OR is_paid OR is_refunded)),
                             200), 'none'),
           'no order is payable; if new orders are in one of these states, add it to [orders] payable'
    FROM (SELECT * FROM paidonce.orders_all() LIMIT 100000) sample
$$;

-- The orders whose money was imported as history in the last month, and which the shop still has as unpaid.
CREATE OR REPLACE FUNCTION paidonce.check_left_unpaid() RETURNS SETOF paidonce.finding LANGUAGE sql AS $$
    SELECT 'orders_left_unpaid', false, false,
           format('%s orders were paid in an import of the past, and are still unpaid in the shop: %s', count(*),
                  left(string_agg(order_id, ', ' ORDER BY settled_at DESC), 300)),
           'to have paidonce pay and fulfil one, find its payment with `paidonce show ORDER`, and `paidonce attach` it'
    FROM paidonce.settlements, paidonce.order_find(order_id) o
    WHERE is_observed AND covered AND settled_at > now() - interval '30 days' AND o.is_payable
      AND NOT paidonce.watch_only()
      AND EXISTS (SELECT FROM paidonce.payments WHERE order_id = settlements.order_id AND is_silent)
    HAVING count(*) > 0
$$;

-- Pays and refunds a real order, triggers, constraints and on_paid included, and undoes it.
CREATE OR REPLACE FUNCTION paidonce.check_update(p_mapping jsonb) RETURNS SETOF paidonce.finding
LANGUAGE plpgsql AS $$
DECLARE
    shop_order paidonce.shop_order := coalesce((SELECT a FROM paidonce.orders_all() a WHERE is_payable LIMIT 1),
                                      (SELECT a FROM paidonce.orders_all() a LIMIT 1));
    payment paidonce.payments := jsonb_populate_record(NULL::paidonce.payments, jsonb_build_object(
        'payment_id', 'paidonce_check', 'order_id', shop_order.id, 'amount', shop_order.amount,
        'currency', shop_order.currency));
    v_step text := 'paid';
BEGIN
    IF NOT paidonce.orders_are_written(p_mapping) THEN
        RETURN NEXT ('orders_update'::text, true, false,
                     CASE WHEN paidonce.watch_only() THEN 'paidonce only watches: it changes and fulfils no order'
                          ELSE 'orders are only read' END, ''::text);
        RETURN;
    END IF;
    PERFORM paidonce.check_changed(shop_order, paidonce.order_lock(shop_order.id, NULL));
    PERFORM paidonce.check_changed(shop_order, paidonce.order_pay(payment)) WHERE shop_order.is_payable;
    v_step := 'refunded';
    PERFORM paidonce.check_changed(shop_order, paidonce.order_refund(payment));
    RAISE USING ERRCODE = 'PO000';
EXCEPTION
    WHEN SQLSTATE 'PO000' THEN
        RETURN NEXT ('orders_update'::text, true, true,
                     coalesce('a trial update of order ' || shop_order.id || ' worked, and was rolled back',
                              'orders may be updated, but there is none to try it on'), ''::text);
    WHEN insufficient_privilege THEN
        RETURN NEXT ('orders_grants'::text, false, true, SQLERRM,
                     format('GRANT SELECT, UPDATE ON %s TO %I', p_mapping->>'table', current_user));
    WHEN OTHERS THEN
        RETURN NEXT ('orders_update'::text, false, true,
                     format('order %s cannot be marked %s: %s', shop_order.id, v_step, SQLERRM),
                     'change that constraint or trigger, or [orders]; until then no order is marked'::text);
END $$;

CREATE OR REPLACE FUNCTION paidonce.check_changed(shop_order paidonce.shop_order, p_changed paidonce.shop_order)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF p_changed.refusal_code = '42501' THEN
        RAISE insufficient_privilege USING MESSAGE = p_changed.refusal;
    ELSIF p_changed.refusal IS NOT NULL OR p_changed.id IS DISTINCT FROM shop_order.id THEN
        RAISE '%', coalesce(p_changed.refusal, 'a trigger or a row-level security policy skipped the row');
    END IF;
END $$;
