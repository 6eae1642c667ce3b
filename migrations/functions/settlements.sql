-- Settling an order, and keeping it in line with its payments as they are refunded or restored.

-- `p` is a sufficient payment of the locked order `o`, and has just changed. The outcome is applied if that paid or
-- restored the order, else why not. A refusal means that the shop's row is still to be brought into line.
CREATE OR REPLACE FUNCTION paidonce.order_settle(o paidonce.shop_order, p paidonce.payments,
                                                 OUT outcome text, OUT refusal text) LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject('', 'order ' || o.id); -- which holds where the row's lock does not
    s paidonce.settlements := (SELECT t FROM paidonce.settlements t WHERE order_id = o.id);
    v_payer paidonce.payments := paidonce.order_payer(o.id, s.paid_by);
    v_changed paidonce.shop_order;
BEGIN
    outcome := CASE WHEN s.order_id IS NOT NULL OR o.is_paid THEN 'already_paid' ELSE 'not_payable' END;
    IF s.order_id IS NULL AND o.is_payable AND o.refusal IS NULL THEN
        -- Money that has already gone back takes the order straight to refunded, where there is such a state.
        v_changed := CASE WHEN v_payer.payment_id IS NOT NULL THEN paidonce.order_pay(v_payer)
                          WHEN paidonce.orders_label('refunded') IS NULL THEN paidonce.order_pay(p)
                          ELSE paidonce.order_set_state(o.id, paidonce.orders_label('refunded')) END;
        o.refusal := v_changed.refusal;
        IF v_changed.id IS NOT NULL THEN
            o := v_changed;
            outcome := paidonce.settlement_open(CASE WHEN v_payer.payment_id IS NULL THEN p ELSE v_payer END);
            SELECT * INTO s FROM paidonce.settlements WHERE order_id = o.id;
        END IF;
    END IF;

    -- An order that was paid or closed by other means has no settlement. It is the shop's, and no refund changes it.
    IF s.order_id IS NOT NULL AND v_payer.payment_id IS NULL THEN
        o.refusal := paidonce.settlement_refund(s, o, p);
    ELSIF NOT s.covered THEN
        SELECT * INTO outcome, o.refusal FROM paidonce.settlement_restore(s, o, v_payer);
    ELSIF NOT paidonce.payment_key(v_payer) = ANY (s.paid_by) THEN
        PERFORM paidonce.settlement_rest_on(s, v_payer);
    END IF;
    refusal := o.refusal;
    IF refusal IS NULL THEN
        PERFORM paidonce.order_flag(o);
    END IF;
END $$;

-- The payment that an order stands on: the one that it stood on so far if that still covers it, else the earliest
-- that does. NULL if none does.
CREATE OR REPLACE FUNCTION paidonce.order_payer(p_order_id text, p_paid_by text[]) RETURNS paidonce.payments
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT p FROM paidonce.payments p WHERE order_id = p_order_id AND paidonce.payment_covers(p)
            ORDER BY paidonce.payment_key(p) = ANY (p_paid_by) DESC, matched_at LIMIT 1);
END $$;

-- Records that a payment has settled its order, and makes the order's one fulfilment job. A second time is an error.
CREATE OR REPLACE FUNCTION paidonce.settlement_open(p paidonce.payments) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.settlements (order_id, paid_by) VALUES (p.order_id, ARRAY[paidonce.payment_key(p)]);
    RETURN CASE WHEN paidonce.job_emit('order.paid', '', p.order_id, '', p.order_id, paidonce.payment_event(p))
                THEN 'applied' END;
END $$;

-- What a job says of a payment.
CREATE OR REPLACE FUNCTION paidonce.payment_event(p paidonce.payments) RETURNS paidonce.event
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    e paidonce.event;
BEGIN
    e.source := p.source;
    e.event_id := p.paid_event;
    e.payment_id := p.payment_id;
    e.amount := p.amount;
    e.currency := p.currency;
    RETURN e;
END $$;

-- All the money of a settled order has gone back, the last of it from `p`. Stops the fulfilment unless it is done or
-- running, and marks the shop's row. Returns the refusal if that could not be done.
CREATE OR REPLACE FUNCTION paidonce.settlement_refund(s paidonce.settlements, o paidonce.shop_order,
                                                      p paidonce.payments) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF s.covered THEN
        UPDATE paidonce.settlements SET covered = false, times_refunded = times_refunded + 1 WHERE order_id = o.id;
        PERFORM paidonce.jobs_cancel(ARRAY[paidonce.fulfilment_job(o.id)], false);
        PERFORM paidonce.job_emit('order.refunded', '', o.id, (s.times_refunded + 1)::text, o.id,
                                  paidonce.payment_event(p));
    END IF;
    IF s.refunded THEN
        RETURN NULL;
    ELSIF o.refusal IS NULL AND NOT o.is_refunded AND paidonce.orders_label('refunded') IS NOT NULL THEN
        o.refusal := (paidonce.order_set_state(o.id, paidonce.orders_label('refunded'))).refusal;
    END IF;
    UPDATE paidonce.settlements
    SET refunded = true, previous_state = CASE WHEN o.is_refunded THEN paidonce.orders_label('paid') ELSE o.state END
    WHERE order_id = o.id AND o.refusal IS NULL;
    RETURN o.refusal;
END $$;

-- An order whose money had gone back is covered again, by `p`. It gets back its state and its one job, unless the shop
-- has closed it since.
CREATE OR REPLACE FUNCTION paidonce.settlement_restore(s paidonce.settlements, o paidonce.shop_order,
                                                       p paidonce.payments, OUT outcome text, OUT refusal text)
LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint := paidonce.fulfilment_job(o.id);
BEGIN
    refusal := o.refusal;
    IF refusal IS NOT NULL THEN
        RETURN;
    ELSIF o.is_refunded THEN
        refusal := (paidonce.order_set_state(o.id, coalesce(s.previous_state, paidonce.orders_label('paid')))).refusal;
    ELSIF s.refunded AND o.state IS DISTINCT FROM s.previous_state THEN
        IF o.is_payable IS NOT TRUE THEN
            outcome := 'not_payable';
            RETURN;
        END IF;
        refusal := (paidonce.order_pay(p)).refusal;
    END IF;
    IF refusal IS NOT NULL THEN
        RETURN;
    END IF;

    UPDATE paidonce.settlements SET covered = true, refunded = false, previous_state = NULL WHERE order_id = o.id;
    IF NOT paidonce.payment_key(p) = ANY (s.paid_by) AND paidonce.job_has_begun(v_job) THEN
        UPDATE paidonce.settlements SET paid_again = true WHERE order_id = o.id;
    END IF;
    PERFORM paidonce.job_revive(v_job);
    PERFORM paidonce.settlement_rest_on(s, p);
    outcome := 'applied';
END $$;

-- From now on the order stands on `p`. If a handler is still to fulfil it, the job names that payment too.
CREATE OR REPLACE FUNCTION paidonce.settlement_rest_on(s paidonce.settlements, p paidonce.payments) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint := paidonce.fulfilment_job(s.order_id);
BEGIN
    UPDATE paidonce.settlements SET paid_by = ARRAY[paidonce.payment_key(p)] WHERE order_id = s.order_id;
    UPDATE paidonce.outbox_jobs
    SET source = p.source, event_id = p.paid_event, payment_id = p.payment_id, amount = p.amount, currency = p.currency
    WHERE seq = v_job AND EXISTS (SELECT FROM paidonce.outbox_runs WHERE job_seq = v_job AND ended_at IS NULL);
END $$;

-- The order's order.paid job; NULL if there is none, or it was purged.
CREATE OR REPLACE FUNCTION paidonce.fulfilment_job(p_order_id text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_id text COLLATE "default" := (SELECT paidonce.job_id(id, 'order.paid', '', p_order_id, '')
                                    FROM paidonce.installation);
BEGIN
    RETURN (SELECT seq FROM paidonce.outbox_jobs WHERE id = v_id);
END $$;

-- The configured name of the paid or the refunded state.
CREATE OR REPLACE FUNCTION paidonce.orders_label(p_setting text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT orders->>p_setting FROM paidonce.installation);
END $$;
