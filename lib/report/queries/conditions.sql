-- What only the conditions ask. $1 [alerts] poller_silence in seconds
SELECT paidonce.write_obstacle() AS write_obstacle,
       -- A poller that cron starts is late once it has missed one run of the two that poller_silence allows for.
       (SELECT bool_and(beat_at + coalesce(next_within, make_interval(secs => $1::bigint / 2)) < now()) IS NOT FALSE
        FROM paidonce.heartbeats) AS poller_late,
       (SELECT count(DISTINCT job_seq) FROM (
            SELECT job_seq, attempts, forgiven, leased_until FROM paidonce.outbox_runs WHERE state = 'pending'
            AND routing >= 0 ORDER BY routing, job_seq LIMIT 10000) oldest
        WHERE attempts - forgiven > (leased_until IS NOT NULL)::integer) AS jobs_failing,
       (SELECT string_agg(DISTINCT topic, ', ') FROM (
            SELECT topic FROM paidonce.outbox_runs WHERE state = 'unhandled' ORDER BY job_seq LIMIT 10000) oldest)
           AS unhandled_topics,
       paidonce.orders_table_change() AS orders_table_change, paidonce.privileges_are_lost() AS privileges_are_lost,
       (SELECT string_agg(key, ', ') FROM paidonce.installation, jsonb_each(sources) WHERE NOT value ? 'scope')
           AS scopes_refused
