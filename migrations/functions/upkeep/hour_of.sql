-- The start of a time's hour in UTC.
CREATE OR REPLACE FUNCTION paidonce.hour_of(p_time timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE AS $$
    SELECT date_trunc('hour', p_time AT TIME ZONE 'UTC') AT TIME ZONE 'UTC'
$$;
