-- The orders table against the configuration's mapping. The caller rolls back.
CREATE OR REPLACE FUNCTION paidonce.check_orders(p_mapping jsonb) RETURNS SETOF paidonce.finding LANGUAGE plpgsql AS $$
DECLARE
    v_mapping jsonb := jsonb_build_object('table', 'paidonce.orders') || jsonb_strip_nulls(p_mapping);
    v_table regclass := to_regclass(v_mapping->>'table');
    v_id text := (parse_ident(v_mapping->>'id_column'))[1];
    v_holds boolean := p_mapping = (SELECT orders FROM paidonce.installation);
BEGIN
    RETURN NEXT ('orders_mapping'::text, v_holds, true, format('[orders] %s what is installed', CASE WHEN v_holds THEN 'is' ELSE 'is not' END),
                 'run `paidonce migrate`'::text);
    IF NOT v_holds THEN
        RETURN;
    END IF;

    v_holds := EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
                       WHERE i.indrelid = v_table AND a.attname = v_id AND i.indisunique AND i.indnkeyatts = 1
                         AND i.indisvalid AND i.indpred IS NULL);
    RETURN NEXT ('orders_index'::text, v_holds, (SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = v_table) IS TRUE,
                 format('%s has %s unique index on %I', v_mapping->>'table', CASE WHEN v_holds THEN 'a' ELSE 'no' END, v_id),
                 format('CREATE UNIQUE INDEX ON %s (%I); without it each payment reads the whole table', v_mapping->>'table', v_id));
    RETURN NEXT paidonce.check_labels();
    RETURN QUERY SELECT * FROM paidonce.check_update(v_mapping);
EXCEPTION WHEN OTHERS THEN
    RETURN NEXT ('orders_grants'::text, false, true, 'the orders cannot be read: ' || SQLERRM,
                 format('GRANT SELECT, UPDATE ON %s TO %I, or correct [orders] and run `paidonce migrate`', v_mapping->>'table', current_user));
END $$;
