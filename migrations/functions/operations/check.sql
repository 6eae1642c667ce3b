-- `paidonce check`: what it asks of the database. check_orders.sql has the rest.

-- The schema's version, the server's durability and clock, and the poller's heartbeat.
CREATE OR REPLACE FUNCTION paidonce.check_server(p_revision integer, p_unix bigint, p_silence_s bigint)
RETURNS SETOF paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT found.* FROM
        (SELECT max(revision) AS revision FROM paidonce.migrations) installed,
        (SELECT max(beat_at) AS beat_at FROM paidonce.heartbeats) poller,
        paidonce.write_obstacle() obstacle, paidonce.privileges_are_lost() is_open,
        (SELECT round(extract(epoch FROM now()) - p_unix) AS skew_s) clock,
    LATERAL (VALUES
        ('schema', revision = p_revision, false,
         format('it is at revision %s, and this program at %s', revision, p_revision),
         'upgrade this program'),
        ('fsync', current_setting('fsync') = 'on', true, 'fsync is ' || current_setting('fsync'),
         'set fsync = on; without it a power cut loses payments that were acknowledged'),
        ('writes', obstacle IS NULL, true, coalesce(obstacle, 'the database takes writes'),
         'mend that; until then requests are answered 503, and wait in the spool'),
        ('privileges', NOT is_open, true,
         format('%s may call the functions that change money', CASE WHEN is_open THEN 'every role'
                                                                    ELSE 'only granted roles' END),
         'run `paidonce migrate`, which restores what a dump without privileges has lost'),
        ('encoding', current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'), false,
         'the database is in ' || current_setting('server_encoding'),
         'use one in UTF8; this one refuses ids and text in other scripts'),
        ('clock', abs(skew_s) <= 10, abs(skew_s) > 120,
         format('this host and the database differ by %s s', abs(skew_s)),
         'run NTP on both; signed times are checked against this host''s clock'),
        ('poller', (beat_at > now() - make_interval(secs => p_silence_s)) IS TRUE,
         obstacle IS NULL AND NOT paidonce.poller_is_alive(p_silence_s),
         coalesce('it last ran at ' || paidonce.utc(beat_at), 'it has never run'),
         'run paidonce-outbox from cron, or as a service with --follow')
    ) found
$$;

-- Whether check_orders is worth its cost unasked: it reads the shop's table, and runs its triggers. It is not once
-- orders have been paid, for as long as the catalog shows nothing wrong.
CREATE OR REPLACE FUNCTION paidonce.orders_are_in_doubt(p_mapping jsonb) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_mapping jsonb := jsonb_build_object('table', 'paidonce.orders') || jsonb_strip_nulls(p_mapping);
BEGIN
    RETURN p_mapping IS DISTINCT FROM (SELECT orders FROM paidonce.installation) OR
           NOT EXISTS (SELECT FROM paidonce.settlements) OR
           EXISTS (SELECT FROM paidonce.check_index(v_mapping) WHERE NOT holds) OR
           NOT (paidonce.check_row_security(v_mapping)).holds OR
           NOT has_any_column_privilege(v_mapping->>'table', 'SELECT') OR
           (paidonce.orders_are_written(v_mapping) AND NOT has_any_column_privilege(v_mapping->>'table', 'UPDATE'));
EXCEPTION WHEN OTHERS THEN
    RETURN true;
END $$;

-- The sources whose scope may not be what the configuration says, or that lack their key.
CREATE OR REPLACE FUNCTION paidonce.check_scopes(p_settings jsonb) RETURNS SETOF paidonce.finding
LANGUAGE sql STABLE AS $$
    SELECT 'scope', false, true, obstacle, 'until then its requests are answered 503, and wait in the spool'
    FROM paidonce.scope_obstacles(p_settings->'sources')
    UNION ALL
    SELECT 'source', false, true, obstacle, 'until then its payments are only shown'
    FROM paidonce.sources_lacking_keys(p_settings->'sources')
$$;

-- Whether a `sql` handler's function can be called.
CREATE OR REPLACE FUNCTION paidonce.check_handler(p_name text, p_function text)
RETURNS paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT 'handler', callable, true,
           format('%s %s call %s(jsonb)', p_name, CASE WHEN callable THEN 'can' ELSE 'cannot' END, p_function),
           'create that function, and grant EXECUTE on it to ' || current_user
    FROM (SELECT has_function_privilege(to_regprocedure(p_function || '(jsonb)'), 'EXECUTE') IS TRUE) AS _ (callable)
$$;

-- Per topic, the jobs that have no handler. Until a poller has run, it is not known which there are.
CREATE OR REPLACE FUNCTION paidonce.check_backlog() RETURNS SETOF paidonce.finding
LANGUAGE sql STABLE AS $$
    SELECT 'backlog', false, false,
           format('%s %s jobs, the oldest from %s, have had no handler; %s',
                  count(*), topic, paidonce.utc(min(run_at)),
                  CASE WHEN bool_and(handler = '') THEN 'one that names the topic runs them all'
                       ELSE 'where theirs was renamed, `paidonce retry JOB` hands one on' END),
           format('if they have been dealt with, first run paidonce cancel --topic %s --before %s --reason WHY',
                  paidonce.shell_word(topic), paidonce.utc(now() + interval '1 s'))
    FROM paidonce.outbox_runs
    WHERE state = 'unhandled' OR (state = 'pending' AND routing >= 0 AND handler = '' AND
        NOT paidonce.topic_is_handled(topic) AND EXISTS (SELECT FROM paidonce.heartbeats))
    GROUP BY topic ORDER BY topic
$$;
