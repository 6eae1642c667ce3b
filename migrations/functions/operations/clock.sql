-- After the database's clock has been put back, stored times lie in the future. None may stall work or hide anything.

-- For the poller's heartbeat. A row that is right is left alone, so this can be repeated until the clock has caught up.
CREATE OR REPLACE PROCEDURE paidonce.clock_repair() LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    v_limit timestamptz := paidonce.latest_true_time();
BEGIN
    CALL paidonce.clock_repair_fetching(v_limit);
    IF greatest((SELECT max(beat_at) FROM paidonce.heartbeats), (SELECT max(received_at) FROM paidonce.event_log),
                (SELECT done_at FROM paidonce.actions ORDER BY id DESC LIMIT 1),
                (SELECT installed_at FROM paidonce.installation)) <= v_limit THEN
        RETURN;
    END IF;
    CALL paidonce.clock_repair_runs(v_limit);
    DELETE FROM paidonce.heartbeats WHERE beat_at > v_limit;
    UPDATE paidonce.installation SET installed_at = now() WHERE installed_at > v_limit;
    UPDATE paidonce.payments SET waiting_since = now() WHERE waiting_since > v_limit;
    UPDATE paidonce.attention_items SET since = now(), lookup_at = now()
    WHERE resolved_at IS NULL AND since > v_limit AND (lookups > 0 OR lookup_at > v_limit);
    -- Nothing tells when the clock was put back, so the chores do the last day again.
    UPDATE paidonce.marks SET at = least(at, now() - interval '1 day'), rewound_at = now()
    WHERE name <> 'jobs_purged' AND (greatest(at, rewound_at) > v_limit OR (name IN ('summaries_redo', 'aliases') AND
                                                                            paidonce.summarised_until() > v_limit));
END $$;

-- A lease keeps its length. A run that waits becomes due; only a subscription's waits before its first attempt.
CREATE OR REPLACE PROCEDURE paidonce.clock_repair_runs(p_limit timestamptz) LANGUAGE sql AS $$
    WITH attempt AS (
        UPDATE paidonce.outbox_attempts attempt SET started_at = now(), finished_at = least(was.finished_at, now())
        FROM paidonce.outbox_runs run JOIN paidonce.outbox_attempts was USING (job_seq, handler)
        WHERE state = 'pending' AND routing >= 0 AND was.attempt = attempts AND was.finished_at > p_limit
          AND (attempt.job_seq, attempt.handler, attempt.attempt) = (was.job_seq, was.handler, was.attempt)
        RETURNING attempt.job_seq, attempt.handler
    )
    UPDATE paidonce.outbox_runs SET run_at = now()
    WHERE state = 'pending' AND routing >= 0 AND leased_until IS NULL AND (
        (job_seq, handler) IN (TABLE attempt) OR (attempts = forgiven AND
            run_at > p_limit + CASE topic WHEN 'subscription.paid' THEN interval '5 minutes' ELSE '0' END));

    WITH lease AS (
        UPDATE paidonce.outbox_runs run SET leased_until = now() + (leased_until - started_at), run_at = now()
        FROM paidonce.outbox_attempts attempt
        WHERE leased_until IS NOT NULL AND started_at > p_limit
          AND (attempt.job_seq, attempt.handler, attempt.attempt) = (run.job_seq, run.handler, run.attempts)
        RETURNING run.job_seq, run.handler, run.attempts
    )
    UPDATE paidonce.outbox_attempts SET started_at = now() WHERE (job_seq, handler, attempt) IN (TABLE lease);
$$;

-- Each limit is the longest wait that notices.sql or reconcile.sql ever sets.
CREATE OR REPLACE PROCEDURE paidonce.clock_repair_fetching(p_limit timestamptz) LANGUAGE sql AS $$
    UPDATE paidonce.notices SET noticed_at = least(noticed_at, now()), due_at = now()
    WHERE noticed_at > p_limit OR due_at > p_limit + interval '1000 seconds';
    UPDATE paidonce.notice_lanes
    SET fetched_at = now(), spent_until = now(), paused_until = now(), full_until = NULL, strained_at = NULL
    WHERE greatest(fetched_at, full_until) > p_limit;
    UPDATE paidonce.reconciliations
    SET next_at = now(), paused_until = NULL,
        ran_at = CASE WHEN ran_at > p_limit THEN now() - interval '1 day' ELSE ran_at END,
        began_at = CASE WHEN began_at > p_limit THEN now() - interval '1 day' ELSE began_at END
    WHERE greatest(ran_at, began_at) > p_limit
       OR greatest(nullif(next_at, 'infinity'), paused_until) > p_limit + interval '1 day';
$$;
