-- The pieces of SQL, about a row `o` of the shop's table, that orders_bind makes functions of.
-- p_currency in them stands in for an order's currency where that is needed to scale its amount.
CREATE OR REPLACE FUNCTION paidonce.orders_sql(p_mapping jsonb, OUT table_name text, OUT find_id text,
                                               OUT payable text, OUT amount text, OUT currency text, OUT columns text)
LANGUAGE plpgsql AS $$
DECLARE
    v_id record := paidonce.orders_column(p_mapping, 'id_column');
    v_state text := (paidonce.orders_column(p_mapping, 'state_column')).quoted;
    v_paid text := paidonce.orders_state_test(p_mapping, 'paid');
BEGIN
    SELECT format('%s.%I', relnamespace::regnamespace, relname) INTO table_name
    FROM pg_class WHERE oid = to_regclass(p_mapping->>'table');

    -- The reference takes the id's own type and collation, so that the id's index is used.
    find_id := format('DECLARE v_id %s %s; v_order paidonce.shop_order; BEGIN ',
                      v_id.type, CASE WHEN v_id.collatable THEN 'COLLATE "default"' END) ||
        CASE WHEN v_id.type IN ('text', 'character varying') THEN 'v_id := p_reference;'
             ELSE 'BEGIN v_id := p_reference; EXCEPTION WHEN data_exception OR check_violation THEN RETURN NULL; END;' END;

    payable := CASE WHEN p_mapping->'payable' ? '*' THEN format('(o.%s IS NULL OR NOT %s)', v_state, v_paid)
                    ELSE format('(o.%s IS NULL OR %s)', v_state, paidonce.orders_state_test(p_mapping, 'payable')) END;
    currency := coalesce('nullif(upper(btrim(o.' || (paidonce.orders_column(p_mapping, 'currency_column')).quoted || '::text)), '''')',
                         format('%L::text', p_mapping->>'currency'));
    amount := coalesce('o.' || (paidonce.orders_column(p_mapping, 'amount_column')).quoted, 'NULL') || '::numeric';
    IF p_mapping ? 'decimals' THEN
        amount := format('%s * (''1e-'' || coalesce(%L::jsonb->>coalesce(%s, p_currency), ''2''))::numeric',
                         amount, p_mapping->'decimals', currency);
    END IF;
    columns := format('o.%s::text, o.%s::text, %s, (%s) IS TRUE, (%s) IS TRUE, %s, %s', v_id.quoted, v_state, payable,
                      v_paid, paidonce.orders_state_test(p_mapping, 'refunded'), amount, currency);
END $$;
