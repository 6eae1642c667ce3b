-- One row on the whole installation. $1 [alerts] poller_silence in seconds; $2 where counting stops, or NULL.
SELECT i.mode, paidonce.healthy($1) AS healthy, paidonce.utc(poller.at) AS poller_ran_at,
       floor(extract(epoch FROM now() - poller.at))::bigint AS poller_age_s,
       pending.jobs AS jobs_pending, floor(extract(epoch FROM now() - pending.oldest))::bigint AS oldest_job_age_s,
       (SELECT count(*) FROM (SELECT FROM paidonce.jobs WHERE state = 'dead' ORDER BY topic, seq LIMIT $2) _) AS jobs_dead,
       (SELECT count(*) FROM (SELECT FROM paidonce.jobs WHERE state = 'unhandled' ORDER BY topic, seq LIMIT $2) _) AS jobs_unhandled,
       (SELECT count(*) FROM (SELECT FROM paidonce.attention_items WHERE resolved_at IS NULL AND job_seq IS NULL LIMIT $2) _) AS attention_open
FROM paidonce.installation i,
     (SELECT max(beat_at) AS at FROM paidonce.heartbeats) poller,
     (SELECT count(*) AS jobs, min(created_at) AS oldest
      FROM (SELECT created_at FROM paidonce.jobs WHERE state = 'pending' ORDER BY topic, run_at LIMIT $2) _) pending
