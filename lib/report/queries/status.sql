-- One row on the whole installation. $1 [alerts] poller_silence in seconds; $2 where counting stops, or NULL.
SELECT i.mode, paidonce.healthy(paidonce.schema_revision(), $1) AS healthy,
       paidonce.utc(poller.at) AS poller_ran_at,
       floor(extract(epoch FROM now() - poller.at))::bigint AS poller_age_s,
       pending.jobs AS jobs_pending,
       (SELECT floor(extract(epoch FROM now() - created_at))::bigint FROM paidonce.outbox_jobs
        WHERE seq = pending.oldest) AS oldest_job_age_s,
       (SELECT count(*) FROM (SELECT DISTINCT job_seq FROM paidonce.outbox_runs WHERE state = 'dead'
                              ORDER BY job_seq LIMIT $2) _) AS jobs_dead,
       (SELECT count(*) FROM (SELECT DISTINCT job_seq FROM paidonce.outbox_runs WHERE state = 'unhandled'
                              ORDER BY job_seq LIMIT $2) _) AS jobs_unhandled,
       (SELECT count(*) FROM (SELECT FROM paidonce.attention_items WHERE resolved_at IS NULL AND job_seq IS NULL
                              AND since <= clock_timestamp() LIMIT $2) _) AS attention_open,
       (SELECT count(*) FROM (SELECT FROM paidonce.payments_refused() LIMIT $2) _) AS orders_refused,
       (SELECT detail FROM paidonce.attention_items WHERE reason = 'order_refused' AND resolved_at IS NULL
        ORDER BY lookup_at DESC LIMIT 1) AS last_refusal
FROM paidonce.installation i,
     (SELECT max(beat_at) AS at FROM paidonce.heartbeats) poller,
     (SELECT count(*) AS jobs, min(job_seq) AS oldest
      FROM (SELECT DISTINCT routing, job_seq FROM paidonce.outbox_runs WHERE state = 'pending' AND routing >= 0
            ORDER BY routing, job_seq LIMIT $2) _) pending
