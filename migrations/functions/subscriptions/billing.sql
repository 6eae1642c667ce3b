-- An event about a subscription or an invoice: its locks, and what it means for the payments concerned.

-- Applies the event's billing, and its facts about its locked payment, if it has one. Returns the decision.
--
-- Payments are locked before invoices, but which other payments are concerned is known only afterwards. If one of them
-- is busy, all is undone, and done again with that payment's lock in hand.
CREATE OR REPLACE FUNCTION paidonce.billing_apply(event paidonce.event, payment paidonce.payments) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        BEGIN
            RETURN paidonce.billing_try(event, payment);
        EXCEPTION WHEN SQLSTATE 'PO005' THEN
            PERFORM paidonce.lock_subject(event.scope, SQLERRM);
        END;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION paidonce.billing_try(event paidonce.event, payment paidonce.payments) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    billing paidonce.billing := event.billing;
    v_subscription_id text := paidonce.billing_lock(event.scope, billing);
    v_news boolean := false;
    v_decision text := 'no_change';
    subscription paidonce.subscription_states;
BEGIN
    IF billing.subscription_id = v_subscription_id THEN
        v_news := paidonce.subscription_note(event, billing);
    END IF;
    SELECT * INTO subscription FROM paidonce.subscription_states
    WHERE subscription_id = v_subscription_id AND scope = event.scope;
    IF billing.invoice_id IS NOT NULL THEN
        v_news := paidonce.invoice_note(subscription, event, billing) OR v_news;
    END IF;
    IF event.payment_id IS NOT NULL THEN
        v_decision := paidonce.payment_apply(paidonce.billing_payment_event(subscription, event), payment);
    END IF;
    IF subscription.subscription_id IS NOT NULL AND v_news THEN
        PERFORM paidonce.invoice_claim_payments(subscription, event, billing.invoice_id);
        PERFORM paidonce.invoices_infer_periods(subscription, event, billing);
        PERFORM paidonce.subscription_flag(subscription, event);
        v_decision := coalesce(paidonce.subscription_pay_order(subscription), v_decision);
    END IF;
    RETURN CASE WHEN v_news AND v_decision = 'no_change' THEN 'applied' ELSE v_decision END;
END $$;

-- Locks the invoice and then its subscription, as far as they are known, and returns the subscription's id.
CREATE OR REPLACE FUNCTION paidonce.billing_lock(p_scope text, billing paidonce.billing) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(p_scope, 'invoice:' || billing.invoice_id || ' ');
    v_id text := (SELECT subscription_id FROM paidonce.invoices
                  WHERE invoice_id = billing.invoice_id AND scope = p_scope);
BEGIN
    v_id := coalesce(v_id, billing.subscription_id);
    v_locked := paidonce.lock_subject(p_scope, paidonce.subscription_subject(v_id));
    RETURN v_id;
END $$;

-- The event as its payment takes it. A subscription's reference is no order's until subscription_pay_order says so, and
-- an invoice's amount is the payment's only if the event also reports money.
CREATE OR REPLACE FUNCTION paidonce.billing_payment_event(subscription paidonce.subscription_states,
                                                          event paidonce.event)
RETURNS paidonce.event LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF event.facts <@ '{renewal,review}' THEN
        event.amount := NULL;
        event.currency := NULL;
    END IF;
    IF subscription.subscription_id IS NULL THEN
        event.facts := event.facts || '{invoice_unknown}';
    ELSE
        event.facts := event.facts || '{renewal}';
        event.reference := NULL;
        event.is_foreign := subscription.is_foreign;
    END IF;
    RETURN event;
END $$;

-- Tells the other payments of the event's invoice that they belong to a subscription.
CREATE OR REPLACE FUNCTION paidonce.invoice_claim_payments(subscription paidonce.subscription_states,
                                                           event paidonce.event, p_invoice_id text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_own text := event.payment_id;
BEGIN
    event.facts := '{}';
    event.held := NULL;
    FOR event.payment_id IN
        SELECT payment_id FROM paidonce.invoice_payments
        WHERE invoice_id = p_invoice_id AND scope = event.scope AND payment_id IS DISTINCT FROM v_own
    LOOP
        PERFORM paidonce.payment_apply(paidonce.billing_payment_event(subscription, event),
                                       paidonce.payment_lock_out_of_turn(event.scope, event.payment_id));
    END LOOP;
END $$;

-- Offers a subscription's first money to the order that its reference may be the id of. Returns the decision if there
-- is such an order. After a trial that money is a renewal's, and goes only to an order that is still to be paid.
CREATE OR REPLACE FUNCTION paidonce.subscription_pay_order(subscription paidonce.subscription_states) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    invoice paidonce.invoices := paidonce.subscription_first_invoice(subscription);
    v_payment_id text;
    v_before paidonce.payments;
    payment paidonce.payments;
    v_outcome text;
BEGIN
    IF paidonce.invoice_may_be_a_renewal(subscription, invoice) THEN
        RETURN NULL;
    END IF;
    FOR v_payment_id IN
        SELECT payment_id FROM paidonce.invoice_payments l
        WHERE invoice_id = invoice.invoice_id AND scope = subscription.scope AND subscription.reference IS NOT NULL
          AND (SELECT recurrence = 'renewal' FROM paidonce.payments WHERE payment_id = l.payment_id AND scope = l.scope)
    LOOP
        v_before := paidonce.payment_lock_out_of_turn(subscription.scope, v_payment_id);
        payment := v_before;
        payment.recurrence := 'first';
        IF payment.order_id IS NULL AND
           (invoice.is_first OR invoice.invoice_is = 'maybe_first' OR
            (paidonce.order_find(subscription.reference)).is_payable) THEN
            payment.reference := subscription.reference;
            payment.covers_least := least(payment.covers_least, invoice.covers_least);
            payment.covers_most := greatest(payment.covers_most, invoice.covers_most);
        END IF;
        v_outcome := (paidonce.payment_refresh(payment, v_before, paidonce.payment_read_facts(v_before))).outcome;
    END LOOP;
    RETURN v_outcome;
END $$;

-- The first invoice of a locked subscription that was paid with money. It is known once the one that began the
-- subscription is, and then stays.
CREATE OR REPLACE FUNCTION paidonce.subscription_first_invoice(subscription paidonce.subscription_states)
RETURNS paidonce.invoices LANGUAGE plpgsql AS $$
BEGIN
    IF subscription.first_invoice IS NULL THEN
        SELECT (array_agg(invoice_id ORDER BY NOT is_first, coalesce(billed_at, period_start), invoice_id)
                FILTER (WHERE amount > 0))[1] INTO subscription.first_invoice
        FROM paidonce.invoices
        WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope AND is_paid
        HAVING bool_or(is_first OR invoice_is = 'maybe_first');
        UPDATE paidonce.subscription_states SET first_invoice = subscription.first_invoice
        WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope
          AND subscription.first_invoice IS NOT NULL;
    END IF;
    RETURN (SELECT i FROM paidonce.invoices i
            WHERE invoice_id = subscription.first_invoice AND scope = subscription.scope);
END $$;

-- Locks and returns a payment out of turn. If it is busy, billing_apply starts over.
CREATE OR REPLACE FUNCTION paidonce.payment_lock_out_of_turn(p_scope text, p_payment_id text) RETURNS paidonce.payments
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT paidonce.try_lock_subject(p_scope, p_payment_id) THEN
        RAISE SQLSTATE 'PO005' USING MESSAGE = p_payment_id;
    END IF;
    RETURN paidonce.payment_lock(p_scope, p_payment_id);
END $$;
