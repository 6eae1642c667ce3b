-- Turns the [orders] settings into pieces of SQL about a row `o` of the shop's table, and refuses those that do not
-- fit.

-- In `amount`, p_currency stands in where the order has no currency and one is needed to scale its total.
CREATE OR REPLACE FUNCTION paidonce.orders_sql(p_mapping jsonb, OUT table_name text, OUT id text, OUT admitted text,
                                               OUT allowed text, OUT payable text, OUT amount text, OUT currency text,
                                               OUT columns text) LANGUAGE plpgsql AS $$
DECLARE
    v_state text := 'o.' || (paidonce.orders_column(p_mapping, 'state_column')).quoted;
    v_paid text := coalesce(paidonce.orders_expression(p_mapping, 'paid_if', 'boolean'),
                            paidonce.orders_state_test(p_mapping, 'paid'));
    v_sum text := paidonce.orders_expression(p_mapping, 'amount_sql', 'numeric');
BEGIN
    table_name := paidonce.orders_table(p_mapping);
    id := 'o.' || (paidonce.orders_column(p_mapping, 'id_column')).quoted;
    admitted := coalesce(paidonce.orders_expression(p_mapping, 'where', 'boolean'), 'true');
    allowed := coalesce(paidonce.orders_expression(p_mapping, 'payable_if', 'boolean'), 'true');
    payable := format('(%s AND %s) IS TRUE', allowed, CASE
        WHEN v_state IS NULL OR p_mapping->'payable' ? '*' THEN format('(%s) IS NOT TRUE', v_paid)
        ELSE format('(%s IS NULL OR %s)', v_state, paidonce.orders_state_test(p_mapping, 'payable')) END);

    currency := format($q$nullif(upper(btrim(%s::text)), '')$q$, coalesce(
        paidonce.orders_expression(p_mapping, 'currency_sql', 'text'),
        'o.' || (paidonce.orders_column(p_mapping, 'currency_column')).quoted, quote_nullable(p_mapping->>'currency')));
    amount := coalesce(v_sum, 'o.' || (paidonce.orders_column(p_mapping, 'amount_column')).quoted, 'NULL') ||
    '::numeric';
    IF p_mapping->>'amount_unit' = 'minor' THEN
        amount := format('%s * (''1e-'' || coalesce(paidonce.currency_decimals(coalesce(%s, p_currency)), 2))::numeric',
                         amount, currency);
    END IF;

    v_state := coalesce(v_state, format($q$CASE WHEN %s THEN 'paid' WHEN %s THEN 'pending' ELSE 'closed' END$q$,
                                        v_paid, payable));
    columns := format('%s::text, (%s)::text, %s, (%s) IS TRUE, (%s) IS TRUE, %s, %s, NULL::text, NULL::text, false', id,
                      v_state, payable, v_paid,
                      coalesce(paidonce.orders_state_test(p_mapping, 'refunded'), 'false'), amount, currency);
END $$;

-- The table, with its schema.
CREATE OR REPLACE FUNCTION paidonce.orders_table(p_mapping jsonb) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF to_regclass(p_mapping->>'table') IS NULL THEN
        RAISE 'there is no table %; name an existing one, in double quotes if it has capitals', p_mapping->>'table'
            USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = 'table';
    END IF;
    RETURN (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
            WHERE oid = to_regclass(p_mapping->>'table'));
END $$;

-- Looks up the column that a setting names. Gives NULLs if the setting is absent.
CREATE OR REPLACE FUNCTION paidonce.orders_column(p_mapping jsonb, p_setting text,
                                                  OUT quoted text, OUT type text, OUT collatable boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_table regclass := paidonce.orders_table(p_mapping);
BEGIN
    -- The type without its length or scale: a cast to varchar(8) would cut a longer reference to fit.
    SELECT quote_ident(attname), format_type(atttypid, -1), attcollation <> 0 INTO quoted, type, collatable
    FROM pg_attribute WHERE attrelid = v_table AND attnum > 0 AND attname = (parse_ident(p_mapping->>p_setting))[1];
    IF NOT FOUND AND p_mapping ? p_setting THEN
        RAISE '% has no column %; choose from %', v_table, p_mapping->>p_setting,
            (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
             WHERE attrelid = v_table AND attnum > 0 AND NOT attisdropped)
            USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = p_setting;
    END IF;
END $$;

-- Tests whether the row is in one of the states that a setting lists. NULL if there is no state column.
CREATE OR REPLACE FUNCTION paidonce.orders_state_test(p_mapping jsonb, p_setting text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_state record := paidonce.orders_column(p_mapping, 'state_column');
    v_labels text[] := ARRAY(SELECT jsonb_array_elements_text('[]'::jsonb || (p_mapping->p_setting)));
    v_label text;
BEGIN
    IF v_state.quoted IS NULL THEN
        RETURN NULL;
    END IF;
    FOREACH v_label IN ARRAY v_labels LOOP
        EXECUTE format('SELECT %L::%s', v_label, v_state.type);
    END LOOP;
    RETURN format('o.%s = ANY (%L::%s[])', v_state.quoted, v_labels, v_state.type);
EXCEPTION WHEN data_exception OR check_violation THEN
    RAISE 'the state column, of type %, cannot hold "%"; set this to one of its values', v_state.type, v_label
        USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = p_setting;
END $$;

-- The owner's expression in a setting, in parentheses; NULL if the setting is absent.
CREATE OR REPLACE FUNCTION paidonce.orders_expression(p_mapping jsonb, p_setting text, p_type text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_sql text := '(' || (p_mapping->>p_setting) || E'\n)'; -- it may end in a comment
BEGIN
    IF v_sql IS NOT NULL THEN
        PERFORM paidonce.orders_compile(p_setting, format('SELECT FROM %s o WHERE %s', paidonce.orders_table(p_mapping),
            CASE p_type WHEN 'boolean' THEN v_sql ELSE format('%s::%s IS NULL', v_sql, p_type) END));
    END IF;
    RETURN v_sql;
END $$;

-- What follows SET: the state, if there is a column and p_state is SQL for it, and the owner's assignments in a
-- setting. NULL if there is nothing to assign, or paidonce is not to write.
CREATE OR REPLACE FUNCTION paidonce.orders_assignments(p_mapping jsonb, p_state text, p_setting text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_state record := paidonce.orders_column(p_mapping, 'state_column');
    v_sql text := nullif(concat_ws(', ', v_state.quoted || ' = ' || p_state || '::' || v_state.type,
                                   (p_mapping->>p_setting) || E'\n'), '');
BEGIN
    IF p_mapping ? p_setting AND paidonce.orders_are_written(p_mapping) THEN
        PERFORM paidonce.orders_compile(p_setting,
                                        format('UPDATE %s o SET %s', paidonce.orders_table(p_mapping), v_sql));
    END IF;
    RETURN CASE WHEN paidonce.orders_are_written(p_mapping) THEN v_sql END;
END $$;

CREATE OR REPLACE FUNCTION paidonce.orders_are_written(p_mapping jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT NOT p_mapping ?| '{read_only,watch_only}'
$$;

-- Plans a statement as the bound functions will, without running it, and blames the setting for what goes wrong.
CREATE OR REPLACE FUNCTION paidonce.orders_compile(p_setting text, p_statement text) RETURNS void
LANGUAGE plpgsql AS $compile$
BEGIN
    EXECUTE format('DO %L', format($$
        #variable_conflict use_column
        <<once>> DECLARE
            %s
            state text;
            line text;
        BEGIN
            FOR line IN EXPLAIN %s LOOP END LOOP;
        END$$, CASE WHEN p_setting LIKE 'set%' THEN 'payment paidonce.shop_payment;' END, p_statement));
EXCEPTION WHEN OTHERS THEN
    RAISE '%; the order''s row is called o', SQLERRM USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = p_setting;
END $compile$;

-- How a reference becomes a value of the id column: with the id's own type and collation, so that its index is used.
-- `assign` has a %s for the reference, and leaves the function with NULL if that can be no id.
CREATE OR REPLACE FUNCTION paidonce.orders_id_sql(p_mapping jsonb, OUT type text, OUT declaration text, OUT assign text)
LANGUAGE sql STABLE AS $$
    SELECT type, concat_ws(' ', 'id', type, CASE WHEN collatable THEN 'COLLATE "default"' END),
           CASE WHEN type IN ('text', 'character varying') THEN 'once.id := %s'
                ELSE 'BEGIN once.id := %s; EXCEPTION WHEN data_exception OR check_violation THEN RETURN NULL; END' END
    FROM paidonce.orders_column(p_mapping, 'id_column')
$$;
