-- Forgetting by age, as [retention] says.

-- Drops one batch of raw bodies from before p_until, and returns whether there may be more. It
-- spares those that an open item of `attention` may need for `reprocess`, and a forwarded event's copy until its job
-- has ended.
CREATE OR REPLACE FUNCTION paidonce.forget_bodies(p_until timestamptz) RETURNS boolean
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    v_from timestamptz := paidonce.sweep_start('bodies');
    v_to timestamptz := (SELECT received_at FROM paidonce.event_log
                         WHERE received_at > v_from AND received_at <= p_until
                         ORDER BY received_at OFFSET 499 LIMIT 1);
BEGIN
    IF (v_from < p_until) IS NOT TRUE THEN
        RETURN false;
    END IF;
    UPDATE paidonce.event_log SET body = NULL
    WHERE received_at > v_from AND received_at <= coalesce(v_to, p_until) AND body IS NOT NULL
      AND (event_id, scope) NOT IN (
          SELECT coalesce(e.body_with, e.event_id), e.scope
          FROM paidonce.attention_items a JOIN paidonce.event_log e ON e.event_id = a.event_id AND e.scope = a.scope
          WHERE a.resolved_at IS NULL AND a.reason IN ('unreadable', 'review')
          UNION ALL -- the further events that share such an item
          SELECT coalesce(e.body_with, e.event_id), e.scope
          FROM paidonce.attention_items a JOIN paidonce.event_log e ON e.subject = a.payment_id AND e.scope = a.scope
          WHERE a.resolved_at IS NULL AND a.reason = 'review' AND e.decision = 'needs_review');
    UPDATE paidonce.outbox_jobs j SET body = NULL FROM paidonce.event_log e
    WHERE e.received_at > v_from AND e.received_at <= coalesce(v_to, p_until) AND e.forwarded
      AND j.subject = e.event_id AND j.scope = e.scope AND j.scope <> '' AND j.body IS NOT NULL
      AND NOT EXISTS (SELECT FROM paidonce.outbox_runs WHERE job_seq = j.seq AND ended_at IS NULL);
    UPDATE paidonce.marks SET at = coalesce(v_to, p_until) WHERE name = 'bodies';
    RETURN v_to IS NOT NULL;
END $$;

-- Drops the text and the numbers of one batch of messages from before p_until, and returns whether
-- there may be more. It spares those whose job has yet to hand them over.
CREATE OR REPLACE FUNCTION paidonce.forget_message_text(p_until timestamptz) RETURNS boolean
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    v_from timestamptz := paidonce.sweep_start('message_text');
    v_to timestamptz := (SELECT created_at FROM paidonce.inbox WHERE created_at > v_from AND created_at <= p_until
                         ORDER BY created_at OFFSET 499 LIMIT 1);
BEGIN
    IF (v_from < p_until) IS NOT TRUE THEN
        RETURN false;
    END IF;
    UPDATE paidonce.inbox m SET sender = NULL, recipient = NULL, text = NULL, erased = true
    WHERE created_at > v_from AND created_at <= coalesce(v_to, p_until) AND num_nonnulls(sender, recipient, text) > 0
      AND NOT EXISTS (SELECT FROM paidonce.outbox_jobs j JOIN paidonce.outbox_runs r ON r.job_seq = j.seq
                      WHERE j.subject = m.message_id AND j.scope = m.scope AND j.scope <> ''
                        AND j.topic = 'message.received' AND r.state IN ('pending', 'dead'));
    UPDATE paidonce.marks SET at = coalesce(v_to, p_until) WHERE name = 'message_text';
    RETURN v_to IS NOT NULL;
END $$;

-- Drops the output of one batch of attempts from before p_until, and returns whether there may be more.
CREATE OR REPLACE FUNCTION paidonce.forget_attempt_output(p_until timestamptz) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE paidonce.outbox_attempts SET output = NULL
    WHERE (job_seq, handler, attempt) IN (
        SELECT job_seq, handler, attempt FROM paidonce.outbox_attempts
        WHERE output IS NOT NULL AND started_at < p_until LIMIT 500 FOR UPDATE SKIP LOCKED);
    RETURN FOUND;
END $$;

-- Purges one batch of jobs whose runs all ended before p_until, and returns whether there may be more. It spares a
-- fulfilment that a refund stopped, since that runs after all if the money comes back.
CREATE OR REPLACE FUNCTION paidonce.forget_jobs(p_until timestamptz) RETURNS boolean
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    v_from timestamptz := paidonce.sweep_start('jobs');
    v_to timestamptz := (SELECT ended_at FROM paidonce.outbox_runs WHERE ended_at > v_from AND ended_at <= p_until
                         ORDER BY ended_at OFFSET 499 LIMIT 1);
    v_seqs bigint[];
BEGIN
    IF (v_from < p_until) IS NOT TRUE THEN
        RETURN false;
    END IF;
    v_seqs := ARRAY(
        SELECT job_seq FROM paidonce.outbox_runs r
        WHERE ended_at > v_from AND ended_at <= coalesce(v_to, p_until) AND (
            SELECT bool_and((ended_at <= p_until) IS TRUE AND (state = 'done' OR by_hand OR topic <> 'order.paid'))
            FROM paidonce.outbox_runs WHERE job_seq = r.job_seq));
    DELETE FROM paidonce.outbox_attempts WHERE job_seq = ANY (v_seqs);
    DELETE FROM paidonce.outbox_runs WHERE job_seq = ANY (v_seqs);
    DELETE FROM paidonce.outbox_jobs WHERE seq = ANY (v_seqs);
    DELETE FROM paidonce.attention_items WHERE subject = ANY (v_seqs::text[]) AND scope = '' AND reason = 'dead_job';
    UPDATE paidonce.marks SET at = coalesce(v_to, p_until) WHERE name = 'jobs';
    UPDATE paidonce.marks SET at = p_until WHERE name = 'jobs_purged' AND at < p_until AND v_seqs <> '{}';
    RETURN v_to IS NOT NULL;
END $$;

-- No job that was made after this time has been purged.
CREATE OR REPLACE FUNCTION paidonce.purged_until() RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT at FROM paidonce.marks WHERE name = 'jobs_purged'
$$;

-- Locks a sweep's mark, and returns where it goes on; NULL if another poller has it. Once a day it
-- starts over, for the rows that it had to spare.
CREATE OR REPLACE FUNCTION paidonce.sweep_start(p_name text) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    m paidonce.marks;
BEGIN
    SELECT * INTO m FROM paidonce.marks WHERE name = p_name FOR UPDATE SKIP LOCKED;
    IF m.rewound_at < now() - interval '1 day' THEN
        UPDATE paidonce.marks SET at = '-infinity', rewound_at = now() WHERE name = p_name RETURNING * INTO m;
    END IF;
    RETURN m.at;
END $$;
