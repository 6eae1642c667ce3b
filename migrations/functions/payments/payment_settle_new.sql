-- The common case in the fewest steps: the first word of a payment is that it is paid, for an order
-- that waits for exactly that money. It writes what payment_settle would. In every other case it
-- writes nothing and returns false.
--
-- PL/pgSQL sets up each call and each expression anew in every transaction, and here that costs more
-- than the rows do. So this has its own INSERTs, and does not call ledger_book or job_fulfil.
CREATE OR REPLACE FUNCTION paidonce.payment_settle_new(e paidonce.event) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(e.scope, e.payment_id);
    o paidonce.shop_order;
BEGIN
    PERFORM FROM paidonce.payments WHERE payment_id = e.payment_id AND scope = e.scope;
    IF FOUND THEN
        RETURN false;
    END IF;
    o := paidonce.order_pay(e.reference, e.amount, e.currency);
    IF o.id IS NULL THEN
        RETURN false;
    END IF;
    INSERT INTO paidonce.payments (payment_id, scope, source, state, reference, order_id, matched_at, owed, fit,
                                   paid_event, paid_at, amount, currency, amount_basis)
    VALUES (e.payment_id, e.scope, e.source, 'paid', e.reference, o.id, clock_timestamp(), o.amount, 'exact', e.event_id, e.occurred_at,
            coalesce(e.amount, o.amount), coalesce(e.currency, o.currency), paidonce.amount_basis(e.amount, o.amount));
    INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, amount, currency, amount_basis)
    VALUES (coalesce(e.occurred_at, e.received_at, now()), e.source, e.scope, e.event_id, 'payment', e.payment_id, 'paid',
            coalesce(e.amount, o.amount), coalesce(e.currency, o.currency), paidonce.amount_basis(e.amount, o.amount));
    INSERT INTO paidonce.jobs (topic, scope, subject, item, order_id, source, event_id, payment_id, amount, currency)
    VALUES ('order.paid', '', o.id, '', o.id, e.source, e.event_id, e.payment_id, coalesce(e.amount, o.amount), coalesce(e.currency, o.currency));
    RETURN true;
END $$;
