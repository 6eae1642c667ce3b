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
