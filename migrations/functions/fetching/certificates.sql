-- Requests that are signed under a certificate. Those whose certificate is new wait as notices, with its URL as their
-- lookup, and an id that starts with their sender's network and a space.

-- For the responder: the certificate's key, or else whether a request from that network may wait for it. The second
-- half of the strangers' lane is shared out, so that a flood leaves room for the provider's own network.
CREATE OR REPLACE FUNCTION paidonce.certificate_find(p_url text, p_name text, p_source text, p_network text,
    OUT public_key bytea, OUT not_after bigint, OUT has_room boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    SELECT c.public_key, extract(epoch FROM c.not_after) INTO public_key, not_after
    FROM paidonce.certificates c WHERE url = p_url AND name = p_name AND c.not_after > now();
    IF NOT FOUND AND p_network IS NOT NULL THEN
        SELECT (sum(size) >= 5000 AND sum(size) FILTER (WHERE split_part(object_id, ' ', 1) = p_network) >= 50)
               IS NOT TRUE
        INTO has_room FROM paidonce.notices, LATERAL (SELECT 1 + coalesce(octet_length(request), 0) / 4096) _ (size)
        WHERE source = p_source AND lane = 'stranger';
    END IF;
END $$;

-- Also forgets the keys of samples that source_is_proven no longer needs.
CREATE OR REPLACE FUNCTION paidonce.certificate_keep(p_url text, p_name text, p_not_after bigint, p_is_sample boolean,
                                                     p_public_key bytea) RETURNS void LANGUAGE sql AS $$
    DELETE FROM paidonce.certificates WHERE sample_since IS NOT NULL AND not_after < now() - interval '30 days';
    INSERT INTO paidonce.certificates (url, name, public_key, not_after, sample_since)
    VALUES (p_url, p_name, p_public_key, to_timestamp(p_not_after), CASE WHEN p_is_sample THEN now() END)
    ON CONFLICT (url, name) DO UPDATE SET public_key = excluded.public_key, not_after = excluded.not_after
$$;

-- Whether this is the first body that a signature came with. Each call also forgets a few that have expired.
CREATE OR REPLACE FUNCTION paidonce.checksum_bind(p_signed_sha256 text, p_body_sha256 text, p_keep_s bigint)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2500ms'
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true); -- the event's own commit follows, and flushes this too
    INSERT INTO paidonce.signed_checksums (signed_sha256, body_sha256, expires_at)
    VALUES (p_signed_sha256, p_body_sha256, coalesce(now() + interval '1 second' * nullif(p_keep_s, 0), 'infinity'))
    ON CONFLICT DO NOTHING;
    DELETE FROM paidonce.signed_checksums WHERE signed_sha256 = ANY (ARRAY(
        SELECT signed_sha256 FROM paidonce.signed_checksums WHERE expires_at < now()
        ORDER BY expires_at LIMIT 10 FOR UPDATE SKIP LOCKED));
    RETURN EXISTS (SELECT FROM paidonce.signed_checksums
                   WHERE signed_sha256 = p_signed_sha256 AND body_sha256 = p_body_sha256);
END $$;

-- Ends a waiting request that was booked out of its turn.
CREATE OR REPLACE FUNCTION paidonce.held_request_forget(p_source text, p_url text, p_id text) RETURNS void
LANGUAGE sql AS $$
    SELECT paidonce.lock_subject('notices of', p_source);
    DELETE FROM paidonce.notices WHERE source = p_source AND lookup = p_url AND object_id = p_id;
    SELECT paidonce.notices_flag(p_source);
$$;

-- Whether a webhook has lately shown that the source's secret is right. One that may be a sample shows nothing,
-- since a sample is signed for whatever secret is configured.
CREATE OR REPLACE FUNCTION paidonce.source_is_proven(p_source text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.event_log e
                   WHERE source = p_source AND via IN ('webhook', 'spool') AND received_at > now() - interval '30 days'
                     AND NOT EXISTS (SELECT FROM paidonce.certificates c
                                     WHERE e.received_at BETWEEN c.sample_since - interval '1 minute'
                                                             AND c.not_after + interval '1 minute'))
$$;
