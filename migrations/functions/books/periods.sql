-- Periods in the shop's time zone, and the ledger by when the money moved.

-- Has the transaction reckon in a zone of PostgreSQL's database. Returns its name as that spells it, or NULL if there
-- is none. PostgreSQL would also take UTC+2, and mean two hours behind.
CREATE OR REPLACE FUNCTION paidonce.zone_enter(p_zone text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF p_zone = 'UTC' THEN -- the default, which must also work where PostgreSQL has no database of zones
        PERFORM set_config('TimeZone', 'UTC0', true);
        RETURN p_zone;
    END IF;
    RETURN CASE WHEN p_zone ~* '^([a-z][a-z/_-]*|Etc/GMT[+-]\d\d?)$' THEN set_config('TimeZone', p_zone, true) END;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN NULL;
END $$;

-- A time that either has a Z, or is what the clocks of the transaction's zone show. If they show it twice, as they may
-- a midnight, it is the first.
CREATE OR REPLACE FUNCTION paidonce.zone_read(p_text text) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN p_text NOT LIKE '%Z' AND (t - interval '1 hour')::timestamp = p_text::timestamp
                THEN t - interval '1 hour' ELSE t END
    FROM CAST(p_text AS timestamptz) t
$$;

-- Whether a stored time stands for a calendar day, which is all that some providers state. A day is stored as its noon
-- in UTC and one microsecond; times that providers state are stored without a fraction.
CREATE OR REPLACE FUNCTION paidonce.is_day(p_time timestamptz) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (p_time AT TIME ZONE INTERVAL '0')::time = '12:00:00.000001'
$$;

-- When the transaction's zone begins the day that UTC has at that time. Some zones show a midnight twice.
CREATE OR REPLACE FUNCTION paidonce.zone_day_start(p_time timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN paidonce.zone_read(to_char(p_time AT TIME ZONE INTERVAL '0', 'YYYY-MM-DD'));
END $$;

-- A stored time as the books count it. A calendar day is that day in every zone, so it counts from its start there,
-- which is up to 26 hours before the stored time.
CREATE OR REPLACE FUNCTION paidonce.zone_time(p_time timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN paidonce.is_day(p_time) THEN paidonce.zone_day_start(p_time) ELSE p_time END
$$;

-- Likewise for a payout, whose day of arrival providers also write as its midnight in UTC.
CREATE OR REPLACE FUNCTION paidonce.payout_time(p_time timestamptz) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN (p_time AT TIME ZONE INTERVAL '0')::time = '00:00' THEN paidonce.zone_day_start(p_time)
                ELSE paidonce.zone_time(p_time) END
$$;

-- Whether a stored time counts from p_from until before p_to, in a form that an index on it can serve.
CREATE OR REPLACE FUNCTION paidonce.falls_in(p_time timestamptz, p_from timestamptz, p_to timestamptz) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT p_time >= p_from AND p_time < p_to + interval '27 hours' AND
           CASE WHEN paidonce.is_day(p_time)
                THEN paidonce.zone_day_start(p_time) >= p_from AND paidonce.zone_day_start(p_time) < p_to
                ELSE p_time < p_to END
$$;

-- A time in the transaction's zone: as RFC 3339 or, to be plain, as a spreadsheet takes it for a date.
CREATE OR REPLACE FUNCTION paidonce.zone_write(p_time timestamptz, p_plain boolean) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN p_plain THEN to_char(paidonce.zone_time(p_time), 'YYYY-MM-DD HH24:MI:SS')
                ELSE replace(to_char(paidonce.zone_time(p_time), 'YYYY-MM-DD"T"HH24:MI:SSTZH:TZM'), '+00:00', 'Z') END
$$;

-- The entries whose money moved from p_from until before p_to. Most were booked at about that time. The others are in
-- stray_entries, or were booked since the poller last collected those.
CREATE OR REPLACE FUNCTION paidonce.ledger_moved(p_from timestamptz, p_to timestamptz)
RETURNS SETOF paidonce.ledger_entries LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.ledger_entries
    WHERE booked_at >= p_from - interval '24 hours' AND booked_at < p_to + interval '51 hours'
      AND id <= paidonce.ledger_collected_through()
      AND paidonce.falls_in(occurred_at, p_from, p_to) AND NOT paidonce.is_stray(booked_at, occurred_at)
    UNION ALL
    SELECT l.* FROM paidonce.stray_entries s JOIN paidonce.ledger_entries l ON l.id = s.entry_id
    WHERE paidonce.falls_in(s.occurred_at, p_from, p_to)
    UNION ALL
    SELECT * FROM paidonce.ledger_entries
    WHERE id > paidonce.ledger_collected_through() AND paidonce.falls_in(occurred_at, p_from, p_to)
$$;

CREATE OR REPLACE FUNCTION paidonce.is_stray(p_booked_at timestamptz, p_occurred_at timestamptz) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT p_booked_at - p_occurred_at NOT BETWEEN interval '-24 hours' AND interval '24 hours'
$$;

-- stray_entries and money_sums have the ledger up to this entry. As a function, the planner can know it.
CREATE OR REPLACE FUNCTION paidonce.ledger_collected_through() RETURNS bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT entry_id FROM paidonce.marks WHERE name = 'ledger');
END $$;

-- A time as every report writes it, whatever the session's time zone and date style. From PostgreSQL 18 on, the name
-- UTC would not do: in a session whose zone is written as UTC+3, it means that zone.
CREATE OR REPLACE FUNCTION paidonce.utc(p_time timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char(p_time AT TIME ZONE INTERVAL '0', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
$$;

-- A stored time that is later than this was written under another clock.
CREATE OR REPLACE FUNCTION paidonce.latest_true_time() RETURNS timestamptz LANGUAGE sql VOLATILE AS $$
    SELECT clock_timestamp() + interval '10 seconds'
$$;
