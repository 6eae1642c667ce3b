-- The health check.

-- Whether payments can be booked and a poller has run lately. A new installation gets that long for its first pass. A
-- program of another release can book nothing, so to that one it is not healthy.
CREATE OR REPLACE FUNCTION paidonce.healthy(p_revision integer, p_silence_s bigint) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT p_revision = paidonce.schema_revision() AND paidonce.write_obstacle() IS NULL AND
           paidonce.orders_table_change() IS NULL AND NOT paidonce.privileges_are_lost() AND
           paidonce.poller_is_alive(p_silence_s)
$$;

-- A time that is yet to come shows nothing.
CREATE OR REPLACE FUNCTION paidonce.poller_is_alive(p_silence_s bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT max(beat_at) FROM paidonce.heartbeats), installed_at)
           BETWEEN now() - make_interval(secs => p_silence_s) AND paidonce.latest_true_time()
    FROM paidonce.installation
$$;

-- Why nothing can be written, or NULL. The disk is tried with a result too large for work_mem, which PostgreSQL puts
-- into a temporary file. Unlike a row, that leaves nothing behind, however often it is asked for.
CREATE OR REPLACE FUNCTION paidonce.write_obstacle() RETURNS text LANGUAGE plpgsql STABLE SET work_mem = '64kB' AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RETURN 'the database is a standby';
    ELSIF current_setting('default_transaction_read_only')::boolean THEN
        RETURN 'the database is read-only';
    END IF;
    PERFORM count(*) FROM generate_series(1, 4000);
    RETURN NULL;
EXCEPTION
    WHEN disk_full THEN
        RETURN 'the database''s disk is full';
    WHEN configuration_limit_exceeded THEN -- temp_file_limit, which says nothing of the disk
        RETURN NULL;
END $$;

-- Names this very schema, and no copy of it.
CREATE OR REPLACE FUNCTION paidonce.schema_identity() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT md5(concat_ws(' ', id, current_database(), extract(epoch FROM pg_postmaster_start_time())))
    FROM paidonce.installation
$$;

-- Whether the poller's configuration has a source, and with p_by_api also a key for it. Otherwise nothing could ever
-- show that the source's conditions are over.
CREATE OR REPLACE FUNCTION paidonce.source_is_in_use(p_source text, p_by_api boolean) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT sources ? p_source AND (sources->p_source->'has_api_key' = 'true' OR NOT p_by_api) FROM paidonce.installation
$$;
