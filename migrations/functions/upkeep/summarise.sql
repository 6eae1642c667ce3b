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
    DELETE FROM paidonce.delivery_sums WHERE hour >= v_from;
    INSERT INTO paidonce.delivery_sums SELECT * FROM paidonce.deliveries_summed(v_from, v_to);
    DELETE FROM paidonce.money_sums WHERE hour >= v_from;
    INSERT INTO paidonce.money_sums SELECT * FROM paidonce.money_summed(v_from, v_to);
    UPDATE paidonce.marks SET at = v_to WHERE name = 'summaries';
    UPDATE paidonce.marks SET at = v_to - interval '5 minutes' WHERE name = 'summaries_redo';
END $$;
