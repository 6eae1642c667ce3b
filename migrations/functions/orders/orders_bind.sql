-- Writes the only functions that touch the shop's table, as static SQL. They keep the search_path
-- of the session that migrates, which the shop's own triggers and operators rely on. A reference
-- that is no order gives a row of NULLs. No view is made: it would block the shop's ALTER TABLE.
--
--   order_find(reference)                  reads an order
--   order_lock(reference, currency)        reads and locks it
--   order_pay(reference, amount, currency) marks it paid if it is payable, was never settled, and
--                                          is for exactly that money, where both sides state it; gives
--                                          only its id, amount and currency
--   order_set_state(reference, state)
--   orders_all()                           reads every order
CREATE OR REPLACE PROCEDURE paidonce.orders_bind(p_mapping jsonb) LANGUAGE plpgsql AS $bind$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
    v_id text := (paidonce.orders_column(p_mapping, 'id_column')).quoted;
    v_state record := paidonce.orders_column(p_mapping, 'state_column');
    v_select text := format('SELECT %s INTO v_order FROM %s o WHERE o.%s = v_id', s.columns, s.table_name, v_id);
    v_function record;
BEGIN
    -- Last, so that nobody's temporary table can stand in for one that a trigger names.
    PERFORM set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), 'pg_temp'), true);
    FOR v_function IN VALUES
        ('order_find(p_reference text, p_currency text DEFAULT NULL)', 'STABLE', v_select),
        ('order_lock(p_reference text, p_currency text)', '', v_select || ' FOR NO KEY UPDATE'),
        ('order_pay(p_reference text, p_amount numeric, p_currency text)', '', format($$
            UPDATE %1$s o SET %2$s = %3$L
            WHERE o.%4$s = v_id AND o.%2$s IS DISTINCT FROM %3$L AND %5$s
              AND (%6$s = p_amount) IS NOT FALSE AND (%7$s = p_currency) IS NOT FALSE
              -- OFFSET keeps this a probe of the index. As a join it may be planned to read every job.
              AND NOT EXISTS (SELECT FROM paidonce.jobs j WHERE j.subject = o.%4$s::text COLLATE "C" AND j.topic = 'order.paid' OFFSET 0)
            RETURNING o.%4$s::text, %6$s, %7$s INTO v_order.id, v_order.amount, v_order.currency$$,
            s.table_name, v_state.quoted, p_mapping->>'paid', v_id, s.payable, s.amount, s.currency)),
        ('order_set_state(p_reference text, p_state text, p_currency text DEFAULT NULL)', '',
         format('UPDATE %s o SET %s = p_state::%s WHERE o.%s = v_id RETURNING %s INTO v_order',
                s.table_name, v_state.quoted, v_state.type, v_id, s.columns))
    LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.%s RETURNS paidonce.shop_order LANGUAGE plpgsql %s SET search_path FROM CURRENT AS %L',
                       v_function.column1, v_function.column2,
                       format(E'#variable_conflict use_variable\n%s %s; RETURN v_order; END', s.find_id, v_function.column3));
    END LOOP;
    EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.orders_all(p_currency text DEFAULT NULL) RETURNS SETOF paidonce.shop_order LANGUAGE sql STABLE AS %L',
                   format('SELECT %s FROM %s o', s.columns, s.table_name));
    PERFORM FROM paidonce.orders_all() LIMIT 1;
EXCEPTION WHEN cannot_coerce OR invalid_text_representation THEN
    RAISE 'does not hold numbers; name the column with the order''s total'
        USING ERRCODE = 'PO003', TABLE = 'orders', COLUMN = 'amount_column';
END $bind$;
