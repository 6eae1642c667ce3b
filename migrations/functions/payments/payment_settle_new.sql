-- The common case in the fewest statements: the first word of a payment is that it is paid, for an
-- order that waits for exactly that money. It ends as payment_settle would. In every other case it
-- writes nothing and returns false.
CREATE OR REPLACE FUNCTION paidonce.payment_settle_new(e paidonce.event) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    o paidonce.shop_order := paidonce.order_pay(e.reference, e.amount, e.currency);
    p paidonce.payments;
BEGIN
    IF o.id IS NULL THEN
        RETURN false;
    END IF;
    INSERT INTO paidonce.payments (payment_id, scope, source, state, reference, order_id, matched_at, owed, fit,
                                   paid_event, paid_at, amount, currency, amount_basis)
    VALUES (e.payment_id, e.scope, e.source, 'paid', e.reference, o.id, clock_timestamp(), o.amount, 'exact',
            e.event_id, e.occurred_at, coalesce(e.amount, o.amount), coalesce(e.currency, o.currency),
            paidonce.amount_basis(e.amount, o.amount))
    RETURNING * INTO p;
    e.currency := p.currency;
    RETURN paidonce.ledger_book(e, 'payment', 'paid', p.amount, p.amount_basis) AND paidonce.job_fulfil(p);
END $$;
