-- Takes a credit or a debit back once, or keeps the reversal until that arrives. Returns whether it
-- was new.
CREATE OR REPLACE FUNCTION paidonce.account_reverse(e paidonce.event, p_kind text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(e.scope, e.item_id);
    v_original paidonce.ledger_entries;
BEGIN
    SELECT * INTO v_original FROM paidonce.ledger_entries WHERE subject = e.item_id AND scope = e.scope AND operation = p_kind;
    IF NOT FOUND THEN
        INSERT INTO paidonce.early_reversals (item_id, scope, kind, event_id) VALUES (e.item_id, e.scope, p_kind, e.event_id)
        ON CONFLICT DO NOTHING;
        RETURN FOUND;
    ELSIF EXISTS (SELECT FROM paidonce.ledger_entries
                  WHERE subject = e.item_id AND scope = e.scope AND operation = p_kind || '_reversed') THEN
        RETURN false;
    END IF;
    RETURN paidonce.balance_move(v_original.account, v_original.currency, paidonce.account_book_reversal(e, e.item_id, p_kind), e);
END $$;
