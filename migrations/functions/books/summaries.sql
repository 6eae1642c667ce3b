-- Sums per hour, so that reports need not read every row.

-- Sums up anew every hour that may have changed. Rows bear the time at which their transaction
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
    DELETE FROM paidonce.money_sums WHERE hour >= v_from;
    INSERT INTO paidonce.money_sums SELECT * FROM paidonce.money_summed(v_from, v_to);
    UPDATE paidonce.marks SET at = v_to WHERE name = 'summaries';
    UPDATE paidonce.marks SET at = v_to - interval '5 minutes' WHERE name = 'summaries_redo';
END $$;

-- Rows from this time on are not in the sums. As a function, the planner can know its value.
CREATE OR REPLACE FUNCTION paidonce.summarised_until() RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT at FROM paidonce.marks WHERE name = 'summaries');
END $$;

-- The deliveries of a period, as rows of delivery_sums.
CREATE OR REPLACE FUNCTION paidonce.deliveries_summed(p_from timestamptz, p_to timestamptz)
RETURNS SETOF paidonce.delivery_sums LANGUAGE sql STABLE AS $$
    SELECT paidonce.hour_of(received_at), source, decision, count(*), max(received_at)
    FROM paidonce.deliveries WHERE received_at >= p_from AND received_at < p_to GROUP BY 1, 2, 3
$$;

-- The ledger entries of a period, as rows of money_sums. A refund that failed is not money in, nor is a dispute that
-- was won: each lessens what went out.
CREATE OR REPLACE FUNCTION paidonce.money_summed(p_from timestamptz, p_to timestamptz) RETURNS SETOF paidonce.money_sums
LANGUAGE sql STABLE AS $$
    SELECT paidonce.hour_of(booked_at), account IS NOT NULL, currency,
           sum(amount * (kind IN ('payment', 'credit'))::integer), -- which leaves a zero with the same decimals
           sum(amount * (kind NOT IN ('payment', 'credit'))::integer)
    FROM paidonce.ledger_entries WHERE booked_at >= p_from AND booked_at < p_to AND amount IS NOT NULL GROUP BY 1, 2, 3
$$;

-- The start of a time's hour in UTC.
CREATE OR REPLACE FUNCTION paidonce.hour_of(p_time timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE AS $$
    SELECT date_trunc('hour', p_time AT TIME ZONE INTERVAL '0') AT TIME ZONE INTERVAL '0'
$$;
