-- Installing and connecting.

-- The last step of `migrate`: records the mode, binds the orders table and renews the grants.
CREATE OR REPLACE PROCEDURE paidonce.install(p_mode text, p_orders jsonb) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.installation AS i (mode, orders) VALUES (p_mode, p_orders)
    ON CONFLICT (only_row) DO UPDATE SET orders = p_orders WHERE i.mode = p_mode;
    IF NOT FOUND THEN
        RAISE 'this schema was installed in the other mode, and keeps it so that test and real money never mix; '
              'give % mode a database of its own, or a schema and an orders table of its own',
            p_mode USING ERRCODE = 'PO003', TABLE = 'database', COLUMN = 'mode';
    END IF;

    IF p_orders->>'table' IS NULL AND to_regclass('paidonce.orders') IS NULL THEN
        CREATE TABLE paidonce.orders (
            id text PRIMARY KEY,
            state text DEFAULT 'pending',
            amount numeric,
            currency text
        );
    END IF;
    CALL paidonce.orders_bind(jsonb_build_object('table', 'paidonce.orders') || jsonb_strip_nulls(p_orders));
    CALL paidonce.grants_renew();
END $$;

-- Takes over the settings that SQL needs. `migrate` and the poller call it.
CREATE OR REPLACE PROCEDURE paidonce.configure(p_settings jsonb) LANGUAGE plpgsql AS $$
DECLARE
    v_wait_for interval := make_interval(secs => (p_settings->>'wait_for')::bigint);
BEGIN
    UPDATE paidonce.installation SET wait_for = v_wait_for WHERE wait_for <> v_wait_for;
    UPDATE paidonce.installation SET handlers = p_settings->'handlers', routing = routing + 1
    WHERE handlers <> p_settings->'handlers';

    IF (SELECT coalesce(jsonb_object_agg(currency, amount), '{}') FROM paidonce.thresholds) <>
       (SELECT coalesce(jsonb_object_agg(key, value::numeric), '{}')
        FROM jsonb_each_text(p_settings->'low_balance')) THEN
        LOCK paidonce.balances IN EXCLUSIVE MODE;
        DELETE FROM paidonce.thresholds;
        INSERT INTO paidonce.thresholds SELECT key, value::numeric FROM jsonb_each_text(p_settings->'low_balance');
        UPDATE paidonce.balances SET headroom = 0; -- each account's next debit shares it out afresh
    END IF;
END $$;

-- A poller is alive, and has these settings. One of another release stops here.
CREATE OR REPLACE PROCEDURE paidonce.heartbeat(p_revision integer, p_host text, p_settings jsonb) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM paidonce.revision_refuse(p_revision) WHERE p_revision <> paidonce.schema_revision();
    CALL paidonce.configure(p_settings);
    UPDATE paidonce.installation SET sources = p_settings->'sources'
    WHERE sources IS DISTINCT FROM p_settings->'sources';
    INSERT INTO paidonce.heartbeats (host, beat_at) VALUES (p_host, now())
    ON CONFLICT (host) DO UPDATE SET beat_at = now();
END $$;

-- For a poller that has just handed in its configuration, whose [orders] is p_mapping.
CREATE OR REPLACE FUNCTION paidonce.poller_warnings(p_mapping jsonb) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT '[orders] has changed, but the old settings hold until you run `paidonce migrate`'
    FROM paidonce.installation WHERE orders <> p_mapping
    UNION ALL
    SELECT format('a new handler now gets %s %s jobs that have waited since %s; `paidonce cancel` stops what is left',
                  count(*), topic, paidonce.utc(min(run_at)))
    FROM paidonce.outbox_runs WHERE state = 'unhandled' AND handler = ''
    GROUP BY topic HAVING min(run_at) < now() - interval '1 hour' AND paidonce.topic_is_handled(topic)
$$;

-- Whether this server takes writes and a poller has run lately. A new installation gets that long for its first pass.
-- A program of another release can book nothing, so to that one it is not healthy.
CREATE OR REPLACE FUNCTION paidonce.healthy(p_revision integer, p_silence_s bigint) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT p_revision = paidonce.schema_revision() AND paidonce.write_obstacle() IS NULL AND
           coalesce((SELECT max(beat_at) FROM paidonce.heartbeats), installed_at) >
           now() - make_interval(secs => p_silence_s)
    FROM paidonce.installation
$$;

-- Why nothing can be written, or NULL. The disk is tried with a result too large for work_mem, which PostgreSQL puts
-- into a temporary file. Unlike a row, that leaves nothing behind, however often it is asked for.
CREATE OR REPLACE FUNCTION paidonce.write_obstacle() RETURNS text LANGUAGE plpgsql STABLE SET work_mem = '64kB' AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RETURN 'the database is a standby';
    ELSIF current_setting('default_transaction_read_only')::boolean THEN
        RETURN 'the database is read-only';
    END IF;
    PERFORM count(*) FROM generate_series(1, 4000);
    RETURN NULL;
EXCEPTION
    WHEN disk_full THEN
        RETURN 'the database''s disk is full';
    WHEN configuration_limit_exceeded THEN -- temp_file_limit, which says nothing of the disk
        RETURN NULL;
END $$;
