-- What orders_mapping.sql needs in order to run where nothing is installed, and the preview itself. `init` makes all of
-- it in pg_temp, and rolls back.
CREATE TYPE paidonce.shop_payment AS (id text, amount numeric, currency text, time timestamptz);

-- A few orders that differ in how they stand, as the mapping reads them.
CREATE FUNCTION paidonce.orders_preview(p_mapping jsonb)
RETURNS TABLE (id text, state text, total numeric, currency text, payment text) LANGUAGE plpgsql AS $preview$
DECLARE
    s record := paidonce.orders_sql(p_mapping);
BEGIN
    PERFORM paidonce.orders_assignments(p_mapping, quote_literal(p_mapping->>'paid'), 'set_paid'),
            paidonce.orders_assignments(p_mapping, quote_literal(p_mapping->>'refunded'), 'set_refunded');
    EXECUTE format('CREATE FUNCTION paidonce.currency_decimals(text) RETURNS integer LANGUAGE sql AS %L',
                   format('SELECT (%L::jsonb->>$1)::integer', p_mapping->'decimals'));
    RETURN QUERY EXECUTE format($$
        SELECT DISTINCT ON (NOT is_payable, is_paid, state COLLATE "C") id COLLATE "default", state COLLATE "default",
               round(amount, least(scale(amount), paidonce.currency_decimals(currency))), currency COLLATE "default",
               CASE WHEN is_payable THEN 'would pay it' WHEN is_paid THEN 'would ask you: it is paid'
                    ELSE 'would ask you: it is not payable' END
        FROM (SELECT %s FROM %s o, (SELECT NULL::text AS p_currency) _ WHERE %s LIMIT 200)
             sample (id, state, is_payable, is_paid, is_refunded, amount, currency)
        ORDER BY NOT is_payable, is_paid, state COLLATE "C" LIMIT 8$$, s.columns, s.table_name, s.admitted);
END $preview$;
