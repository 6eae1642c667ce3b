-- Whether this server takes writes and a poller has run lately. A new installation gets that long
-- for its first pass.
CREATE OR REPLACE FUNCTION paidonce.healthy(p_silence_s bigint) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT NOT pg_is_in_recovery()
       AND coalesce((SELECT max(beat_at) FROM paidonce.heartbeats), installed_at) > now() - make_interval(secs => p_silence_s)
    FROM paidonce.installation
$$;
