-- A payment's row: saving it, and what can be read from it.

-- Writes a locked payment if it has changed.
CREATE OR REPLACE FUNCTION paidonce.payment_save(payment paidonce.payments, stored paidonce.payments) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF stored.payment_id IS NULL THEN
        INSERT INTO paidonce.payments SELECT payment.*;
    ELSIF payment <> stored THEN
        UPDATE paidonce.payments
        SET state = payment.state, reference = payment.reference, is_foreign = payment.is_foreign,
            waiting_since = payment.waiting_since, is_set_aside = payment.is_set_aside, order_id = payment.order_id,
            matched_at = payment.matched_at, owed = payment.owed, fit = payment.fit, account = payment.account,
            credited_through = payment.credited_through, paid_event = payment.paid_event, paid_at = payment.paid_at,
            amount = payment.amount, currency = payment.currency, amount_basis = payment.amount_basis,
            covers_least = payment.covers_least, covers_most = payment.covers_most, refunded = payment.refunded,
            reversed = payment.reversed, has_facts = payment.has_facts, is_observed = payment.is_observed,
            is_silent = payment.is_silent, recurrence = payment.recurrence, is_found = payment.is_found,
            is_early = payment.is_early, tax = payment.tax, is_tax_withheld = payment.is_tax_withheld
        WHERE payment_id = payment.payment_id AND scope = payment.scope;
    END IF;
    RETURN true;
END $$;

-- How a settlement names the payment.
CREATE OR REPLACE FUNCTION paidonce.payment_key(payment paidonce.payments) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT payment.scope || ' ' || payment.payment_id
$$;

-- The order that a payment is for, or names. A subscription's reference need not be an order's id at all.
CREATE OR REPLACE FUNCTION paidonce.payment_order(payment paidonce.payments) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(payment.order_id, CASE WHEN payment.recurrence IS DISTINCT FROM 'first' THEN payment.reference END)
$$;

-- Whether all of a payment's money has gone back, by refunds or a reversal.
CREATE OR REPLACE FUNCTION paidonce.payment_returned(payment paidonce.payments) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT payment.reversed OR (payment.refunded > 0 AND payment.refunded >= payment.amount) IS TRUE
$$;

-- What the shop still has of a payment.
CREATE OR REPLACE FUNCTION paidonce.payment_kept(payment paidonce.payments) RETURNS numeric LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN payment.reversed THEN 0 * payment.amount
                ELSE payment.amount - payment.refunded - paidonce.payment_charged_back(payment) END
$$;

-- Whether refunds and chargebacks have left nothing of a payment.
CREATE OR REPLACE FUNCTION paidonce.payment_is_lost(payment paidonce.payments) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT paidonce.payment_returned(payment) OR
           (payment.has_facts AND payment.amount > 0 AND paidonce.payment_kept(payment) <= 0) IS TRUE
$$;

CREATE OR REPLACE FUNCTION paidonce.payment_has_chargeback(payment paidonce.payments) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT payment.has_facts AND paidonce.payment_charged_back(payment) > 0
$$;

-- What a job says of a payment.
CREATE OR REPLACE FUNCTION paidonce.payment_event(payment paidonce.payments) RETURNS paidonce.event
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    event paidonce.event;
BEGIN
    event.source := payment.source;
    event.event_id := payment.paid_event;
    event.payment_id := payment.payment_id;
    event.amount := payment.amount;
    event.currency := payment.currency;
    RETURN event;
END $$;

-- The rest run as their owner, so that SELECT on the view `attention` is all that a role needs.

-- What disputes have taken of a payment, and not given back.
CREATE OR REPLACE FUNCTION paidonce.payment_charged_back(payment paidonce.payments) RETURNS numeric
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(-sum(amount), 0) FROM paidonce.ledger_entries
    WHERE subject = payment.payment_id AND scope = payment.scope AND kind LIKE 'chargeback%'
$$;

-- Whether it has a dispute for which no money has moved yet.
CREATE OR REPLACE FUNCTION paidonce.payment_is_disputed(payment paidonce.payments) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM paidonce.payment_facts
                   WHERE payment_id = payment.payment_id AND scope = payment.scope AND kind ~ '^(dispute|chargeback)'
                   GROUP BY item_id HAVING bool_and(kind = 'dispute'))
$$;

-- Whether its order is paid by other payments.
CREATE OR REPLACE FUNCTION paidonce.payment_is_spare(payment paidonce.payments) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM paidonce.settlements
                   WHERE order_id = payment.order_id AND covered AND paidonce.payment_key(payment) <> ALL (paid_by))
$$;
