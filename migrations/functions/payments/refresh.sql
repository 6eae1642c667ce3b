-- From a payment's facts to its totals, its ledger, its jobs and its order.

-- Draws every consequence of what is known of a locked payment, and saves it. Receiving, the poller, `attach` and the
-- recheck all end here.
--
--   payment     with whatever the caller has changed of whose it is; comes back as it was saved
--   stored      its row as it stands, or all NULL
--   p_facts     all its facts, saved or not
--   event       the event at hand, if any
--   p_news      those of the facts that the shop has yet to hear of
--   shop_order  its order, if the caller has locked that
--   outcome     how settling its order went; NULL if the order was not concerned
CREATE OR REPLACE FUNCTION paidonce.payment_refresh(
    INOUT payment paidonce.payments, stored paidonce.payments, p_facts paidonce.payment_facts[],
    event paidonce.event DEFAULT NULL, p_news paidonce.payment_facts[] DEFAULT '{}',
    shop_order paidonce.shop_order DEFAULT NULL, OUT outcome text) LANGUAGE plpgsql AS $$
DECLARE
    totals paidonce.totals := paidonce.payment_totals(p_facts);
    v_entries paidonce.movement[];
    v_done boolean;
BEGIN
    payment := paidonce.payment_take_totals(payment, totals);
    IF event.event_id IS NOT NULL AND (event.is_history OR payment.is_silent) THEN
        payment.is_silent := event.is_history IS TRUE OR NOT paidonce.payment_has_news(payment, stored, p_news);
    END IF;

    IF payment.order_id IS NULL AND paidonce.payment_seeks_order(payment) THEN
        shop_order := paidonce.payment_seek_order(payment, totals, paidonce.sender_waits(event));
        payment := paidonce.payment_meet(payment, shop_order);
    END IF;
    IF payment.order_id IS NOT NULL AND
       (totals.amount_basis IS NULL OR (totals.currency IS NULL AND payment.currency IS NOT NULL)) THEN
        p_facts := p_facts || paidonce.payment_order_fact(payment, coalesce(totals.amount, payment.owed));
        totals := paidonce.payment_totals(p_facts);
        payment := paidonce.payment_take_totals(payment, totals);
    END IF;

    payment.has_facts := paidonce.payment_save_facts(payment, p_facts, totals.kinds) OR payment.has_facts;
    v_entries := paidonce.ledger_book_differences(payment, event, totals.movements);
    IF payment.account IS NOT NULL THEN
        payment.credited_through := paidonce.account_credit_payment(payment);
    END IF;
    v_done := paidonce.payment_save(payment, stored) AND paidonce.payment_flag(payment, stored, totals, p_facts);
    IF paidonce.watch_only() THEN
        PERFORM paidonce.watch_payment(payment, stored);
    END IF;
    IF totals.kinds && '{dispute,chargeback}' THEN
        PERFORM paidonce.disputes_flag(payment, totals, p_news);
    END IF;
    v_done := paidonce.payment_make_jobs(payment, stored, event, totals, p_news, v_entries);

    IF shop_order.is_just_paid THEN
        outcome := paidonce.settlement_open(payment);
    ELSIF shop_order.id IS NOT NULL OR shop_order.refusal IS NOT NULL OR
          (payment.order_id IS NOT NULL AND (paidonce.payment_moves_order(payment, stored) OR
                                             paidonce.movements_have_chargeback(v_entries))) THEN
        outcome := paidonce.payment_update_order(payment, shop_order, paidonce.sender_waits(event));
    END IF;
END $$;

-- An amount that was collected once goes on counting toward the order, as it does after a partial refund.
CREATE OR REPLACE FUNCTION paidonce.payment_take_totals(payment paidonce.payments, totals paidonce.totals)
RETURNS paidonce.payments LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    payment.refunded := totals.refunded;
    IF (payment.paid_event, payment.paid_at, payment.amount, payment.amount_basis, payment.reversed) IS DISTINCT FROM
       (totals.paid_event, totals.paid_at, totals.amount, totals.amount_basis, totals.reversed) OR
       totals.covers_most IS NOT NULL THEN
        payment.covers_least := least(payment.covers_least, totals.covers_least);
        payment.covers_most := greatest(payment.covers_most, totals.covers_most,
                                        CASE WHEN totals.amount < payment.amount THEN payment.amount END);
        payment.paid_event := totals.paid_event;
        payment.paid_at := totals.paid_at;
        payment.amount := totals.amount;
        payment.amount_basis := totals.amount_basis;
        payment.reversed := totals.reversed;
    END IF;
    payment.currency := coalesce(totals.currency, payment.currency);
    IF payment.fit = ANY ('{short,over,exact,doubtful}') THEN
        payment.fit := paidonce.payment_fit(payment, payment.currency);
    END IF;
    RETURN payment;
END $$;

-- Whether an event has told anything new. A better time alone is no news.
CREATE OR REPLACE FUNCTION paidonce.payment_has_news(payment paidonce.payments, stored paidonce.payments,
                                                     p_news paidonce.payment_facts[])
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p_news <> '{}' OR
           (payment.refunded, payment.state, payment.reference, payment.is_foreign, payment.account, payment.amount,
            payment.reversed) IS DISTINCT FROM
           (stored.refunded, stored.state, stored.reference, stored.is_foreign, stored.account, stored.amount,
            stored.reversed)
$$;

-- Whether a webhook's sender or a person is waiting, and no other event waits behind theirs. Only then is an order that
-- the shop has locked waited for, and its refusal an error: the webhook is spooled, and the person is told.
CREATE OR REPLACE FUNCTION paidonce.sender_waits(event paidonce.event) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT event.via IS NOT NULL AND event.one_of_many IS NOT TRUE
$$;

-- For the poller, one payment per transaction: tries again for an order that was missing, or that refused.
CREATE OR REPLACE FUNCTION paidonce.payment_match(p_scope text, p_payment_id text) RETURNS text
LANGUAGE plpgsql SET lock_timeout = '2500ms' AS $$
DECLARE
    payment paidonce.payments := paidonce.payment_lock(p_scope, p_payment_id);
    v_outcome text := CASE
        WHEN payment.order_id IS NOT NULL THEN paidonce.payment_update_order(payment, NULL, false)
        ELSE (paidonce.payment_refresh(payment, payment, paidonce.payment_read_facts(payment))).outcome END;
BEGIN
    IF v_outcome IS DISTINCT FROM 'order_refused' THEN
        PERFORM paidonce.attention_sync(payment, '{order_refused}', '{}');
    END IF;
    RETURN v_outcome;
END $$;
