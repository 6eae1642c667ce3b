-- Takes up a source's run by API: the one that was cut off, else a new one that reaches back to a
-- day before the last, or to p_since if that is earlier. A poller gets no row unless the run is due.
CREATE OR REPLACE FUNCTION paidonce.reconcile_begin(p_source text, p_since timestamptz, p_only_if_due boolean)
RETURNS TABLE (since_unix bigint, resume_at text, found_so_far bigint) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.reconciliations (source, kind) VALUES (p_source, 'api') ON CONFLICT DO NOTHING;
    -- A person who asks for an earlier start than the unfinished run's gets a new one.
    UPDATE paidonce.reconciliations SET began_at = NULL, since = NULL, position = NULL, found = 0
    WHERE source = p_source AND kind = 'api' AND p_since < since;
    RETURN QUERY
    UPDATE paidonce.reconciliations r
    SET next_at = now() + interval '5 minutes', began_at = coalesce(r.began_at, now()),
        since = coalesce(r.since, least(p_since, greatest(r.ran_at - interval '1 day', i.installed_at)))
    FROM paidonce.installation i
    WHERE r.source = p_source AND r.kind = 'api' AND (r.next_at <= now() OR NOT p_only_if_due)
    RETURNING floor(extract(epoch FROM r.since))::bigint, r.position, r.found;
END $$;
