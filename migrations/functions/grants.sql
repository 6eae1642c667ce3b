-- `paidonce grant`.

-- Gives each recorded role the least that its part needs. The responder only calls functions that
-- run as their owner. The console reads, but neither raw bodies nor the text of messages.
CREATE OR REPLACE PROCEDURE paidonce.grants_renew() LANGUAGE plpgsql AS $$
DECLARE
    v_schema regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = 'paidonce.grantees'::regclass);
    g paidonce.grantees;
    v_grant text;
BEGIN
    DELETE FROM paidonce.grantees WHERE role NOT IN (SELECT rolname FROM pg_roles);
    FOR g IN SELECT * FROM paidonce.grantees LOOP
        FOR v_grant IN
            SELECT format('USAGE ON SCHEMA %s', v_schema)
            UNION ALL
            SELECT 'EXECUTE ON FUNCTION paidonce.receive, paidonce.order_put, paidonce.order_get'
            WHERE g.part = 'responder'
            UNION ALL
            SELECT format('SELECT (%s) ON %s', string_agg(quote_ident(attname), ', '), c.oid::regclass)
            FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
            WHERE g.part = 'console' AND c.relnamespace = v_schema AND c.relkind IN ('r', 'v')
              AND c.relname IN ('installation', 'event_log', 'redeliveries', 'deliveries', 'payments', 'ledger_entries',
                                'ledger', 'accounts', 'inbox', 'settlements', 'outbox', 'outbox_jobs', 'outbox_runs',
                                'outbox_attempts', 'heartbeats', 'attention_items', 'attention', 'actions',
                                'reconciliations', 'marks', 'delivery_hours', 'money_hours')
              AND attname NOT IN ('body', 'sender', 'recipient', 'text')
            GROUP BY c.oid
        LOOP
            EXECUTE format('GRANT %s TO %I', v_grant, g.role);
        END LOOP;
    END LOOP;
END $$;
