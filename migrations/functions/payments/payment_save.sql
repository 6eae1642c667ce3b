-- Writes a locked payment, unless its row says the same already.
CREATE OR REPLACE FUNCTION paidonce.payment_save(p paidonce.payments)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.payments AS stored SELECT p.*
    ON CONFLICT (payment_id, scope) DO UPDATE
    SET state = p.state, reference = p.reference, is_foreign = p.is_foreign, waiting_since = p.waiting_since,
        order_id = p.order_id, matched_at = p.matched_at, owed = p.owed, fit = p.fit,
        account = p.account, credited_through = p.credited_through,
        paid_event = p.paid_event, paid_at = p.paid_at, amount = p.amount, currency = p.currency,
        amount_basis = p.amount_basis, refunded = p.refunded, reversed = p.reversed
    WHERE stored IS DISTINCT FROM p;
END $$;
