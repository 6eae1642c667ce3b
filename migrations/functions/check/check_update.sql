-- Tries each state that paidonce writes on a real order, triggers and constraints included, and
-- undoes it.
CREATE OR REPLACE FUNCTION paidonce.check_update(p_mapping jsonb) RETURNS SETOF paidonce.finding
LANGUAGE plpgsql SET lock_timeout = '2s' AS $$
DECLARE
    v_id text := coalesce((SELECT id FROM paidonce.orders_all() WHERE is_payable LIMIT 1), (SELECT id FROM paidonce.orders_all() LIMIT 1));
    v_label text;
BEGIN
    FOREACH v_label IN ARRAY array_remove(ARRAY[p_mapping->>'paid', p_mapping->>'refunded'], NULL) LOOP
        IF (paidonce.order_set_state(v_id, v_label)).id IS DISTINCT FROM v_id THEN
            RAISE 'a trigger or a row policy skipped the row';
        END IF;
        SET CONSTRAINTS ALL IMMEDIATE;
    END LOOP;
    RAISE USING ERRCODE = 'PO000';
EXCEPTION
    WHEN SQLSTATE 'PO000' THEN
        RETURN NEXT ('orders_update'::text, true, true, coalesce('a trial update of order ' || v_id || ' worked, and was rolled back',
                                                                 'orders may be updated, but there is none to try it on'), ''::text);
    WHEN insufficient_privilege THEN
        RETURN NEXT ('orders_grants'::text, false, true, SQLERRM, format('GRANT SELECT, UPDATE ON %s TO %I', p_mapping->>'table', current_user));
    WHEN OTHERS THEN
        RETURN NEXT ('orders_update'::text, false, true, format('order %s cannot be set to "%s": %s', v_id, v_label, SQLERRM),
                     'change that constraint or trigger, or the label in [orders]; until then such events get 503'::text);
END $$;
