-- A program and the schema must be of the same release. bootstrap.sql makes schema_revision().

-- Called once per connection.
CREATE OR REPLACE FUNCTION paidonce.handshake(p_revision integer, p_mode text) RETURNS void
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    v_mode text;
BEGIN
    PERFORM paidonce.revision_refuse(p_revision) FROM paidonce.migrations WHERE revision <> p_revision;
    SELECT mode INTO STRICT v_mode FROM paidonce.installation;
    IF v_mode <> p_mode THEN
        RAISE 'the schema was installed in % mode, but the configuration says mode = %', v_mode, p_mode
            USING ERRCODE = 'PO001';
    END IF;
END $$;

-- Never returns.
CREATE OR REPLACE FUNCTION paidonce.revision_refuse(p_revision integer) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_revision integer := (SELECT max(revision) FROM paidonce.migrations);
BEGIN
    RAISE 'the schema is at revision % and this program needs %; %', v_revision, p_revision,
        CASE WHEN v_revision < p_revision THEN 'run `paidonce migrate`'
             ELSE 'stop this program, and start the release that has migrated the schema' END USING ERRCODE = 'PO001';
END $$;

-- Makes a function of one expression. Its head is its name, parameters and result.
CREATE OR REPLACE PROCEDURE paidonce.define_constant(p_head text, p_expression text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION paidonce.%s LANGUAGE sql IMMUTABLE AS %L', p_head,
                   'SELECT ' || p_expression);
END $$;
