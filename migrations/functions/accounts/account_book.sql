-- Books a credit or a debit once, and with it a reversal that came first. Returns whether it was new.
CREATE OR REPLACE FUNCTION paidonce.account_book(e paidonce.event, p_kind text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(e.scope, e.item_id);
    v_amount numeric := CASE p_kind WHEN 'debit' THEN -e.amount ELSE e.amount END;
    v_entry paidonce.ledger_entries;
    v_reversal_id text;
BEGIN
    SELECT * INTO v_entry FROM paidonce.ledger_entries WHERE subject = e.item_id AND scope = e.scope AND operation = p_kind;
    IF FOUND THEN
        IF (v_entry.account, v_entry.amount, v_entry.currency) <> (e.account, v_amount, e.currency) THEN
            PERFORM paidonce.attention_raise(e, 'conflict', format('reports %s %s as %s %s for %s, but %s %s was booked for %s',
                p_kind, e.item_id, e.amount, e.currency, e.account, abs(v_entry.amount), v_entry.currency, v_entry.account));
        END IF;
        RETURN false;
    END IF;

    v_locked := paidonce.ledger_book(e, p_kind, p_kind, v_amount);
    DELETE FROM paidonce.early_reversals WHERE item_id = e.item_id AND scope = e.scope AND kind = p_kind
    RETURNING event_id INTO v_reversal_id;
    IF FOUND THEN -- one move for both, so that the balance never dips between them
        v_amount := v_amount + paidonce.account_book_reversal(paidonce.event_recall(e.scope, v_reversal_id), e.item_id, p_kind);
    END IF;
    RETURN paidonce.balance_move(e.account, e.currency, v_amount, e);
END $$;
