-- Changes a balance, on behalf of event `e`, and fires account.low if that crosses the threshold.
-- Call it once per transaction and balance: a second call could wait for all slots holding one.
CREATE OR REPLACE FUNCTION paidonce.balance_move(p_account text, p_currency text, p_change numeric, e paidonce.event)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c_most_slots CONSTANT integer := 32;
    v_before numeric;
    v_slots integer;
    v_threshold numeric;
BEGIN
    IF p_change < 0 AND paidonce.balance_draw(p_account, p_currency, p_change) THEN
        RETURN true;
    END IF;
    PERFORM paidonce.lock_subject('', p_currency || ' ' || p_account);
    -- Whoever held the lock has made room. Without this, one wait would turn into a lasting queue.
    IF p_change < 0 AND paidonce.balance_draw(p_account, p_currency, p_change) THEN
        RETURN true;
    END IF;

    -- A debit gets one slot more if there was room, and only all of it was busy.
    SELECT coalesce(sum(amount), 0),
           greatest(1, least(c_most_slots, count(*) + (p_change < 0 AND bool_or((headroom + p_change < 0) IS NOT TRUE))::integer, count(*) + 1))
    INTO v_before, v_slots
    FROM (SELECT * FROM paidonce.balances WHERE account = p_account AND currency = p_currency FOR UPDATE) slots;
    SELECT amount INTO v_threshold FROM paidonce.thresholds WHERE currency = p_currency;

    INSERT INTO paidonce.balances (account, currency, slot, amount, headroom)
    SELECT p_account, p_currency, slot, CASE slot WHEN 1 THEN v_before + p_change ELSE 0 END,
           CASE WHEN v_before + p_change >= v_threshold THEN div((v_before + p_change - v_threshold) * 1e6, v_slots) * 1e-6 END
    FROM generate_series(1, v_slots) slot
    ON CONFLICT (account, currency, slot) DO UPDATE SET amount = excluded.amount, headroom = excluded.headroom;

    IF v_before >= v_threshold AND v_before + p_change < v_threshold THEN
        INSERT INTO paidonce.jobs (topic, scope, subject, item, source, event_id, amount, currency, data)
        VALUES ('account.low', e.scope, p_account, e.event_id, e.source, e.event_id, v_before + p_change, p_currency,
                jsonb_build_object('account', p_account, 'threshold', v_threshold::text));
    END IF;
    RETURN true;
END $$;
