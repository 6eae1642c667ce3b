-- A job and its attempts.
CREATE OR REPLACE FUNCTION paidonce.timeline_of_job(p_seq bigint) RETURNS SETOF paidonce.happening LANGUAGE sql STABLE AS $$
    SELECT j.created_at, 4, 'job', j.state, concat(j.topic, ' as ', paidonce.job_id(i.id, j)), NULL::numeric, NULL, NULL
    FROM paidonce.jobs j, paidonce.installation i WHERE j.seq = p_seq
    UNION ALL
    SELECT started_at, 5, 'attempt', coalesce(outcome, 'running'),
           concat(j.topic, ', attempt ', attempt, ': ' || status, ': ' || right(output, 300)), NULL, NULL, NULL
    FROM paidonce.jobs j, paidonce.job_attempts WHERE j.seq = p_seq AND job_seq = p_seq
    UNION ALL
    SELECT * FROM paidonce.timeline_of_people('', p_seq::text) WHERE kind = 'attention'
$$;
