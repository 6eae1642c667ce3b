-- A time as every report writes it, whatever the session's time zone and date style.
CREATE OR REPLACE FUNCTION paidonce.utc(p_time timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char(p_time AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
$$;
