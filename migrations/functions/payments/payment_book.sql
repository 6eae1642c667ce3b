-- Books a paid payment once: on arrival if it states its amount, else when it has found its order.
CREATE OR REPLACE FUNCTION paidonce.payment_book(p paidonce.payments) RETURNS paidonce.payments LANGUAGE plpgsql AS $$
DECLARE
    e paidonce.event;
BEGIN
    IF p.state = 'paid' AND p.amount_basis IS NULL AND (p.amount IS NOT NULL OR p.order_id IS NOT NULL) THEN
        p.amount_basis := paidonce.amount_basis(p.amount, p.owed);
        p.amount := coalesce(p.amount, p.owed);
        e := paidonce.event_recall(p.scope, p.paid_event);
        e.payment_id := p.payment_id;
        e.currency := p.currency;
        PERFORM paidonce.ledger_book(e, 'payment', 'paid', p.amount, p.amount_basis);
    END IF;
    RETURN p;
END $$;
