-- Makes functions of the [orders] settings. Only those touch the shop's table.

-- Writes those functions as static SQL. They keep the search_path of the session that migrates, which the shop's own
-- triggers and operators rely on. No view is made: it would block the shop's ALTER TABLE.
--
--   order_find(reference)                  reads an order
--   order_lock(reference, currency)        reads and locks it
--   order_pay(payment)                     marks the payment's order paid, if it is payable
--   order_pay_first(payment)               likewise for the order that a payment names, but only if that has no other
--                                          payment, and is for exactly this money; gives only id, amount and currency
--   order_set_state(reference, state)
--   orders_all()                           reads every order
--   orders_awaited()                       the waiting payments whose orders exist by now
--
-- Where there is no such order, or none was changed, they give a row of NULLs.
CREATE OR REPLACE PROCEDURE paidonce.orders_bind(p_mapping jsonb) LANGUAGE plpgsql AS $bind$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
    v_state record := paidonce.orders_column(p_mapping, 'state_column');
    v_select text := format('SELECT %s INTO v_order FROM %s o WHERE %s = v_id', s.columns, s.table_name, s.id);
    v_pay text := format('UPDATE %s o SET %s = %L WHERE %s = v_id AND o.%2$s IS DISTINCT FROM %3$L AND %5$s',
                         s.table_name, v_state.quoted, p_mapping->>'paid', s.id, s.payable);
    v_check text := 'SET CONSTRAINTS ALL IMMEDIATE'; -- so that a deferred trigger refuses here, and not at the commit
    v_hurry text := $$IF p_patient IS NOT TRUE THEN SET LOCAL lock_timeout = '20ms'; END IF$$;
    v_currency text := 'p_currency text := p.currency;';
BEGIN
    -- Last, so that nobody's temporary table can stand in for one that a trigger names.
    PERFORM set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), 'pg_temp'), true);
    CALL paidonce.order_function(p_mapping, 'order_find(p_reference text, p_currency text DEFAULT NULL)',
                                 '', 'p_reference', ARRAY[v_select]);
    CALL paidonce.order_function(
        p_mapping, 'order_lock(p_reference text, p_currency text, p_patient boolean DEFAULT true)',
        '', 'p_reference', ARRAY[v_hurry, v_select || ' FOR NO KEY UPDATE']);
    CALL paidonce.order_function(p_mapping, 'order_pay(p paidonce.payments)', v_currency, 'p.order_id',
                                 ARRAY[format('%s RETURNING %s INTO v_order', v_pay, s.columns), v_check]);
    CALL paidonce.order_function(
        p_mapping, 'order_pay_first(p paidonce.payments, p_patient boolean)', v_currency, 'p.reference',
        ARRAY[v_hurry, format($$
            %1$s AND (%2$s = p.amount) IS NOT FALSE AND (%3$s = p.currency) IS NOT FALSE
            -- OFFSET keeps this a probe of the index. As a join it may be planned to read every payment.
            AND NOT EXISTS (SELECT FROM paidonce.payments q WHERE q.order_id = %4$s::text COLLATE "C" OFFSET 0)
            RETURNING %4$s::text, %2$s, %3$s INTO v_order.id, v_order.amount, v_order.currency$$,
            v_pay, s.amount, s.currency, s.id), v_check]);
    CALL paidonce.order_function(
        p_mapping, 'order_set_state(p_reference text, p_state text, p_currency text DEFAULT NULL)', '', 'p_reference',
        ARRAY[format('UPDATE %s o SET %s = p_state::%s WHERE %s = v_id RETURNING %s INTO v_order',
                     s.table_name, v_state.quoted, v_state.type, s.id, s.columns), v_check]);

    EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.orders_all(p_currency text DEFAULT NULL)
                    RETURNS SETOF paidonce.shop_order LANGUAGE sql STABLE AS %L',
                   format('SELECT %s FROM %s o', s.columns, s.table_name));
    CALL paidonce.orders_bind_awaited(p_mapping);
    PERFORM FROM paidonce.orders_all() LIMIT 1;
EXCEPTION WHEN cannot_coerce OR invalid_text_representation THEN
    RAISE 'does not hold numbers; name the column with the order''s total'
        USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = 'amount_column';
END $bind$;

-- Makes one function that runs statements on the order v_id, and returns v_order.
--
-- Whatever goes wrong in them is that one order's trouble: it is undone, and returned as the order's refusal. Only if
-- the whole table stays locked does the function fail, since no other order would fare better.
CREATE OR REPLACE PROCEDURE paidonce.order_function(p_mapping jsonb, p_signature text, p_variables text,
                                                    p_reference text, p_statements text[]) LANGUAGE plpgsql AS $make$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
BEGIN
    EXECUTE format($$CREATE OR REPLACE FUNCTION paidonce.%s RETURNS paidonce.shop_order LANGUAGE plpgsql
                     SET search_path FROM CURRENT SET lock_timeout = '400ms' AS %L$$, p_signature, format($$
        #variable_conflict use_variable
        DECLARE
            v_id %s;
            v_order paidonce.shop_order;
            %s
        BEGIN
            %s;
            %s;
            RETURN v_order;
        EXCEPTION WHEN OTHERS OR query_canceled OR assert_failure THEN
            IF SQLSTATE IN ('55P03', '57014') THEN -- lock_timeout, and statement_timeout
                PERFORM set_config('lock_timeout', CASE SQLSTATE WHEN '55P03' THEN '2s' ELSE '1ms' END, true);
                PERFORM FROM %s LIMIT 0;
            END IF;
            RETURN paidonce.order_refusal(SQLSTATE, SQLERRM);
        END$$,
        s.id_type, p_variables, format(s.set_id, p_reference), array_to_string(p_statements, E';\n'), s.table_name));
END $make$;

-- As order_find, for a person: an order that cannot be read is an error.
CREATE OR REPLACE FUNCTION paidonce.order_read(p_reference text) RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    o paidonce.shop_order := paidonce.order_find(p_reference);
BEGIN
    IF o.refusal IS NOT NULL THEN
        RAISE 'order % cannot be read: %', p_reference, o.refusal USING ERRCODE = 'PO002';
    END IF;
    RETURN o;
END $$;

-- An order of which nothing is known but the database's own words.
CREATE OR REPLACE FUNCTION paidonce.order_refusal(p_sqlstate text, p_message text) RETURNS paidonce.shop_order
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    o paidonce.shop_order;
BEGIN
    o.refusal := format('%s (%s)', left(p_message, 500), p_sqlstate);
    RETURN o;
END $$;

-- Makes orders_awaited. Many payments may wait, and the poller asks often, so it is one join. That is planned anew
-- each time, for the number of references that there really are.
CREATE OR REPLACE PROCEDURE paidonce.orders_bind_awaited(p_mapping jsonb) LANGUAGE plpgsql AS $bind$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
    v_type text := (paidonce.orders_column(p_mapping, 'id_column')).type;
BEGIN
    DROP FUNCTION IF EXISTS paidonce.order_id_of; -- whose type may change
    EXECUTE format('CREATE FUNCTION paidonce.order_id_of(p_reference text) RETURNS %s LANGUAGE plpgsql STABLE AS %L',
                   v_type, format('DECLARE v_id %s; BEGIN %s; RETURN v_id; END',
                                  s.id_type, format(s.set_id, 'p_reference')));
    EXECUTE format($$CREATE OR REPLACE FUNCTION paidonce.orders_awaited() RETURNS SETOF paidonce.payments
                     LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off
                     SET plan_cache_mode = force_custom_plan AS %L$$, format($$
        DECLARE
            v_ids %1$s[] := ARRAY(SELECT paidonce.order_id_of(reference) FROM paidonce.payments_awaiting());
        BEGIN
            v_ids := ARRAY(SELECT %3$s FROM %2$s o WHERE %3$s IN (SELECT unnest(v_ids)));
            RETURN QUERY SELECT * FROM paidonce.payments_awaiting()
            WHERE v_ids <> '{}' AND paidonce.order_id_of(reference) IN (SELECT unnest(v_ids)) ORDER BY waiting_since;
        END$$, v_type, s.table_name, s.id));
END $bind$;

-- The pieces of SQL, about a row `o` of the shop's table, that orders_bind makes functions of.
-- p_currency in them stands in for an order's currency where that is needed to scale its amount.
CREATE OR REPLACE FUNCTION paidonce.orders_sql(p_mapping jsonb, OUT table_name text, OUT id text, OUT id_type text,
                                               OUT set_id text, OUT payable text, OUT amount text, OUT currency text,
                                               OUT columns text)
LANGUAGE plpgsql AS $$
DECLARE
    v_id record := paidonce.orders_column(p_mapping, 'id_column');
    v_state text := (paidonce.orders_column(p_mapping, 'state_column')).quoted;
    v_paid text := paidonce.orders_state_test(p_mapping, 'paid');
BEGIN
    SELECT format('%s.%I', relnamespace::regnamespace, relname) INTO table_name
    FROM pg_class WHERE oid = to_regclass(p_mapping->>'table');

    -- The reference takes the id's own type and collation, so that the id's index is used.
    id := 'o.' || v_id.quoted;
    id_type := concat_ws(' ', v_id.type, CASE WHEN v_id.collatable THEN 'COLLATE "default"' END);
    set_id := CASE WHEN v_id.type IN ('text', 'character varying') THEN 'v_id := %s'
                   ELSE 'BEGIN v_id := %s; EXCEPTION WHEN data_exception OR check_violation THEN RETURN NULL; END' END;

    payable := CASE WHEN p_mapping->'payable' ? '*' THEN format('(o.%s IS NULL OR NOT %s)', v_state, v_paid)
                    ELSE format('(o.%s IS NULL OR %s)', v_state, paidonce.orders_state_test(p_mapping, 'payable')) END;
    currency := coalesce('nullif(upper(btrim(o.' || (paidonce.orders_column(p_mapping, 'currency_column')).quoted ||
                         '::text)), '''')', format('%L::text', p_mapping->>'currency'));
    amount := coalesce('o.' || (paidonce.orders_column(p_mapping, 'amount_column')).quoted, 'NULL') || '::numeric';
    IF p_mapping ? 'decimals' THEN
        amount := format('%s * (''1e-'' || coalesce(%L::jsonb->>coalesce(%s, p_currency), ''2''))::numeric',
                         amount, p_mapping->'decimals', currency);
    END IF;
    columns := format('%s::text, o.%s::text, %s, (%s) IS TRUE, (%s) IS TRUE, %s, %s, NULL::text', id, v_state, payable,
                      v_paid, paidonce.orders_state_test(p_mapping, 'refunded'), amount, currency);
END $$;

-- Looks up the column that an [orders] setting names. Gives NULLs if the setting is absent.
CREATE OR REPLACE FUNCTION paidonce.orders_column(p_mapping jsonb, p_setting text,
                                                  OUT quoted text, OUT type text, OUT collatable boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_table regclass := to_regclass(p_mapping->>'table');
BEGIN
    IF v_table IS NULL THEN
        RAISE 'there is no table %; name an existing one, in double quotes if it has capitals', p_mapping->>'table'
            USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = 'table';
    END IF;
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

-- SQL that tests whether the row `o` is in one of the states that an [orders] setting lists.
CREATE OR REPLACE FUNCTION paidonce.orders_state_test(p_mapping jsonb, p_setting text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_state record := paidonce.orders_column(p_mapping, 'state_column');
    v_labels text[] := ARRAY(SELECT jsonb_array_elements_text('[]'::jsonb || (p_mapping->p_setting)));
    v_label text;
BEGIN
    FOREACH v_label IN ARRAY v_labels LOOP
        EXECUTE format('SELECT %L::%s', v_label, v_state.type);
    END LOOP;
    RETURN format('o.%s = ANY (%L::%s[])', v_state.quoted, v_labels, v_state.type);
EXCEPTION WHEN data_exception OR check_violation THEN
    RAISE 'the state column, of type %, cannot hold "%"; set this to one of its values', v_state.type, v_label
        USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = p_setting;
END $$;
