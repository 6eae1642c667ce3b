-- `paidonce check`: what it asks of the database.

-- The schema's version, the server's durability and clock, and the poller's heartbeat.
CREATE OR REPLACE FUNCTION paidonce.check_server(p_revision integer, p_unix bigint, p_silence_s bigint)
RETURNS SETOF paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT found.* FROM
        (SELECT max(revision) AS revision FROM paidonce.migrations) installed,
        (SELECT max(beat_at) AS beat_at FROM paidonce.heartbeats) poller,
        paidonce.write_obstacle() obstacle,
        (SELECT round(extract(epoch FROM now()) - p_unix) AS skew_s) clock,
    LATERAL (VALUES
        ('schema', revision = p_revision, false,
         format('it is at revision %s, and this program at %s', revision, p_revision),
         'upgrade this program'),
        ('fsync', current_setting('fsync') = 'on', true, 'fsync is ' || current_setting('fsync'),
         'set fsync = on; without it a power cut loses payments that were acknowledged'),
        ('writes', obstacle IS NULL, true, coalesce(obstacle, 'the database takes writes'),
         'mend that; until then requests are answered 503, and wait in the spool'),
        ('encoding', current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'), false,
         'the database is in ' || current_setting('server_encoding'),
         'use one in UTF8; this one refuses ids and text in other scripts'),
        ('clock', abs(skew_s) <= 10, abs(skew_s) > 120,
         format('this host and the database differ by %s s', abs(skew_s)),
         'run NTP on both; signed times are checked against this host''s clock'),
        ('poller', (beat_at > now() - make_interval(secs => p_silence_s)) IS TRUE, obstacle IS NULL AND NOT paidonce.healthy(p_silence_s),
         coalesce('it last ran at ' || paidonce.utc(beat_at), 'it has never run'),
         'run paidonce-outbox from cron, or as a service with --follow')
    ) found
$$;

-- The orders table against the configuration's mapping. The caller rolls back.
CREATE OR REPLACE FUNCTION paidonce.check_orders(p_mapping jsonb) RETURNS SETOF paidonce.finding LANGUAGE plpgsql AS $$
DECLARE
    v_mapping jsonb := jsonb_build_object('table', 'paidonce.orders') || jsonb_strip_nulls(p_mapping);
    v_table regclass := to_regclass(v_mapping->>'table');
    v_id text := (parse_ident(v_mapping->>'id_column'))[1];
    v_holds boolean := p_mapping = (SELECT orders FROM paidonce.installation);
BEGIN
    RETURN NEXT ('orders_mapping'::text, v_holds, true,
                 format('[orders] %s what is installed', CASE WHEN v_holds THEN 'is' ELSE 'is not' END),
                 'run `paidonce migrate`'::text);
    IF NOT v_holds THEN
        RETURN;
    END IF;

    v_holds := EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
                       WHERE i.indrelid = v_table AND a.attname = v_id AND i.indisunique AND i.indnkeyatts = 1
                         AND i.indisvalid AND i.indpred IS NULL);
    RETURN NEXT ('orders_index'::text, v_holds,
                 (SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = v_table) IS TRUE,
                 format('%s has %s unique index on %I', v_mapping->>'table',
                        CASE WHEN v_holds THEN 'a' ELSE 'no' END, v_id),
                 format('CREATE UNIQUE INDEX ON %s (%I); without it each payment reads the whole table',
                        v_mapping->>'table', v_id));
    RETURN NEXT paidonce.check_labels();
    RETURN QUERY SELECT * FROM paidonce.check_update(v_mapping);
EXCEPTION WHEN OTHERS THEN
    RETURN NEXT ('orders_grants'::text, false, true, 'the orders cannot be read: ' || SQLERRM,
                 format('GRANT SELECT, UPDATE ON %s TO %I, or correct [orders] and run `paidonce migrate`',
                        v_mapping->>'table', current_user));
END $$;

-- Whether the states that [orders] calls payable are those that the shop uses, going by a sample.
CREATE OR REPLACE FUNCTION paidonce.check_labels() RETURNS paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT 'orders_labels', coalesce(bool_or(is_payable) OR bool_and(is_paid OR is_refunded), true), false,
           'states in use from which no order is paid: ' ||
               coalesce(left(string_agg(DISTINCT state, ', ') FILTER (WHERE NOT (is_payable OR is_paid OR is_refunded)),
                             200), 'none'),
           'no order is payable; if new orders are in one of these states, add it to [orders] payable'
    FROM (SELECT * FROM paidonce.orders_all() LIMIT 100000) sample
$$;

-- Tries each state that paidonce writes on a real order, triggers and constraints included, and
-- undoes it.
CREATE OR REPLACE FUNCTION paidonce.check_update(p_mapping jsonb) RETURNS SETOF paidonce.finding
LANGUAGE plpgsql SET lock_timeout = '2s' AS $$
DECLARE
    v_id text := coalesce((SELECT id FROM paidonce.orders_all() WHERE is_payable LIMIT 1),
                          (SELECT id FROM paidonce.orders_all() LIMIT 1));
    v_label text;
    o paidonce.shop_order;
BEGIN
    FOREACH v_label IN ARRAY array_remove(ARRAY[p_mapping->>'paid', p_mapping->>'refunded'], NULL) LOOP
        o := paidonce.order_set_state(v_id, v_label);
        IF o.refusal LIKE '%(42501)' THEN
            RAISE insufficient_privilege USING MESSAGE = o.refusal;
        ELSIF o.refusal IS NOT NULL OR o.id IS DISTINCT FROM v_id THEN
            RAISE '%', coalesce(o.refusal, 'a trigger or a row policy skipped the row');
        END IF;
    END LOOP;
    RAISE USING ERRCODE = 'PO000';
EXCEPTION
    WHEN SQLSTATE 'PO000' THEN
        RETURN NEXT ('orders_update'::text, true, true,
                     coalesce('a trial update of order ' || v_id || ' worked, and was rolled back',
                              'orders may be updated, but there is none to try it on'), ''::text);
    WHEN insufficient_privilege THEN
        RETURN NEXT ('orders_grants'::text, false, true, SQLERRM,
                     format('GRANT SELECT, UPDATE ON %s TO %I', p_mapping->>'table', current_user));
    WHEN OTHERS THEN
        RETURN NEXT ('orders_update'::text, false, true,
                     format('order %s cannot be set to "%s": %s', v_id, v_label, SQLERRM),
                     'change that constraint or trigger, or the label in [orders]; until then no order is marked'::text);
END $$;

-- Whether a `sql` handler's function can be called.
CREATE OR REPLACE FUNCTION paidonce.check_handler(p_name text, p_function text)
RETURNS paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT 'handler', callable, true,
           format('%s %s call %s(jsonb)', p_name, CASE WHEN callable THEN 'can' ELSE 'cannot' END, p_function),
           'create that function, and grant EXECUTE on it to ' || current_user
    FROM (SELECT has_function_privilege(to_regprocedure(p_function || '(jsonb)'), 'EXECUTE') IS TRUE) AS _ (callable)
$$;
