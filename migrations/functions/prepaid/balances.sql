-- The entries of a prepaid account, and its balance.

-- Locks a credit or a debit. That holds in all scopes, since a spend and its charge may be in different ones.
CREATE OR REPLACE FUNCTION paidonce.lock_item(p_item_id text) RETURNS boolean LANGUAGE sql AS $$
    SELECT paidonce.lock_subject('(item)', p_item_id)
$$;

-- Asks a person about an event that reports a credit or a debit otherwise than it was booked.
CREATE OR REPLACE FUNCTION paidonce.account_contradict(event paidonce.event, p_kind text, p_account text,
                                                       p_amount numeric, p_currency text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM paidonce.attention_raise(event, 'conflict', format(
        'reports %s %s as %s %s for %s, but %s %s was booked for %s', p_kind, event.item_id, event.amount,
        event.currency, event.account, p_amount, p_currency, p_account));
END $$;

-- A second entry for the event, or of this operation for its credit or debit, is an error.
CREATE OR REPLACE FUNCTION paidonce.account_write_entry(event paidonce.event, p_kind text, p_operation text,
                                                        p_amount numeric)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, account,
                                         amount, currency, amount_basis)
    VALUES (coalesce(event.occurred_at, event.received_at, now()), event.source, event.scope, event.event_id, p_kind,
            event.item_id, p_operation, event.account, p_amount, event.currency, 'reported');
    RETURN true;
END $$;

-- Writes an entry, and moves the balance by it.
CREATE OR REPLACE FUNCTION paidonce.account_post(event paidonce.event, p_kind text, p_operation text, p_amount numeric)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_written boolean := paidonce.account_write_entry(event, p_kind, p_operation, p_amount);
BEGIN
    RETURN paidonce.account_move(event.account, event.currency, p_amount, event);
END $$;

-- Locks a balance and all its slots, and returns it.
CREATE OR REPLACE FUNCTION paidonce.account_lock(p_account text, p_currency text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject('', p_currency || ' ' || p_account);
BEGIN
    RETURN (SELECT coalesce(sum(amount), 0)
            FROM (SELECT amount FROM paidonce.balances
                  WHERE account = p_account AND currency = p_currency FOR UPDATE) slots);
END $$;

-- Changes a balance, on behalf of the event, and tells of it if that leaves the balance low or overdrawn.
-- Call it once per transaction and balance: a second call could wait for all slots holding one.
CREATE OR REPLACE FUNCTION paidonce.account_move(p_account text, p_currency text, p_change numeric,
                                                 event paidonce.event)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    c_most_slots CONSTANT integer := 32;
    v_before numeric;
    v_after numeric;
    v_slots integer;
    v_threshold numeric;
    v_is_reported boolean;
BEGIN
    IF p_change < 0 AND paidonce.account_draw(p_account, p_currency, p_change) THEN
        RETURN true;
    END IF;
    PERFORM paidonce.lock_subject('', p_currency || ' ' || p_account);
    -- Whoever held the lock has made room. Without this, one wait would turn into a lasting queue.
    IF p_change < 0 AND paidonce.account_draw(p_account, p_currency, p_change) THEN
        RETURN true;
    END IF;

    -- A debit gets one slot more if there was room, and only all of it was busy.
    SELECT coalesce(sum(amount), 0), bool_or(is_reported_low) IS TRUE,
           greatest(1, least(c_most_slots,
                             count(*) + (p_change < 0 AND bool_or((headroom + p_change < 0) IS NOT TRUE))::integer,
                             count(*) + 1))
    INTO v_before, v_is_reported, v_slots
    FROM (SELECT * FROM paidonce.balances WHERE account = p_account AND currency = p_currency FOR UPDATE) slots;
    SELECT amount INTO v_threshold FROM paidonce.thresholds WHERE currency = p_currency;
    v_after := v_before + p_change;
    v_is_reported := v_is_reported AND NOT (p_change > 0 AND v_after > 0);

    -- A balance that was never above the threshold is reported when it runs out.
    IF v_after < v_threshold AND (v_before >= v_threshold OR (p_change < 0 AND v_after <= 0 AND NOT v_is_reported)) THEN
        event.amount := v_after;
        event.currency := p_currency;
        v_is_reported := paidonce.job_emit('account.low', event.scope, p_account, event.event_id, NULL, event,
                                           jsonb_build_object('account', p_account, 'threshold', v_threshold::text));
    END IF;
    INSERT INTO paidonce.balances (account, currency, slot, amount, headroom, is_reported_low)
    SELECT p_account, p_currency, slot, CASE slot WHEN 1 THEN v_after ELSE 0 END,
           div(paidonce.account_headroom(v_after, v_threshold) * 1e6, v_slots) * 1e-6, v_is_reported
    FROM generate_series(1, v_slots) slot
    ON CONFLICT (account, currency, slot) DO UPDATE
    SET amount = excluded.amount, headroom = excluded.headroom, is_reported_low = v_is_reported;

    IF least(v_before, v_after) < 0 THEN
        PERFORM paidonce.account_flag(p_account, p_currency, event, v_after < 0 AND (
            v_threshold IS NULL OR NOT paidonce.topic_is_taken('account.low')));
    END IF;
    RETURN true;
END $$;

-- How much can be taken from a balance before someone may have to be told; NULL once it is overdrawn.
CREATE OR REPLACE FUNCTION paidonce.account_headroom(p_balance numeric, p_threshold numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_balance >= p_threshold THEN p_balance - p_threshold
                WHEN p_balance >= 0 THEN greatest(p_balance - 1e-6, 0) END
$$;

-- Opens or closes the item of a locked balance that is overdrawn without a handler's knowledge. Once resolved, it opens
-- again only after the debt has been paid.
CREATE OR REPLACE FUNCTION paidonce.account_flag(p_account text, p_currency text, event paidonce.event,
                                                 p_is_open boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_subject text := p_currency || ' ' || p_account;
BEGIN
    IF NOT p_is_open THEN
        DELETE FROM paidonce.attention_items WHERE subject = v_subject AND scope = '' AND reason = 'overdrawn';
    ELSIF event.is_history IS NOT TRUE THEN
        INSERT INTO paidonce.attention_items (reason, scope, subject, source, detail)
        VALUES ('overdrawn', '', v_subject, event.source,
                format('account %s is overdrawn in %s, and no handler was told; top it up, or stop serving it',
                       p_account, p_currency))
        ON CONFLICT DO NOTHING;
    END IF;
END $$;

-- Takes a debit from any free slot with the headroom for it. Returns false, holding no lock, if
-- there is none. The block is what lets go of a slot that was locked and then found too small.
CREATE OR REPLACE FUNCTION paidonce.account_draw(p_account text, p_currency text, p_change numeric) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_drawn boolean;
BEGIN
    UPDATE paidonce.balances SET amount = amount + p_change, headroom = headroom + p_change
    WHERE account = p_account AND currency = p_currency
      AND slot = (SELECT slot FROM paidonce.balances
                  WHERE account = p_account AND currency = p_currency AND (headroom + p_change < 0) IS NOT TRUE
                  LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING true INTO STRICT v_drawn;
    RETURN true;
EXCEPTION WHEN no_data_found THEN
    RETURN false;
END $$;
