-- Payments that top up an account.

-- Moves the balance of the account that a payment tops up by those of the payment's entries that it does not include
-- yet. Returns the last entry that it now includes.
CREATE OR REPLACE FUNCTION paidonce.account_credit_payment(payment paidonce.payments) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT currency, sum(amount) AS amount, max(id) AS last_id, max(event_id) AS event_id
        FROM paidonce.ledger_entries
        WHERE subject = payment.payment_id AND scope = payment.scope AND account IS NULL
          AND id > coalesce(payment.credited_through, 0)
        GROUP BY currency ORDER BY currency
    LOOP
        PERFORM paidonce.account_move(payment.account, added.currency, added.amount,
                                      paidonce.event_recall(payment.scope, added.event_id));
        payment.credited_through := greatest(payment.credited_through, added.last_id);
    END LOOP;
    RETURN payment.credited_through;
END $$;
