-- Books what had to wait for the payment's own amount: its reversal, and chargebacks that state none.
-- A failure from before the payment was made is an earlier attempt, and reverses nothing.
-- A reversal takes back only what has not been refunded.
CREATE OR REPLACE FUNCTION paidonce.payment_book_dependents(p paidonce.payments) RETURNS paidonce.payments
LANGUAGE plpgsql AS $$
DECLARE
    f record;
    e paidonce.event;
BEGIN
    FOR f IN
        SELECT DISTINCT ON (operation) fact, event_id, operation
        FROM paidonce.payment_facts,
             LATERAL (SELECT CASE fact WHEN 'payment_reversed' THEN fact ELSE fact || ' ' || item_id END) AS _ (operation)
        WHERE payment_id = p.payment_id AND scope = p.scope AND p.amount_basis IS NOT NULL
          AND ((fact = 'payment_reversed' AND (occurred_at < p.paid_at) IS NOT TRUE) OR
               (fact IN ('chargeback', 'chargeback_reversed') AND amount IS NULL))
          AND NOT EXISTS (SELECT FROM paidonce.ledger_entries l
                          WHERE l.subject = p.payment_id AND l.scope = p.scope AND l.operation = _.operation)
        ORDER BY operation, occurred_at
    LOOP
        e := paidonce.event_recall(p.scope, f.event_id);
        e.payment_id := p.payment_id;
        e.currency := p.currency;
        PERFORM paidonce.ledger_book(e, f.fact, f.operation,
                                     CASE f.fact WHEN 'chargeback_reversed' THEN p.amount WHEN 'chargeback' THEN -p.amount
                                                 ELSE least(p.refunded, p.amount) - p.amount END, p.amount_basis);
        p.reversed := p.reversed OR f.fact = 'payment_reversed';
        IF f.fact = 'payment_reversed' AND e.via <> 'manual' AND NOT p.is_foreign THEN
            PERFORM paidonce.attention_raise(e, 'payment_reversed', 'the provider took the payment back');
        END IF;
    END LOOP;
    RETURN p;
END $$;
