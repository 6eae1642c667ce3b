-- Makes functions of the [orders] settings. Only those touch the shop's table.
--
--   order_find(reference)            reads an order
--   order_lock(reference, currency)  reads it and, if paidonce writes to the table, locks it
--   order_pay(payment)               marks the payment's order paid, if it is payable
--   order_pay_first(reference, ...)  likewise, but only if the order has no other payment, and is for exactly this
--                                    money; gives little more than its id and money
--   order_on_paid(payment)           calls on_paid, which order_pay_first leaves to its caller
--   order_refund(payment)            marks it refunded
--   order_restore(payment, state)    undoes that, if payable_if still holds; for new money it calls on_paid
--   orders_all()                     reads every order
--   orders_awaited()                 the waiting payments whose orders exist by now
--
-- Where there is no such order, or none was changed, they give a row of NULLs. They are static SQL, and keep the
-- search_path of the session that migrates, which the shop's own triggers and operators rely on. No view is made: it
-- would block the shop's ALTER TABLE.

CREATE OR REPLACE PROCEDURE paidonce.orders_bind(p_mapping jsonb) LANGUAGE plpgsql AS $$
BEGIN
    -- Last, so that nobody's temporary table can stand in for one that a trigger names.
    PERFORM set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), 'pg_temp'), true);
    CALL paidonce.orders_bind_constants(p_mapping);
    CALL paidonce.orders_bind_reading(p_mapping);
    CALL paidonce.orders_bind_writing(p_mapping);
    CALL paidonce.orders_bind_shortcut(p_mapping);
    CALL paidonce.orders_bind_awaited(p_mapping);
    CALL paidonce.orders_refuse_faults(p_mapping);
    PERFORM FROM paidonce.orders_all() LIMIT 1;
    UPDATE paidonce.installation SET order_columns = paidonce.orders_columns_used(p_mapping);
EXCEPTION WHEN cannot_coerce OR invalid_text_representation THEN
    RAISE 'does not hold numbers; name the order''s total' USING ERRCODE = 'PO003', TABLE = 'orders',
        COLUMN = CASE WHEN p_mapping ? 'amount_sql' THEN 'amount_sql' ELSE 'amount_column' END;
END $$;

-- What every payment asks, as functions that the planner folds away:
--
--   watch_only()
--   orders_have_on_paid()
--   currency_decimals(code)              NULL for a code that ISO 4217 does not list
--   order_is_unpriced(total, currency)   whether the order lacks something that a payment must be compared with
CREATE OR REPLACE PROCEDURE paidonce.orders_bind_constants(p_mapping jsonb) LANGUAGE plpgsql AS $$
BEGIN
    CALL paidonce.define_constant('watch_only() RETURNS boolean', (p_mapping ? 'watch_only')::text);
    CALL paidonce.define_constant('orders_have_on_paid() RETURNS boolean', (p_mapping ? 'on_paid')::text);
    CALL paidonce.define_constant('currency_decimals(text) RETURNS integer',
                                  format('(%L::jsonb->>$1)::integer', p_mapping->'decimals'));
    CALL paidonce.define_constant('order_is_unpriced(numeric, text) RETURNS boolean', format(
        '(%L AND $1 IS NULL) OR (%L AND $2 IS NULL)',
        p_mapping ?| '{amount_column,amount_sql}' AND NOT p_mapping ? 'unchecked_amount',
        p_mapping ?| '{currency,currency_column,currency_sql}' AND NOT p_mapping ? 'unchecked_currency'));
END $$;

CREATE OR REPLACE PROCEDURE paidonce.orders_bind_reading(p_mapping jsonb) LANGUAGE plpgsql AS $$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
BEGIN
    CALL paidonce.order_function(p_mapping, 'order_find(p_reference text, p_currency text DEFAULT NULL)',
                                 'p_reference', '', paidonce.order_select(p_mapping, ''));
    CALL paidonce.order_function(
        p_mapping, 'order_lock(p_reference text, p_currency text, p_may_wait boolean DEFAULT true)',
        'p_reference', '', paidonce.order_hurry() || paidonce.order_select(
            p_mapping, CASE WHEN paidonce.orders_are_written(p_mapping) THEN 'FOR NO KEY UPDATE OF o' END));
    EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.orders_all(p_currency text DEFAULT NULL)
                    RETURNS SETOF paidonce.shop_order LANGUAGE sql STABLE AS %L',
                   format('SELECT %s FROM %s o WHERE %s', s.columns, s.table_name, s.admitted));
END $$;

CREATE OR REPLACE PROCEDURE paidonce.orders_bind_writing(p_mapping jsonb) LANGUAGE plpgsql AS $$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
    v_variables text := 'p_currency text := p.currency;
        payment paidonce.shop_payment := (p.payment_id, p.amount, p.currency, coalesce(p.paid_at, now()));';
    v_pay text := paidonce.order_update(
        p_mapping, paidonce.orders_assignments(p_mapping, quote_literal(p_mapping->>'paid'), 'set_paid'), s.payable);
    v_on_paid text := '';
BEGIN
    IF p_mapping ? 'on_paid' THEN
        PERFORM paidonce.orders_compile('on_paid', format('SELECT %s(NULL::jsonb)', p_mapping->>'on_paid'));
        v_on_paid := format('IF result.id IS NOT NULL THEN PERFORM %s(paidonce.fulfilment_payload(p)); END IF;',
                            p_mapping->>'on_paid');
    END IF;
    CALL paidonce.order_function(p_mapping, 'order_pay(p paidonce.payments)', 'p.order_id', v_variables,
                                 v_pay || paidonce.order_verify(p_mapping) || v_on_paid || paidonce.order_confirm());
    CALL paidonce.order_function(p_mapping, 'order_on_paid(p paidonce.payments)', 'p.order_id', '',
                                 'result.id := p.order_id;' || v_on_paid || paidonce.order_confirm());
    CALL paidonce.order_function(
        p_mapping, 'order_refund(p paidonce.payments)', 'p.order_id', v_variables, paidonce.order_update(
            p_mapping, paidonce.orders_assignments(p_mapping, quote_literal(p_mapping->>'refunded'), 'set_refunded'),
            'true') || paidonce.order_confirm());
    CALL paidonce.order_function(
        p_mapping, 'order_restore(p paidonce.payments, p_state text, p_is_new_money boolean)', 'p.order_id',
        v_variables || 'state text := p_state;', paidonce.order_update(
            p_mapping, paidonce.orders_assignments(p_mapping, 'once.state', 'set_paid'), s.allowed)
        || format('IF p_is_new_money THEN %s END IF;', v_on_paid) || paidonce.order_confirm());
END $$;

-- order_pay_first is the guarded UPDATE, with no reading before it. It finds no order where there is nothing to
-- assign, or where no index keeps two orders from sharing an id.
--
-- RETURNING sees the order as it is afterwards, when a total that means "still due" is 0. Where that can be, the
-- payment's own money stands for what was owed, and a payment that does not state it finds no order.
CREATE OR REPLACE PROCEDURE paidonce.orders_bind_shortcut(p_mapping jsonb) LANGUAGE plpgsql AS $bind$
DECLARE
    c_signature CONSTANT text := 'order_pay_first(p_reference text, p_payment_id text, p_amount numeric,
                                                  p_currency text, p_paid_at timestamptz, p_may_wait boolean)';
    s record := paidonce.orders_sql(p_mapping);
    v_assignments text := paidonce.orders_assignments(p_mapping, quote_literal(p_mapping->>'paid'), 'set_paid');
    v_may_move text := CASE WHEN paidonce.paying_touches_money(p_mapping) THEN 'true'
                            ELSE format('paidonce.table_rewrites_rows(%L)', s.table_name) END;
BEGIN
    IF v_assignments IS NULL OR NOT paidonce.orders_have_unique_index(p_mapping) THEN
        EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.%s RETURNS paidonce.shop_order LANGUAGE sql AS %L',
                       c_signature, 'SELECT NULL::paidonce.shop_order');
        RETURN;
    END IF;
    CALL paidonce.order_function(
        p_mapping, c_signature, 'p_reference', 'amount ALIAS FOR $3; currency ALIAS FOR $4;' ||
        CASE WHEN p_mapping ? 'set_paid'
             THEN 'payment paidonce.shop_payment := (p_payment_id, amount, currency, coalesce(p_paid_at, now()));'
             ELSE '' END,
        paidonce.order_hurry() || format($$
            UPDATE %1$s o SET %2$s WHERE %3$s = once.id AND %4$s AND %5$s
            AND (%6$s = once.amount) IS NOT FALSE AND (%7$s = once.currency) IS NOT FALSE
            AND NOT paidonce.order_is_unpriced(%6$s, %7$s)
            AND (num_nulls(once.amount, once.currency) = 0 OR NOT %8$s)
            -- OFFSET keeps this a probe of the index. As a join it may be planned to read every payment.
            AND NOT EXISTS (SELECT FROM paidonce.payments q WHERE q.order_id = %3$s::text COLLATE "C" OFFSET 0)
            RETURNING %3$s::text, %5$s, CASE WHEN %6$s <> once.amount THEN once.amount ELSE %6$s END,
                      coalesce(once.currency, %7$s)
            INTO once.result.id, once.result.is_payable, once.result.amount, once.result.currency;$$,
            s.table_name, v_assignments, s.id, s.admitted, s.payable, s.amount, s.currency, v_may_move)
        || paidonce.order_verify(p_mapping)
        || CASE WHEN p_mapping ? 'on_paid' THEN '' ELSE paidonce.order_confirm() END);
END $bind$;

-- Whether marking an order paid may change its total or currency, or uses the payment's. An expression may read any
-- column, and `set_paid` can only assign one that it names.
CREATE OR REPLACE FUNCTION paidonce.paying_touches_money(p_mapping jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p_mapping ?| '{amount_sql,currency_sql}' OR set_paid ~ '\mpayment\M(?!\.(id|time)\M)' OR
           strpos(set_paid, lower(replace(p_mapping->>'amount_column', '"', ''))) > 0 OR
           strpos(set_paid, lower(replace(p_mapping->>'currency_column', '"', ''))) > 0
    FROM lower(replace(p_mapping->>'set_paid', '"', '')) set_paid
$$;

-- Whether an UPDATE may change columns that it does not assign. It is called IMMUTABLE so that the planner folds it
-- away, which is safe in a statement on that table: whatever changes the answer also has the statement planned anew.
CREATE OR REPLACE FUNCTION paidonce.table_rewrites_rows(p_table regclass) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT relhassubclass OR relhasrules OR
           EXISTS (SELECT FROM pg_trigger WHERE tgrelid = p_table AND tgtype & 19 = 19) OR -- BEFORE UPDATE, each row
           EXISTS (SELECT FROM pg_attribute WHERE attrelid = p_table AND attgenerated <> '')
    FROM pg_class WHERE oid = p_table
$$;

-- Many payments may wait, and the poller asks often, so orders_awaited is one join. That is planned anew each time, for
-- the number of references that there really are.
CREATE OR REPLACE PROCEDURE paidonce.orders_bind_awaited(p_mapping jsonb) LANGUAGE plpgsql AS $bind$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
    v_id record := paidonce.orders_id_sql(p_mapping);
BEGIN
    DROP FUNCTION IF EXISTS paidonce.order_id_of; -- whose type may change
    EXECUTE format('CREATE FUNCTION paidonce.order_id_of(p_reference text) RETURNS %s LANGUAGE plpgsql STABLE AS %L',
                   v_id.type, format('<<once>> DECLARE %s; BEGIN %s; RETURN id; END',
                                     v_id.declaration, format(v_id.assign, 'p_reference')));
    EXECUTE format($$CREATE OR REPLACE FUNCTION paidonce.orders_awaited() RETURNS SETOF paidonce.payments
                     LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off
                     SET plan_cache_mode = force_custom_plan AS %L$$, format($$
        #variable_conflict use_column
        <<once>> DECLARE
            ids %1$s[] := ARRAY(SELECT paidonce.order_id_of(reference) FROM paidonce.payments_awaiting());
        BEGIN
            ids := ARRAY(SELECT %3$s FROM %2$s o WHERE %3$s IN (SELECT unnest(once.ids)) AND %4$s);
            RETURN QUERY SELECT * FROM paidonce.payments_awaiting()
            WHERE ids <> '{}' AND paidonce.order_id_of(reference) IN (SELECT unnest(ids)) ORDER BY waiting_since;
        EXCEPTION WHEN data_exception OR raise_exception OR cardinality_violation THEN -- one row's fault: ask singly
            RETURN QUERY SELECT p.* FROM paidonce.payments_awaiting() p, paidonce.order_find(p.reference) o
            WHERE o.id IS NOT NULL OR o.refusal IS NOT NULL ORDER BY waiting_since;
        END$$, v_id.type, s.table_name, s.id, s.admitted));
END $bind$;

-- Makes one function that runs statements on the order once.id, and returns once.result. Its variables go by that
-- label, so that a name in the owner's SQL always means the shop's column.
--
-- Whatever goes wrong in the statements is that one order's trouble: it is undone, and returned as the order's refusal.
-- Only if the whole table stays locked does the function fail, since no other order would fare better.
CREATE OR REPLACE PROCEDURE paidonce.order_function(p_mapping jsonb, p_signature text, p_reference text,
                                                    p_variables text, p_statements text) LANGUAGE plpgsql AS $make$
DECLARE
    v_id record := paidonce.orders_id_sql(p_mapping);
BEGIN
    EXECUTE format($$CREATE OR REPLACE FUNCTION paidonce.%s RETURNS paidonce.shop_order LANGUAGE plpgsql
                     SET search_path FROM CURRENT SET lock_timeout = '400ms' AS %L$$, p_signature, format($$
        #variable_conflict use_column
        <<once>> DECLARE
            %s;
            result paidonce.shop_order;
            %s
        BEGIN
            %s;
            %s
            RETURN result;
        EXCEPTION WHEN OTHERS OR query_canceled OR assert_failure THEN
            IF SQLSTATE IN ('55P03', '57014') THEN -- lock_timeout, and statement_timeout
                PERFORM set_config('lock_timeout', CASE SQLSTATE WHEN '55P03' THEN '2s' ELSE '1ms' END, true);
                PERFORM FROM %s LIMIT 0;
            END IF;
            RETURN paidonce.order_refusal(SQLSTATE, SQLERRM);
        END$$,
        v_id.declaration, p_variables, format(v_id.assign, p_reference), p_statements,
        paidonce.orders_table(p_mapping)));
END $make$;

-- The statements of those functions.

CREATE OR REPLACE FUNCTION paidonce.order_select(p_mapping jsonb, p_ending text) RETURNS text LANGUAGE sql AS $select$
    SELECT format($$
        DECLARE
            candidate paidonce.shop_order;
        BEGIN
            FOR candidate IN SELECT %s FROM %s o WHERE %s = once.id AND %s %s LOOP
                IF result.id IS NOT NULL THEN
                    RAISE cardinality_violation USING MESSAGE = 'more than one order has this id';
                END IF;
                result := candidate;
            END LOOP;
        END;$$, columns, table_name, id, admitted, p_ending)
    FROM paidonce.orders_sql(p_mapping)
$select$;

-- Where there is nothing to assign, it only reads the row on that condition.
CREATE OR REPLACE FUNCTION paidonce.order_update(p_mapping jsonb, p_assignments text, p_condition text) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE WHEN p_assignments IS NULL THEN paidonce.order_select(p_mapping, 'AND ' || p_condition)
                ELSE format('UPDATE %s o SET %s WHERE %s = once.id AND %s AND %s RETURNING %s INTO once.result;',
                            table_name, p_assignments, id, admitted, p_condition, columns) END
    FROM paidonce.orders_sql(p_mapping)
$$;

-- A trigger may put the old state back without an error.
CREATE OR REPLACE FUNCTION paidonce.order_verify(p_mapping jsonb) RETURNS text LANGUAGE sql IMMUTABLE AS $verify$
    SELECT CASE WHEN paidonce.orders_are_written(p_mapping) AND p_mapping ? 'state_column' AND
                     NOT p_mapping->'payable' ?| ARRAY['*', p_mapping->>'paid']
                THEN $$IF result.is_payable THEN RAISE 'a trigger left the order unpaid'; END IF;$$ ELSE '' END
$verify$;

-- So that a deferred trigger refuses now, and not at the commit.
CREATE OR REPLACE FUNCTION paidonce.order_confirm() RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT 'SET CONSTRAINTS ALL IMMEDIATE;'
$$;

CREATE OR REPLACE FUNCTION paidonce.order_hurry() RETURNS text LANGUAGE sql IMMUTABLE AS $hurry$
    SELECT $$IF p_may_wait IS NOT TRUE THEN SET LOCAL lock_timeout = '20ms'; END IF;$$
$hurry$;
