-- A job and its attempts.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_job(j paidonce.jobs) RETURNS SETOF paidonce.happening LANGUAGE sql STABLE AS $$
    SELECT j.created_at, 4, 'job', j.state, concat(j.topic, ' as ', paidonce.job_id(i.id, j)), NULL::numeric, NULL, NULL
    FROM paidonce.installation i
    UNION ALL
    SELECT started_at, 5, 'attempt', coalesce(outcome, 'running'),
           concat(j.topic, ', attempt ', attempt, ': ' || status, ': ' || right(output, 300)), NULL, NULL, NULL
    FROM paidonce.job_attempts WHERE job_seq = j.seq
    UNION ALL
    SELECT * FROM paidonce.timeline_of_people('', j.seq::text) WHERE j.state = 'dead' AND kind = 'attention'
$$;
