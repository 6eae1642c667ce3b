-- Starting afresh: `paidonce reset`, and a schema that was loaded without its rows.

-- Public. Empties a test installation, and gives it new job ids. Sequences go on, so that a handler which is still
-- running cannot finish a newer job.
CREATE OR REPLACE FUNCTION paidonce.reset() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_table regclass;
BEGIN
    PERFORM paidonce.reset_check();
    EXECUTE format('LOCK %s IN EXCLUSIVE MODE', (SELECT string_agg(t::text, ', ') FROM paidonce.reset_tables() t));
    UPDATE paidonce.installation SET id = DEFAULT, installed_at = now(), was_reset = true, watch_rules = NULL
    WHERE mode = 'test';
    PERFORM paidonce.reset_check() WHERE NOT FOUND;
    ALTER TABLE paidonce.ledger_entries DISABLE TRIGGER append_only;
    FOR v_table IN SELECT paidonce.reset_tables() LOOP
        EXECUTE format('DELETE FROM %s', v_table);
    END LOOP;
    ALTER TABLE paidonce.ledger_entries ENABLE TRIGGER append_only;
    CALL paidonce.first_rows_ensure();
END $$;

CREATE OR REPLACE FUNCTION paidonce.reset_check() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM paidonce.installation WHERE mode <> 'test') THEN
        RAISE 'this schema is in live mode, and its ledger is never emptied' USING ERRCODE = 'PO003';
    END IF;
END $$;

-- The tables that hold what has happened. They are named, since a shop may keep tables of its own in the schema.
CREATE OR REPLACE FUNCTION paidonce.reset_tables() RETURNS SETOF regclass LANGUAGE sql STABLE AS $$
    SELECT ('paidonce.' || name)::regclass
    FROM unnest('{payments,event_log,redeliveries,payment_facts,ledger_entries,balance_lines,settlements,balances,
                  early_reversals,spends,inbox,subscription_states,subscription_periods,invoices,invoice_payments,
                  outbox_attempts,outbox_runs,outbox_jobs,attention_items,actions,reconciliations,notices,notice_lanes,
                  certificates,signed_checksums,aliases,erasures,spent_forms,delivery_sums,money_sums,stray_entries,
                  marks,payment_aliases,watched_orders,watch_queue}'::text[]) name
    UNION ALL
    SELECT to_regclass('paidonce.orders') FROM paidonce.installation WHERE orders->>'table' IS NULL
$$;

-- The rows that the history puts into a new schema, as far as they are missing.
CREATE OR REPLACE PROCEDURE paidonce.first_rows_ensure() LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.marks (name, entry_id)
    SELECT name, CASE name WHEN 'ledger' THEN 0 END
    FROM unnest('{summaries,summaries_redo,bodies,message_text,jobs,jobs_purged,aliases,ledger,watch}'::text[]) name
    ON CONFLICT DO NOTHING;
    IF NOT EXISTS (SELECT FROM paidonce.form_key) THEN
        INSERT INTO paidonce.form_key (key) VALUES (gen_random_uuid()::text || gen_random_uuid()::text);
    END IF;
EXCEPTION WHEN undefined_function THEN -- PostgreSQL 12, whose random() also starts from a strong seed
    INSERT INTO paidonce.form_key (key) VALUES (md5(random()::text || random()::text || clock_timestamp()::text));
    CALL paidonce.first_rows_ensure();
END $$;

-- A test installation may go live while nothing has arrived since it was reset.
CREATE OR REPLACE PROCEDURE paidonce.go_live_if_empty() LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM paidonce.installation WHERE mode = 'test' AND was_reset) THEN
        LOCK paidonce.event_log, paidonce.notices, paidonce.balance_lines IN EXCLUSIVE MODE;
        UPDATE paidonce.installation SET mode = 'live', id = DEFAULT, installed_at = now()
        WHERE NOT EXISTS (SELECT FROM paidonce.event_log) AND NOT EXISTS (SELECT FROM paidonce.notices)
          AND NOT EXISTS (SELECT FROM paidonce.balance_lines);
    END IF;
END $$;
