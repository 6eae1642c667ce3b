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
        FROM (SELECT currency, amount, id, event_id FROM paidonce.ledger_entries
              WHERE subject = payment.payment_id AND scope = payment.scope AND account IS NULL
                AND id > coalesce(payment.credited_through, 0)
              UNION ALL
              SELECT currency, amount, NULL, event_id FROM paidonce.top_up_book_tax(payment)
              WHERE payment.tax IS NOT NULL) _
        GROUP BY currency ORDER BY currency
    LOOP
        PERFORM paidonce.account_move(payment.account, added.currency, added.amount,
                                      paidonce.event_recall(payment.scope, added.event_id));
        payment.credited_through := greatest(payment.credited_through, added.last_id);
    END LOOP;
    RETURN payment.credited_through;
END $$;

-- Tax is no credit. Books, as an entry of the account, what it takes to keep the tax within what is left of the payment
-- out of the balance. Returns that entry, if there is one.
CREATE OR REPLACE FUNCTION paidonce.top_up_book_tax(payment paidonce.payments) RETURNS SETOF paidonce.ledger_entries
LANGUAGE plpgsql AS $$
DECLARE
    v_subject text := 'tax:' || payment.payment_id;
    v_due numeric := -paidonce.tax_within(payment, paidonce.payment_kept(payment));
    v_number integer;
    cause paidonce.event;
BEGIN
    SELECT v_due - coalesce(sum(amount), 0), count(*) + 1 INTO v_due, v_number
    FROM paidonce.ledger_entries WHERE subject = v_subject AND scope = payment.scope AND kind = 'tax';
    IF v_due <> 0 THEN
        cause.note := 'the tax within a top-up is no credit';
        RETURN QUERY
        INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, account,
                                             amount, currency, amount_basis)
        SELECT occurred_at, payment.source, scope, paidonce.ledger_adjustment_event(payment, cause, -v_number), 'tax',
               v_subject, 'tax:' || v_number, payment.account, v_due, payment.currency, 'reported'
        FROM (SELECT occurred_at, scope FROM paidonce.ledger_entries
              WHERE subject = payment.payment_id AND scope = payment.scope ORDER BY id + 0 DESC LIMIT 1) latest
        RETURNING *;
    END IF;
END $$;
