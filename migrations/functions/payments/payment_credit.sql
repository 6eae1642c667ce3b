-- Moves the balance of the account that a locked payment tops up by those of the payment's entries
-- that it does not include yet. Returns the last entry that it now includes.
CREATE OR REPLACE FUNCTION paidonce.payment_credit(p paidonce.payments) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_new record;
BEGIN
    FOR v_new IN
        SELECT currency, sum(amount) AS amount, max(id) AS last_id, max(event_id) AS event_id FROM paidonce.ledger_entries
        WHERE subject = p.payment_id AND scope = p.scope AND account IS NULL AND id > coalesce(p.credited_through, 0)
        GROUP BY currency ORDER BY currency
    LOOP
        PERFORM paidonce.balance_move(p.account, v_new.currency, v_new.amount, paidonce.event_recall(p.scope, v_new.event_id));
        p.credited_through := greatest(p.credited_through, v_new.last_id);
    END LOOP;
    RETURN p.credited_through;
END $$;
