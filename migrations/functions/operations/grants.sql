-- `paidonce grant`.

-- Gives each recorded role the least that its part needs. The responder only calls functions that
-- run as their owner. The console reads, but neither raw bodies nor the text of messages. The operator
-- also reads bodies, to reprocess them, and changes nothing but through operator_functions. An application spends, and
-- reads balances and who has access.
CREATE OR REPLACE PROCEDURE paidonce.grants_renew() LANGUAGE plpgsql AS $$
DECLARE
    v_schema regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = 'paidonce.grantees'::regclass);
    grantee paidonce.grantees;
    v_grant text;
    v_function regproc;
BEGIN
    FOR v_function IN SELECT paidonce.operator_functions() LOOP
        EXECUTE format('ALTER FUNCTION %s SECURITY DEFINER SET search_path = pg_catalog, pg_temp', v_function);
    END LOOP;
    FOR v_function IN SELECT paidonce.guarded_functions() LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', v_function);
    END LOOP;
    DELETE FROM paidonce.grantees WHERE role NOT IN (SELECT rolname FROM pg_roles);
    FOR grantee IN SELECT * FROM paidonce.grantees LOOP
        FOR v_grant IN
            SELECT format('USAGE ON SCHEMA %s', v_schema)
            UNION ALL
            SELECT format('EXECUTE ON FUNCTION %s', f) FROM paidonce.responder_functions() f
            WHERE grantee.part = 'responder'
            UNION ALL
            SELECT format('EXECUTE ON FUNCTION paidonce.receive, %s', f) FROM paidonce.operator_functions() f
            WHERE grantee.part = 'operator'
            UNION ALL
            SELECT unnest(ARRAY['EXECUTE ON FUNCTION paidonce.spend',
                                'SELECT ON paidonce.accounts, paidonce.subscriptions'])
            WHERE grantee.part = 'application'
            UNION ALL
            SELECT 'SELECT ON paidonce.form_key, paidonce.event_log, paidonce.payment_facts'
            WHERE grantee.part = 'operator'
            UNION ALL
            SELECT 'SELECT (id, state, amount, currency) ON paidonce.orders' FROM paidonce.installation
            WHERE grantee.part IN ('console', 'operator') AND orders->>'table' IS NULL
              AND to_regclass('paidonce.orders') IS NOT NULL
            UNION ALL
            SELECT format('SELECT (%s) ON %s', string_agg(quote_ident(attname), ', '), c.oid::regclass)
            FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
            WHERE grantee.part IN ('console', 'operator') AND c.relnamespace = v_schema AND c.relkind IN ('r', 'v')
              AND c.relname IN ('installation', 'event_log', 'redeliveries', 'deliveries', 'payments', 'ledger_entries',
                                'ledger', 'accounts', 'inbox', 'settlements', 'outbox', 'outbox_jobs', 'outbox_runs',
                                'outbox_attempts', 'heartbeats', 'attention_items', 'attention', 'actions',
                                'reconciliations', 'marks', 'delivery_hours', 'money_hours', 'aliases',
                                'balance_lines', 'balance_counted', 'balance_movements', 'fees', 'payouts',
                                'stray_entries', 'subscriptions', 'subscription_states', 'invoices', 'invoice_payments',
                                'notices', 'notice_lanes', 'subscription_standings')
              AND attname NOT IN ('body', 'request', 'sender', 'recipient', 'text')
            GROUP BY c.oid
        LOOP
            EXECUTE format('GRANT %s TO %I', v_grant, grantee.role);
        END LOOP;
    END LOOP;
END $$;

-- What lib/actions/ changes things with. They run as their owner, so that an operator needs no right to write a table.
CREATE OR REPLACE FUNCTION paidonce.operator_functions() RETURNS SETOF regproc LANGUAGE sql STABLE AS $$
    SELECT ('paidonce.' || name)::regproc
    FROM unnest('{action_log,attention_resolve,balance_note,event_supersede,form_spend,jobs_cancel_by_hand,jobs_retry,
                  erase,erasure_candidates,order_named,order_spelled,
                  manual_check,payment_attach,payment_recheck,payouts_pair,reconcile_ask,reconcile_currency,
                  reconcile_end,reconcile_find_payments}'::text[]) name
$$;

CREATE OR REPLACE FUNCTION paidonce.responder_functions() RETURNS SETOF regproc LANGUAGE sql STABLE AS $$
    SELECT ('paidonce.' || name)::regproc
    FROM unnest('{account_get,account_spend,certificate_find,checksum_bind,notice_put,order_get,order_put,receive,
                  subscriptions_get}'::text[]) name
$$;

-- Those that run as their owner, and are only for the roles that were granted them.
CREATE OR REPLACE FUNCTION paidonce.guarded_functions() RETURNS SETOF regproc LANGUAGE sql STABLE AS $$
    SELECT paidonce.operator_functions() UNION ALL SELECT paidonce.responder_functions()
    UNION ALL SELECT 'paidonce.spend'::regproc
$$;

-- Whether every role may call them, as after `pg_dump --no-acl`.
CREATE OR REPLACE FUNCTION paidonce.privileges_are_lost() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT bool_or(has_function_privilege('public', guarded::oid, 'EXECUTE')) FROM paidonce.guarded_functions() guarded
$$;
