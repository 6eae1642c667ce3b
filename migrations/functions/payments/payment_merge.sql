-- The payment (all NULL if new) with what the event adds to it. Where the two contradict each
-- other, the payment stands and a person is asked.
CREATE OR REPLACE FUNCTION paidonce.payment_merge(p paidonce.payments, e paidonce.event) RETURNS paidonce.payments
LANGUAGE plpgsql AS $$
BEGIN
    IF p.payment_id IS NULL THEN
        p.payment_id := e.payment_id;
        p.scope := e.scope;
        p.source := e.source;
        p.state := 'pending';
        p.refunded := 0;
        p.reversed := false;
    END IF;

    IF p.account IS NULL AND p.order_id IS NULL THEN
        p.account := e.account;
    ELSIF e.account IS NOT NULL AND e.account IS DISTINCT FROM p.account THEN
        PERFORM paidonce.attention_raise(e, 'conflict', format('names account %s, but the payment already went elsewhere', e.account));
    END IF;
    IF p.reference IS NULL AND p.order_id IS NULL THEN
        p.reference := e.reference;
    ELSIF e.reference IS NOT NULL AND e.reference IS DISTINCT FROM p.reference AND p.account IS NULL AND
          ((paidonce.order_find(e.reference)).id = coalesce(p.order_id, (paidonce.order_find(p.reference)).id)) IS NOT TRUE THEN
        PERFORM paidonce.attention_raise(e, 'conflict', format('names order %s, but the payment is for %s',
                                                               e.reference, coalesce(p.order_id, p.reference)));
    END IF;
    p.is_foreign := (p.is_foreign OR e.is_foreign) IS TRUE AND coalesce(p.reference, p.order_id, p.account) IS NULL;

    IF 'failed' = ANY (e.facts) AND p.state = 'pending' THEN
        p.state := 'failed';
    END IF;
    IF 'paid' = ANY (e.facts) THEN
        IF p.state <> 'paid' OR (p.amount_basis IS NULL AND e.amount IS NOT NULL) THEN
            p.state := 'paid';
            p.paid_event := e.event_id;
            p.amount := e.amount;
            p.currency := e.currency;
        ELSIF e.amount <> p.amount OR e.currency <> p.currency THEN
            PERFORM paidonce.attention_raise(e, 'conflict', format('reports %s %s, but %s %s was booked',
                                                                   e.amount, e.currency, p.amount, p.currency));
        ELSIF p.reversed AND e.occurred_at > (SELECT max(occurred_at) FROM paidonce.payment_facts
                                              WHERE payment_id = p.payment_id AND scope = p.scope AND fact = 'payment_reversed') THEN
            PERFORM paidonce.attention_raise(e, 'conflict', 'reports it as paid after it was taken back; if it was collected again, record that');
        END IF;
        p.paid_at := least(p.paid_at, e.occurred_at, CASE e.via WHEN 'manual' THEN now() END);
    END IF;
    RETURN p;
END $$;
