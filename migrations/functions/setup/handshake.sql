-- Called once per connection: refuses a program that is newer than the schema, or in the other mode.
CREATE OR REPLACE FUNCTION paidonce.handshake(p_revision integer, p_mode text) RETURNS void
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    v_revision integer;
    v_mode text;
BEGIN
    SELECT m.revision, i.mode INTO STRICT v_revision, v_mode
    FROM paidonce.migrations m, paidonce.installation i WHERE m.revision IS NOT NULL;
    IF v_revision < p_revision THEN
        RAISE 'the schema is at revision % and this program needs %; run `paidonce migrate`', v_revision, p_revision
            USING ERRCODE = 'PO001';
    ELSIF v_mode <> p_mode THEN
        RAISE 'the schema was installed in % mode, but the configuration says mode = %', v_mode, p_mode
            USING ERRCODE = 'PO001';
    END IF;
END $$;
