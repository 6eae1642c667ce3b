-- Settling an order, and keeping it in line with its payments as they are refunded or restored.

-- Has a payment's order follow it, and returns the outcome. The order is all NULL unless it is locked already.
CREATE OR REPLACE FUNCTION paidonce.payment_update_order(payment paidonce.payments, shop_order paidonce.shop_order,
                                                         p_may_wait boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    settled record;
    v_outcome text;
BEGIN
    IF payment.order_id IS NOT NULL THEN
        IF shop_order.id IS NULL THEN
            shop_order := paidonce.order_lock(payment.order_id, payment.currency, p_may_wait);
            shop_order.id := payment.order_id; -- even if the row is gone or cannot be had, a refund must stop the job
        END IF;
        settled := paidonce.order_settle(shop_order, payment);
        shop_order := settled.shop_order;
        v_outcome := settled.outcome;
    END IF;
    IF shop_order.refusal IS NULL THEN
        RETURN v_outcome;
    ELSIF p_may_wait THEN
        PERFORM paidonce.order_raise_refusal(coalesce(payment.order_id, payment.reference), shop_order);
    END IF;
    PERFORM paidonce.attention_refused(payment, shop_order.refusal);
    RETURN 'order_refused';
END $$;

-- A payment of the locked order has just changed. The outcome is applied if that paid or restored the order, else why
-- not. If the order comes back with a refusal, the shop's row is still to be brought into line.
CREATE OR REPLACE FUNCTION paidonce.order_settle(INOUT shop_order paidonce.shop_order, payment paidonce.payments,
                                                 OUT outcome text) LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject('', 'order ' || shop_order.id); -- for a row that is not locked
    settlement paidonce.settlements := paidonce.settlement_of(shop_order.id);
    cover paidonce.cover;
    v_counts boolean;
BEGIN
    IF settlement.order_id IS NULL AND shop_order.is_payable AND shop_order.refusal IS NULL THEN
        shop_order.refusal := paidonce.order_meet_again(shop_order);
        SELECT * INTO payment FROM paidonce.payments WHERE payment_id = payment.payment_id AND scope = payment.scope;
    END IF;
    cover := paidonce.order_cover(shop_order.id, settlement.paid_by);
    v_counts := payment.fit IN ('exact', 'over', 'accepted') OR paidonce.payment_key(payment) = ANY (cover.paid_by);
    outcome := CASE WHEN v_counts IS NOT TRUE THEN 'amount_mismatch'
                    WHEN settlement.order_id IS NOT NULL OR shop_order.is_paid THEN 'already_paid'
                    ELSE 'not_payable' END;
    IF settlement.order_id IS NULL AND v_counts AND shop_order.refusal IS NULL THEN
        shop_order := paidonce.order_settle_first(shop_order, cover, payment);
        settlement := paidonce.settlement_of(shop_order.id);
        outcome := CASE WHEN settlement.order_id IS NOT NULL THEN 'applied' ELSE outcome END;
    END IF;

    -- An order that was paid or closed by other means has no settlement. It is the shop's, and no refund changes it.
    IF settlement.order_id IS NOT NULL AND cover.paid_by IS NULL THEN
        shop_order := paidonce.settlement_refund(settlement, shop_order, payment);
    ELSIF NOT settlement.covered THEN
        shop_order := paidonce.settlement_restore(settlement, shop_order, cover, payment.is_silent);
        outcome := CASE WHEN (paidonce.settlement_of(shop_order.id)).covered THEN 'applied' ELSE 'not_payable' END;
    ELSIF cover.paid_by <> settlement.paid_by THEN
        PERFORM paidonce.settlement_rest_on(settlement, cover);
    END IF;
    PERFORM paidonce.fulfilment_follow_money(shop_order.id) WHERE settlement.order_id IS NOT NULL;
    IF shop_order.refusal IS NULL AND NOT paidonce.watch_only() THEN -- else the watchdog judges the order as a whole
        PERFORM paidonce.order_flag(shop_order);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION paidonce.settlement_of(p_order_id text) RETURNS paidonce.settlements
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT settlement FROM paidonce.settlements settlement WHERE order_id = p_order_id COLLATE "C");
END $$;

-- Settles an order that never was, if it may be. Returns the order as it then is.
CREATE OR REPLACE FUNCTION paidonce.order_settle_first(shop_order paidonce.shop_order, cover paidonce.cover,
                                                       payment paidonce.payments)
RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    payer paidonce.payments := CASE WHEN cover.paid_by IS NULL THEN payment ELSE cover.payer END;
    changed paidonce.shop_order;
BEGIN
    IF (payer.is_observed AND payment.is_observed) OR paidonce.watch_only() THEN -- its state is not paidonce's to set
        INSERT INTO paidonce.settlements (order_id, paid_by, is_observed)
        VALUES (shop_order.id, coalesce(cover.paid_by, ARRAY[paidonce.payment_key(payment)]), true);
        RETURN shop_order;
    ELSIF shop_order.is_payable IS NOT TRUE THEN
        RETURN shop_order;
    END IF;
    -- Money that has already gone back takes the order straight to refunded, where there is such a state and
    -- no payment row to write.
    changed := CASE WHEN cover.paid_by IS NULL AND paidonce.orders_setting('refunded') IS NOT NULL AND
                         NOT paidonce.orders_have_on_paid()
                    THEN paidonce.order_refund(payment) ELSE paidonce.order_pay(payer) END;
    IF changed.id IS NULL THEN
        changed.refusal := coalesce(changed.refusal, 'a trigger or a row-level security policy skipped the row');
        RETURN paidonce.order_with_refusal_of(shop_order, changed);
    END IF;
    PERFORM paidonce.settlement_open(payer, cover.paid_by);
    RETURN changed;
END $$;

-- Records that a payment, or these part payments, have settled the order, and makes its one fulfilment job. A second
-- time is an error.
CREATE OR REPLACE FUNCTION paidonce.settlement_open(payer paidonce.payments, p_paid_by text[] DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.settlements (order_id, paid_by)
    VALUES (payer.order_id, coalesce(p_paid_by, ARRAY[paidonce.payment_key(payer)]));
    RETURN CASE WHEN paidonce.job_emit('order.paid', '', payer.order_id, '', payer.order_id,
                                       paidonce.payment_event(payer)) THEN 'applied' END;
END $$;

-- All the money of a settled order has gone back, the last of it from this payment. Marks the shop's row, and returns
-- the order, with a refusal if that could not be done.
CREATE OR REPLACE FUNCTION paidonce.settlement_refund(settlement paidonce.settlements, shop_order paidonce.shop_order,
                                                      payment paidonce.payments)
RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
BEGIN
    IF settlement.covered THEN
        UPDATE paidonce.settlements SET covered = false, times_refunded = times_refunded + 1
        WHERE order_id = settlement.order_id;
        PERFORM paidonce.job_emit('order.refunded', '', settlement.order_id, (settlement.times_refunded + 1)::text,
                                  settlement.order_id, paidonce.payment_event(payment)) WHERE NOT payment.is_silent;
    END IF;
    IF settlement.refunded OR payment.is_silent OR paidonce.watch_only() THEN
        RETURN paidonce.order_with_refusal_of(shop_order, NULL);
    ELSIF shop_order.refusal IS NULL AND NOT shop_order.is_refunded THEN
        shop_order := paidonce.order_with_refusal_of(shop_order, paidonce.order_refund(payment));
    END IF;
    UPDATE paidonce.settlements
    SET refunded = true,
        previous_state = CASE WHEN shop_order.is_refunded THEN paidonce.orders_setting('paid') ELSE shop_order.state END
    WHERE order_id = settlement.order_id AND shop_order.refusal IS NULL;
    RETURN shop_order;
END $$;

-- An order whose money had gone back is covered again. It gets back its state, unless the shop has
-- closed it since. Returns the order, with a refusal if its row could not be changed.
CREATE OR REPLACE FUNCTION paidonce.settlement_restore(settlement paidonce.settlements, shop_order paidonce.shop_order,
                                                       cover paidonce.cover, p_silent boolean)
RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint := paidonce.fulfilment_job(settlement.order_id);
    v_is_new_money boolean := NOT cover.paid_by && settlement.paid_by;
    reopened paidonce.shop_order := shop_order;
BEGIN
    IF shop_order.refusal IS NULL AND NOT p_silent AND NOT paidonce.watch_only() THEN
        reopened := paidonce.order_reopen(settlement, shop_order, cover.payer, v_is_new_money);
    END IF;
    IF reopened.id IS NOT NULL AND reopened.refusal IS NULL THEN
        UPDATE paidonce.settlements
        SET covered = true, refunded = false, previous_state = NULL,
            paid_again = paid_again OR (v_is_new_money AND paidonce.job_has_begun(v_job))
        WHERE order_id = settlement.order_id;
        PERFORM paidonce.settlement_rest_on(settlement, cover);
    END IF;
    RETURN paidonce.order_with_refusal_of(shop_order, reopened);
END $$;

-- Takes back in the shop's row what a refund did to it. Gives NULLs if the shop has closed the order since.
CREATE OR REPLACE FUNCTION paidonce.order_reopen(settlement paidonce.settlements, shop_order paidonce.shop_order,
                                                 payer paidonce.payments, p_is_new_money boolean)
RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    v_mapping jsonb := (SELECT orders FROM paidonce.installation);
BEGIN
    IF shop_order.is_refunded THEN
        RETURN paidonce.order_restore(payer, coalesce(settlement.previous_state, v_mapping->>'paid'), p_is_new_money);
    ELSIF NOT settlement.refunded THEN
        RETURN shop_order;
    ELSIF shop_order.state IS DISTINCT FROM settlement.previous_state THEN
        RETURN CASE WHEN shop_order.is_payable
                    THEN paidonce.order_restore(payer, v_mapping->>'paid', p_is_new_money) END;
    ELSIF shop_order.is_paid IS NOT NULL AND v_mapping ?| '{set_refunded,payable_if,on_paid}' THEN
        RETURN paidonce.order_restore(payer, shop_order.state, p_is_new_money);
    END IF;
    RETURN shop_order;
END $$;

-- From now on the order stands on this cover. If a handler is still to fulfil it, the job says so too.
CREATE OR REPLACE FUNCTION paidonce.settlement_rest_on(settlement paidonce.settlements, cover paidonce.cover)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    payer paidonce.payments := cover.payer;
    v_job bigint := paidonce.fulfilment_job(settlement.order_id);
BEGIN
    UPDATE paidonce.settlements SET paid_by = cover.paid_by WHERE order_id = settlement.order_id;
    UPDATE paidonce.outbox_jobs
    SET source = payer.source, event_id = payer.paid_event, payment_id = payer.payment_id, amount = payer.amount,
        currency = payer.currency
    WHERE seq = v_job AND EXISTS (SELECT FROM paidonce.outbox_runs WHERE job_seq = v_job AND state <> 'done'
                                  AND NOT by_hand);
END $$;

-- Opens and closes the items of each payment of a locked order that follow from how the two fit.
CREATE OR REPLACE FUNCTION paidonce.order_flag(shop_order paidonce.shop_order) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    settlement paidonce.settlements := paidonce.settlement_of(shop_order.id);
    cover paidonce.cover := paidonce.order_cover(shop_order.id, settlement.paid_by);
BEGIN
    PERFORM paidonce.attention_sync(
        payment, '{already_paid,not_payable,paid_again,left_unpaid,amount_mismatch,overpaid}', ARRAY[
        CASE WHEN paidonce.payment_returned(payment) THEN NULL
             WHEN NOT counts AND settlement.covered AND paidonce.payment_is_lost(payment) THEN NULL
             WHEN NOT counts AND NOT paidonce.payment_suffices(payment) THEN 'amount_mismatch'
             -- One of several part payments, after another of them was refunded; or beside one that was imported.
             WHEN fit = 'short' AND settlement.covered AND (
                 (is_payer AND paidonce.cover_has_lost_a_part(cover)) OR
                 (settlement.is_observed AND shop_order.is_payable AND NOT payment.is_observed))
                 THEN 'amount_mismatch'
             WHEN counts AND settlement.covered THEN CASE
                 WHEN NOT is_payer THEN NULL
                 WHEN settlement.paid_again THEN 'paid_again'
                 WHEN settlement.is_observed AND shop_order.is_payable AND NOT paidonce.watch_only()
                     THEN 'left_unpaid' END
             WHEN settlement.covered OR shop_order.is_paid THEN 'already_paid'
             ELSE 'not_payable' END,
        CASE WHEN (fit = 'over' AND NOT reversed AND paidonce.payment_least_worth(payment) > owed) OR
                  (fit = 'short' AND is_payer AND owed < (
                      SELECT sum(paidonce.payment_least_worth(part)) FROM paidonce.payments part
                      WHERE order_id = shop_order.id AND paidonce.payment_key(part) = ANY (cover.paid_by)
                        AND NOT paidonce.payment_returned(part))) THEN 'overpaid' END])
    FROM paidonce.payments payment,
         LATERAL (SELECT (paidonce.payment_key(payment) = ANY (cover.paid_by)) IS TRUE,
                         paidonce.payment_key(payment) = paidonce.payment_key(cover.payer)) AS _ (counts, is_payer)
    WHERE order_id = shop_order.id ORDER BY matched_at;
END $$;
