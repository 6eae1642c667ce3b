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
