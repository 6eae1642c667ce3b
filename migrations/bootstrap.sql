-- What `migrate` needs before it can apply anything. It runs first, every time.
SET LOCAL client_min_messages = warning;
SET LOCAL check_function_bodies = off;

DO $$
DECLARE
    v_schema text := (parse_ident('paidonce.migrations'))[1];
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('paidonce migrate', 0));
    -- Not IF NOT EXISTS: that needs the right to create a schema even when there is one.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = v_schema) THEN
        EXECUTE format('CREATE SCHEMA %I', v_schema);
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE 'role % may not create schema %; have it created for the role, or name one that it owns',
        current_user, v_schema USING ERRCODE = 'PO003', TABLE = 'database', COLUMN = 'schema';
END $$;

CREATE TABLE IF NOT EXISTS paidonce.migrations (
    name text PRIMARY KEY, -- a file of the history, or 'functions'
    sha256 text NOT NULL,
    revision integer,      -- of the functions
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- A schema that was loaded from a dump without rows has lost its record of the history. This restores it, as yet
-- without checksums, from schema_history(). The two releases before that function differ in their tables.
CREATE OR REPLACE PROCEDURE paidonce.migration_recall(p_history text[]) LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM paidonce.migrations) OR to_regclass('paidonce.event_log') IS NULL THEN
        RETURN;
    ELSIF to_regproc('paidonce.schema_history') IS NOT NULL THEN
        p_history := paidonce.schema_history();
    ELSE
        p_history := p_history[:CASE WHEN to_regclass('paidonce.outbox_jobs') IS NULL THEN 8 ELSE 19 END];
    END IF;
    INSERT INTO paidonce.migrations (name, sha256) SELECT unnest(p_history), '';
END $$;

-- Refuses to go back, or sideways, and records the functions that are about to be installed.
CREATE OR REPLACE PROCEDURE paidonce.migration_begin(p_history text[], p_revision integer, p_sha256 text)
LANGUAGE plpgsql AS $$
BEGIN
    CALL paidonce.migration_recall(p_history);
    IF EXISTS (SELECT FROM paidonce.migrations
               WHERE revision > p_revision OR (revision IS NULL AND name <> ALL (p_history))) THEN
        RAISE 'the database is newer than this program; use the newer release' USING ERRCODE = 'PO001';
    END IF;
    IF EXISTS (SELECT FROM paidonce.migrations WHERE revision = p_revision AND sha256 <> p_sha256) THEN
        RAISE 'the installed functions differ from this program''s, though both are revision %; '
              'raise migrations/functions/REVISION', p_revision USING ERRCODE = 'PO001';
    END IF;
    INSERT INTO paidonce.migrations AS m (name, sha256, revision) VALUES ('functions', p_sha256, p_revision)
    ON CONFLICT (name) DO UPDATE SET sha256 = p_sha256, revision = p_revision, applied_at = now()
    WHERE m.revision < p_revision;
    EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.schema_revision() RETURNS integer LANGUAGE sql IMMUTABLE AS %L',
                   'SELECT ' || p_revision);
    EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.schema_history() RETURNS text[] LANGUAGE sql IMMUTABLE AS %L',
                   format('SELECT %L::text[]', p_history));
END $$;

-- Runs one file of the history, unless it has run before.
CREATE OR REPLACE PROCEDURE paidonce.migration_apply(p_name text, p_sha256 text, p_sql text)
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE paidonce.migrations SET sha256 = p_sha256 WHERE name = p_name AND sha256 = '';
    INSERT INTO paidonce.migrations (name, sha256) VALUES (p_name, p_sha256) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        EXECUTE p_sql;
    ELSIF NOT EXISTS (SELECT FROM paidonce.migrations WHERE name = p_name AND sha256 = p_sha256) THEN
        RAISE 'migration % has another checksum than when it was applied; use an unmodified release',
            p_name USING ERRCODE = 'PO001';
    END IF;
END $$;
