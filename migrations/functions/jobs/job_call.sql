-- Calls a `sql` handler. Its name is an identifier that the configuration has checked.
CREATE OR REPLACE FUNCTION paidonce.job_call(p_function text, p_payload jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || p_function || '($1)' USING p_payload;
    RETURN true;
END $$;
