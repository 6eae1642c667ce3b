-- Books, under event `e`, the entry that cancels a locked credit or debit. Returns its amount.
CREATE OR REPLACE FUNCTION paidonce.account_book_reversal(e paidonce.event, p_item_id text, p_kind text) RETURNS numeric
LANGUAGE plpgsql AS $$
BEGIN
    SELECT subject, account, -amount, currency INTO STRICT e.item_id, e.account, e.amount, e.currency
    FROM paidonce.ledger_entries WHERE subject = p_item_id AND scope = e.scope AND operation = p_kind;
    PERFORM paidonce.ledger_book(e, p_kind || '_reversed', p_kind || '_reversed', e.amount);
    RETURN e.amount;
END $$;
