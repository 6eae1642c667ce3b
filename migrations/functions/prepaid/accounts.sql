-- Prepaid accounts: credits, debits and their reversals.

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
    IF v_kind IS NOT NULL THEN
        v_news := paidonce.account_apply(event, v_kind) OR v_news;
    END IF;
    RETURN CASE WHEN v_news THEN 'applied' ELSE 'no_change' END;
END $$;

-- Applies a credit or a debit, or its reversal. Returns whether it was new.
CREATE OR REPLACE FUNCTION paidonce.account_apply(event paidonce.event, p_kind text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_item(event.item_id);
    spend paidonce.spends := CASE p_kind WHEN 'debit' THEN paidonce.spend_find(event) END;
BEGIN
    IF p_kind = ANY (event.facts) THEN
        RETURN CASE WHEN spend.message_id IS NULL THEN paidonce.account_book(event, p_kind)
                    ELSE paidonce.spend_charge(spend, event) END;
    END IF;
    RETURN CASE WHEN spend.message_id IS NULL THEN paidonce.account_reverse(event, p_kind)
                ELSE paidonce.spend_reverse(spend, event) END;
END $$;

-- Books a locked credit or debit once, and with it a reversal that came first. Returns whether it was new.
CREATE OR REPLACE FUNCTION paidonce.account_book(event paidonce.event, p_kind text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_written boolean;
    v_amount numeric := CASE p_kind WHEN 'debit' THEN -event.amount ELSE event.amount END;
    v_entry paidonce.ledger_entries;
    v_reversal_id text;
BEGIN
    SELECT * INTO v_entry FROM paidonce.ledger_entries
    WHERE subject = event.item_id AND scope = event.scope AND operation = p_kind;
    IF FOUND THEN
        IF (v_entry.account, v_entry.amount, v_entry.currency) <> (event.account, v_amount, event.currency) THEN
            PERFORM paidonce.account_contradict(event, p_kind, v_entry.account, abs(v_entry.amount), v_entry.currency);
        END IF;
        RETURN false;
    END IF;

    v_written := paidonce.account_write_entry(event, p_kind, p_kind, v_amount);
    DELETE FROM paidonce.early_reversals WHERE item_id = event.item_id AND scope = event.scope AND kind = p_kind
    RETURNING event_id INTO v_reversal_id;
    IF FOUND THEN -- one move for both, so that the balance never dips between them
        v_amount := v_amount + paidonce.account_book_reversal(paidonce.event_recall(event.scope, v_reversal_id),
                                                              event.item_id, p_kind);
    END IF;
    RETURN paidonce.account_move(event.account, event.currency, v_amount, event);
END $$;

-- Takes a locked credit or debit back once, or keeps the reversal until that arrives. Returns whether it
-- was new.
CREATE OR REPLACE FUNCTION paidonce.account_reverse(event paidonce.event, p_kind text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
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
    PERFORM paidonce.account_write_entry(event, p_kind || '_reversed', p_kind || '_reversed', event.amount);
    RETURN event.amount;
END $$;
