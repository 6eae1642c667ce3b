-- Settling an order, and keeping it in line with its payments as they are refunded or restored.

-- `p` is a payment of the locked order `o`, and has just changed. The outcome is applied if that paid or restored the
-- order, else why not. A refusal means that the shop's row is still to be brought into line.
CREATE OR REPLACE FUNCTION paidonce.order_settle(o paidonce.shop_order, p paidonce.payments,
                                                 OUT outcome text, OUT refusal text) LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject('', 'order ' || o.id); -- which holds where the row's lock does not
    s paidonce.settlements := (SELECT t FROM paidonce.settlements t WHERE order_id = o.id);
    c paidonce.cover;
    v_counts boolean;
BEGIN
    IF s.order_id IS NULL AND o.is_payable AND o.refusal IS NULL THEN
        o.refusal := paidonce.order_meet_again(o);
        SELECT * INTO p FROM paidonce.payments WHERE payment_id = p.payment_id AND scope = p.scope;
    END IF;
    c := paidonce.order_cover(o.id, s.paid_by);
    v_counts := p.fit NOT IN ('short', 'currency') OR paidonce.payment_key(p) = ANY (c.paid_by);
    outcome := CASE WHEN v_counts IS NOT TRUE THEN 'amount_mismatch'
                    WHEN s.order_id IS NOT NULL OR o.is_paid THEN 'already_paid' ELSE 'not_payable' END;
    IF s.order_id IS NULL AND v_counts AND o.refusal IS NULL THEN
        o := paidonce.order_settle_first(o, c, p);
        SELECT * INTO s FROM paidonce.settlements WHERE order_id = o.id;
        outcome := CASE WHEN FOUND THEN 'applied' ELSE outcome END;
    END IF;

    -- An order that was paid or closed by other means has no settlement. It is the shop's, and no refund changes it.
    IF s.order_id IS NOT NULL AND c.paid_by IS NULL THEN
        o.refusal := paidonce.settlement_refund(s, o, p);
    ELSIF NOT s.covered THEN
        SELECT * INTO outcome, o.refusal FROM paidonce.settlement_restore(s, o, c, p.is_silent);
    ELSIF c.paid_by <> s.paid_by THEN
        PERFORM paidonce.settlement_rest_on(s, c);
    END IF;
    refusal := o.refusal;
    IF refusal IS NULL THEN
        PERFORM paidonce.order_flag(o);
    END IF;
END $$;

-- Settles an order that never was, if it may be. Returns the order as it then is.
CREATE OR REPLACE FUNCTION paidonce.order_settle_first(o paidonce.shop_order, c paidonce.cover, p paidonce.payments)
RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    v_payer paidonce.payments := CASE WHEN c.paid_by IS NULL THEN p ELSE c.payer END;
    v_changed paidonce.shop_order;
BEGIN
    IF (v_payer.is_observed AND p.is_observed) OR paidonce.watch_only() THEN -- its state is another handler's to set
        INSERT INTO paidonce.settlements (order_id, paid_by, is_observed)
        VALUES (o.id, coalesce(c.paid_by, ARRAY[paidonce.payment_key(p)]), true);
        RETURN o;
    ELSIF o.is_payable IS NOT TRUE THEN
        RETURN o;
    END IF;
    -- Money that has already gone back takes the order straight to refunded, where there is such a state and
    -- no payment row to write.
    v_changed := CASE WHEN c.paid_by IS NULL AND paidonce.orders_label('refunded') IS NOT NULL AND
                           paidonce.orders_label('on_paid') IS NULL
                      THEN paidonce.order_refund(p) ELSE paidonce.order_pay(v_payer) END;
    IF v_changed.id IS NULL THEN
        o.refusal := coalesce(v_changed.refusal, 'a trigger or a row-level security policy skipped the row');
        RETURN o;
    END IF;
    PERFORM paidonce.settlement_open(v_payer, c.paid_by);
    RETURN v_changed;
END $$;

-- Records that a payment, or these parts, have settled the order, and makes its one fulfilment job. A second time is an
-- error.
CREATE OR REPLACE FUNCTION paidonce.settlement_open(p paidonce.payments, p_paid_by text[] DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.settlements (order_id, paid_by)
    VALUES (p.order_id, coalesce(p_paid_by, ARRAY[paidonce.payment_key(p)]));
    RETURN CASE WHEN paidonce.job_emit('order.paid', '', p.order_id, '', p.order_id, paidonce.payment_event(p))
                THEN 'applied' END;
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
                                  paidonce.payment_event(p)) WHERE NOT p.is_silent;
    END IF;
    IF s.refunded OR p.is_silent OR paidonce.watch_only() THEN
        RETURN NULL;
    ELSIF o.refusal IS NULL AND NOT o.is_refunded THEN
        o.refusal := (paidonce.order_refund(p)).refusal;
    END IF;
    UPDATE paidonce.settlements
    SET refunded = true, previous_state = CASE WHEN o.is_refunded THEN paidonce.orders_label('paid') ELSE o.state END
    WHERE order_id = o.id AND o.refusal IS NULL;
    RETURN o.refusal;
END $$;

-- An order whose money had gone back is covered again. It gets back its state and its one job, unless the shop has
-- closed it since.
CREATE OR REPLACE FUNCTION paidonce.settlement_restore(s paidonce.settlements, o paidonce.shop_order, c paidonce.cover,
                                                       p_silent boolean, OUT outcome text, OUT refusal text)
LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint := paidonce.fulfilment_job(s.order_id);
BEGIN
    IF o.refusal IS NULL AND NOT p_silent AND NOT paidonce.watch_only() THEN
        o := paidonce.order_reopen(s, o, c.payer, NOT c.paid_by && s.paid_by);
    END IF;
    outcome := CASE WHEN o.id IS NULL THEN 'not_payable' ELSE 'applied' END;
    refusal := o.refusal;
    IF o.id IS NULL OR refusal IS NOT NULL THEN
        RETURN;
    END IF;
    UPDATE paidonce.settlements
    SET covered = true, refunded = false, previous_state = NULL,
        paid_again = paid_again OR (NOT c.paid_by && s.paid_by AND paidonce.job_has_begun(v_job))
    WHERE order_id = s.order_id;
    PERFORM paidonce.job_revive(v_job), paidonce.settlement_rest_on(s, c);
END $$;

-- Takes back in the shop's row what a refund did to it. Gives NULLs if the shop has closed the order since.
CREATE OR REPLACE FUNCTION paidonce.order_reopen(s paidonce.settlements, o paidonce.shop_order, p paidonce.payments,
                                                 p_is_new_money boolean)
RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    v_mapping jsonb := (SELECT orders FROM paidonce.installation);
BEGIN
    IF o.is_refunded THEN
        RETURN paidonce.order_restore(p, coalesce(s.previous_state, v_mapping->>'paid'), p_is_new_money);
    ELSIF s.refunded AND o.state IS DISTINCT FROM s.previous_state THEN
        RETURN CASE WHEN o.is_payable THEN paidonce.order_restore(p, v_mapping->>'paid', p_is_new_money) END;
    ELSIF s.refunded AND o.is_paid IS NOT NULL AND v_mapping ?| '{set_refunded,payable_if,on_paid}' THEN
        RETURN paidonce.order_restore(p, o.state, p_is_new_money);
    END IF;
    RETURN o;
END $$;

-- From now on the order stands on this cover. If a handler is still to fulfil it, the job says so too.
CREATE OR REPLACE FUNCTION paidonce.settlement_rest_on(s paidonce.settlements, c paidonce.cover) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.payments := c.payer;
    v_job bigint := paidonce.fulfilment_job(s.order_id);
BEGIN
    UPDATE paidonce.settlements SET paid_by = c.paid_by WHERE order_id = s.order_id;
    UPDATE paidonce.outbox_jobs
    SET source = p.source, event_id = p.paid_event, payment_id = p.payment_id, amount = p.amount, currency = p.currency
    WHERE seq = v_job AND EXISTS (SELECT FROM paidonce.outbox_runs WHERE job_seq = v_job AND ended_at IS NULL);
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

CREATE OR REPLACE FUNCTION paidonce.fulfilment_id(p_order_id text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT paidonce.job_id(id, 'order.paid', '', p_order_id, '') FROM paidonce.installation
$$;

-- The order's order.paid job; NULL if there is none, or it was purged.
CREATE OR REPLACE FUNCTION paidonce.fulfilment_job(p_order_id text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_id text COLLATE "default" := paidonce.fulfilment_id(p_order_id);
BEGIN
    RETURN (SELECT seq FROM paidonce.outbox_jobs WHERE id = v_id);
END $$;

-- What on_paid is given: the payload of the job that is about to be made.
CREATE OR REPLACE FUNCTION paidonce.fulfilment_payload(p paidonce.payments) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT paidonce.job_payload(jsonb_populate_record(NULL::paidonce.outbox_jobs,
        to_jsonb(paidonce.payment_event(p)) ||
        jsonb_build_object('id', paidonce.fulfilment_id(p.order_id), 'topic', 'order.paid', 'order_id', p.order_id)), 1)
$$;

-- An [orders] setting, such as the name of the paid or the refunded state.
CREATE OR REPLACE FUNCTION paidonce.orders_label(p_setting text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT orders->>p_setting FROM paidonce.installation);
END $$;
