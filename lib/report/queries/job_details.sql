-- What each job can be asked to do, and what its last failed attempt printed. $1 their ids, with spaces between
SELECT j.id AS job_id, j.topic, j.order_id, paidonce.job_standing(j.seq, j.state) AS state, is_unpaid,
       (runs.failing AND NOT is_unpaid) OR is_held AS can_retry, runs.can_cancel OR is_held AS can_cancel,
       (SELECT right(output, 300) FROM paidonce.outbox_attempts
        WHERE job_seq = j.seq AND outcome <> 'done' AND j.state <> 'done' ORDER BY started_at DESC LIMIT 1)
           AS last_output
FROM unnest(string_to_array($1, ' ')) WITH ORDINALITY AS asked (id, place),
LATERAL (SELECT * FROM paidonce.outbox WHERE id = asked.id OFFSET 0) j,
LATERAL (SELECT bool_or(state = 'dead' OR (state = 'pending' AND attempts > 0) OR
                        (state = 'unhandled' AND handler <> '' AND paidonce.topic_is_handled(topic))) AS failing,
                bool_or(ended_at IS NULL) AS can_cancel
         FROM paidonce.outbox_runs WHERE job_seq = j.seq AND leased_until IS NULL) runs,
paidonce.job_is_held(j.seq) is_held,
LATERAL (SELECT (runs.can_cancel OR is_held) AND paidonce.job_is_unpaid(j.seq)) AS _ (is_unpaid)
ORDER BY place
