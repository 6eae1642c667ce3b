-- Prepaid accounts: credits, debits and balances.

-- Applies an event's message and its credit, debit or reversal, which commit together.
CREATE OR REPLACE FUNCTION paidonce.prepaid_apply(event paidonce.event) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_news boolean := false;
    v_kind text := CASE WHEN event.facts && '{credit,credit_reversed}' THEN 'credit'
                        WHEN event.facts && '{debit,debit_reversed}' THEN 'debit' END;
BEGIN
    event.payment_id := NULL;
    IF 'message' = ANY (event.facts) THEN
        v_news := paidonce.message_note(event);
    END IF;
    IF v_kind = ANY (event.facts) THEN
        v_news := paidonce.account_book(event, v_kind) OR v_news;
    ELSIF v_kind IS NOT NULL THEN
        v_news := paidonce.account_reverse(event, v_kind) OR v_news;
    END IF;
    RETURN CASE WHEN v_news THEN 'applied' ELSE 'no_change' END;
END $$;

-- Books a credit or a debit once, and with it a reversal that came first. Returns whether it was new.
CREATE OR REPLACE FUNCTION paidonce.account_book(event paidonce.event, p_kind text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(event.scope, event.item_id);
    v_amount numeric := CASE p_kind WHEN 'debit' THEN -event.amount ELSE event.amount END;
    v_entry paidonce.ledger_entries;
    v_reversal_id text;
BEGIN
    SELECT * INTO v_entry FROM paidonce.ledger_entries
    WHERE subject = event.item_id AND scope = event.scope AND operation = p_kind;
    IF FOUND THEN
        IF (v_entry.account, v_entry.amount, v_entry.currency) <> (event.account, v_amount, event.currency) THEN
            PERFORM paidonce.attention_raise(event, 'conflict', format(
                'reports %s %s as %s %s for %s, but %s %s was booked for %s', p_kind, event.item_id,
                event.amount, event.currency, event.account, abs(v_entry.amount), v_entry.currency, v_entry.account));
        END IF;
        RETURN false;
    END IF;

    v_locked := paidonce.account_write_entry(event, p_kind, v_amount);
    DELETE FROM paidonce.early_reversals WHERE item_id = event.item_id AND scope = event.scope AND kind = p_kind
    RETURNING event_id INTO v_reversal_id;
    IF FOUND THEN -- one move for both, so that the balance never dips between them
        v_amount := v_amount + paidonce.account_book_reversal(paidonce.event_recall(event.scope, v_reversal_id),
                                                              event.item_id, p_kind);
    END IF;
    RETURN paidonce.account_move(event.account, event.currency, v_amount, event);
END $$;

-- Takes a credit or a debit back once, or keeps the reversal until that arrives. Returns whether it
-- was new.
CREATE OR REPLACE FUNCTION paidonce.account_reverse(event paidonce.event, p_kind text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(event.scope, event.item_id);
    v_original paidonce.ledger_entries;
BEGIN
    SELECT * INTO v_original FROM paidonce.ledger_entries
    WHERE subject = event.item_id AND scope = event.scope AND operation = p_kind;
    IF NOT FOUND THEN
        INSERT INTO paidonce.early_reversals (item_id, scope, kind, event_id)
        VALUES (event.item_id, event.scope, p_kind, event.event_id)
        ON CONFLICT DO NOTHING;
        RETURN FOUND;
    ELSIF EXISTS (SELECT FROM paidonce.ledger_entries
                  WHERE subject = event.item_id AND scope = event.scope AND operation = p_kind || '_reversed') THEN
        RETURN false;
    END IF;
    RETURN paidonce.account_move(v_original.account, v_original.currency,
                                 paidonce.account_book_reversal(event, event.item_id, p_kind), event);
END $$;

-- Books, under the event, the entry that cancels a locked credit or debit. Returns its amount.
CREATE OR REPLACE FUNCTION paidonce.account_book_reversal(event paidonce.event, p_item_id text, p_kind text)
RETURNS numeric LANGUAGE plpgsql AS $$
BEGIN
    SELECT subject, account, -amount, currency INTO STRICT event.item_id, event.account, event.amount, event.currency
    FROM paidonce.ledger_entries WHERE subject = p_item_id AND scope = event.scope AND operation = p_kind;
    PERFORM paidonce.account_write_entry(event, p_kind || '_reversed', event.amount);
    RETURN event.amount;
END $$;

-- A second entry for the event, or of this kind for its credit or debit, is an error.
CREATE OR REPLACE FUNCTION paidonce.account_write_entry(event paidonce.event, p_kind text, p_amount numeric)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, account,
                                         amount, currency, amount_basis)
    VALUES (coalesce(event.occurred_at, event.received_at, now()), event.source, event.scope, event.event_id, p_kind,
            event.item_id, p_kind, event.account, p_amount, event.currency, 'reported');
    RETURN true;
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
