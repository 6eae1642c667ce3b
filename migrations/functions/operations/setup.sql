-- Installing and connecting.

-- For `migrate`: records the mode, binds the orders table and renews the grants.
CREATE OR REPLACE PROCEDURE paidonce.install(p_mode text, p_orders jsonb) LANGUAGE plpgsql AS $$
BEGIN
    CALL paidonce.first_rows_ensure();
    IF p_mode = 'live' THEN
        CALL paidonce.go_live_if_empty();
    END IF;
    INSERT INTO paidonce.marks (name, at)
    SELECT 'orders_unreviewed', now() FROM paidonce.installation WHERE orders ? 'watch_only'
    ON CONFLICT (name) DO UPDATE SET at = now();
    INSERT INTO paidonce.installation AS i (mode, orders) VALUES (p_mode, p_orders)
    ON CONFLICT (only_row) DO UPDATE SET orders = p_orders WHERE i.mode = p_mode;
    IF NOT FOUND THEN
        RAISE 'this schema was installed in the other mode, and keeps it so that test and real money never mix; '
              'give % mode a database of its own, or a schema and an orders table of its own%',
            p_mode, CASE p_mode WHEN 'live' THEN ', or first empty this one with `paidonce reset` in test mode'
                                ELSE '' END
            USING ERRCODE = 'PO003', TABLE = 'database', COLUMN = 'mode';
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
    v_agree_within interval := make_interval(secs => (p_settings->>'agree_within')::bigint);
BEGIN
    UPDATE paidonce.installation SET wait_for = v_wait_for WHERE wait_for <> v_wait_for;
    UPDATE paidonce.installation SET handlers = p_settings->'handlers', routing = routing + 1
    WHERE handlers <> p_settings->'handlers';
    CALL paidonce.sources_record(p_settings->'sources');
    UPDATE paidonce.installation SET agree_within = v_agree_within WHERE agree_within <> v_agree_within;
    CALL paidonce.watch_configure();

    IF (SELECT coalesce(jsonb_object_agg(currency, amount), '{}') FROM paidonce.thresholds) <>
       (SELECT coalesce(jsonb_object_agg(key, value::numeric), '{}')
        FROM jsonb_each_text(p_settings->'low_balance')) THEN
        LOCK paidonce.balances IN EXCLUSIVE MODE;
        DELETE FROM paidonce.thresholds;
        INSERT INTO paidonce.thresholds SELECT key, value::numeric FROM jsonb_each_text(p_settings->'low_balance');
        UPDATE paidonce.balances SET headroom = 0; -- each account's next debit shares it out afresh
    END IF;
END $$;

-- The last step of `migrate`. Unlike the poller, it refuses a source whose scope may not change.
CREATE OR REPLACE PROCEDURE paidonce.install_settings(p_settings jsonb, p_spend_source text)
LANGUAGE plpgsql AS $$
BEGIN
    CALL paidonce.sources_refuse_changes(p_settings->'sources');
    CALL paidonce.configure(p_settings);
    UPDATE paidonce.installation SET spend_source = nullif(p_spend_source, '');
END $$;

-- A poller is alive, and has these settings. One of another release stops here. Before it starts any job, it puts right
-- what a wrong clock, a restore or an upgrade has left.
CREATE OR REPLACE PROCEDURE paidonce.heartbeat(p_revision integer, p_host text, p_settings jsonb) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM paidonce.revision_refuse(p_revision) WHERE p_revision <> paidonce.schema_revision();
    CALL paidonce.configure(p_settings);
    CALL paidonce.clock_repair();
    IF paidonce.privileges_are_lost() THEN
        CALL paidonce.grants_renew();
    END IF;
    IF paidonce.orders_table_change() IS NULL THEN
        CALL paidonce.orders_review();
    END IF;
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
