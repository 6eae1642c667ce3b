-- Sums per hour, so that reports need not read every row.

-- Sums up the deliveries of every hour that may have changed. Rows bear the time at which their transaction
-- began, so each run goes back five minutes before the last, for those that committed late.
CREATE OR REPLACE FUNCTION paidonce.summarise() RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    v_to timestamptz := now() - interval '5 seconds';
    v_from timestamptz;
BEGIN
    SELECT paidonce.hour_of(at) INTO v_from FROM paidonce.marks WHERE name = 'summaries_redo' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND OR v_to < paidonce.summarised_until() THEN -- another poller's
        RETURN;
    END IF;
    -- The spool puts the mark back when it brings events from before it.
    UPDATE paidonce.marks SET at = least(at, v_from)
    WHERE name = 'aliases' AND (SELECT at FROM paidonce.marks WHERE name = 'summaries_redo') <
                               paidonce.summarised_until() - interval '5 minutes';
    PERFORM paidonce.aliases_collect();

    DELETE FROM paidonce.delivery_sums WHERE hour >= v_from;
    INSERT INTO paidonce.delivery_sums SELECT * FROM paidonce.deliveries_summed(v_from, v_to);
    UPDATE paidonce.marks SET at = v_to WHERE name = 'summaries';
    UPDATE paidonce.marks SET at = v_to - interval '5 minutes' WHERE name = 'summaries_redo';
END $$;

-- Rows from this time on are not in the sums. As a function, the planner can know its value.
CREATE OR REPLACE FUNCTION paidonce.summarised_until() RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT at FROM paidonce.marks WHERE name = 'summaries');
END $$;

-- The deliveries of a period, as rows of delivery_sums. Spends are left out, so that they hide no provider's silence.
CREATE OR REPLACE FUNCTION paidonce.deliveries_summed(p_from timestamptz, p_to timestamptz)
RETURNS SETOF paidonce.delivery_sums LANGUAGE sql STABLE AS $$
    SELECT paidonce.hour_of(received_at), source, decision, count(*), max(received_at)
    FROM paidonce.deliveries WHERE received_at >= p_from AND received_at < p_to AND via <> 'application'
    GROUP BY 1, 2, 3
$$;

-- Takes one batch of entries into stray_entries and money_sums, and returns whether there may be more. An entry bears
-- the time at which its transaction began, so p_until must be so long ago that all of that time have committed. The
-- mark is an entry's id, which no clock can put ahead.
CREATE OR REPLACE FUNCTION paidonce.ledger_collect(p_until timestamptz) RETURNS boolean
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    v_after bigint := (SELECT entry_id FROM paidonce.marks WHERE name = 'ledger' FOR UPDATE SKIP LOCKED);
    v_last bigint;
BEGIN
    SELECT least(max(id), min(id) FILTER (WHERE booked_at BETWEEN p_until AND paidonce.latest_true_time()) - 1)
    INTO v_last FROM (SELECT id, booked_at FROM paidonce.ledger_entries WHERE id > v_after ORDER BY id LIMIT 50000) _;
    IF (v_last > v_after) IS NOT TRUE THEN
        RETURN false;
    END IF;
    INSERT INTO paidonce.stray_entries
    SELECT occurred_at, id FROM paidonce.ledger_entries
    WHERE id > v_after AND id <= v_last AND paidonce.is_stray(booked_at, occurred_at);
    INSERT INTO paidonce.money_sums SELECT * FROM paidonce.money_summed(v_after, v_last);
    UPDATE paidonce.marks SET entry_id = v_last WHERE name = 'ledger';
    RETURN true;
END $$;

-- This shop's entries after one id and up to another, as rows of money_sums. A refund that failed is not money in, nor
-- is a dispute that was won: each lessens what went out.
CREATE OR REPLACE FUNCTION paidonce.money_summed(p_after bigint, p_last bigint) RETURNS SETOF paidonce.money_sums
LANGUAGE sql STABLE AS $$
    SELECT paidonce.hour_of(occurred_at), account IS NOT NULL, currency,
           sum(amount * (kind IN ('payment', 'credit'))::integer), -- which leaves a zero with the same decimals
           sum(amount * (kind NOT IN ('payment', 'credit'))::integer)
    FROM paidonce.ledger_entries entry
    WHERE id > p_after AND id <= p_last AND amount IS NOT NULL AND NOT EXISTS (
        SELECT FROM paidonce.payments
        WHERE payment_id = entry.subject AND scope = entry.scope AND is_foreign AND entry.account IS NULL)
    GROUP BY 1, 2, 3
$$;

-- The start of a time's hour in UTC.
CREATE OR REPLACE FUNCTION paidonce.hour_of(p_time timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE AS $$
    SELECT date_trunc('hour', p_time AT TIME ZONE INTERVAL '0') AT TIME ZONE INTERVAL '0'
$$;
