-- `paidonce attach`.

-- A person says that a paid payment is for this order, and enough for it. Returns how settling went, or no_change.
CREATE OR REPLACE FUNCTION paidonce.payment_attach(p_scope text, p_payment_id text, p_order_id text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    stored paidonce.payments := paidonce.payment_lock(p_scope, p_payment_id);
    payment paidonce.payments := stored;
    shop_order paidonce.shop_order;
    former paidonce.shop_order;
    cause paidonce.event;
    v_outcome text;
BEGIN
    IF stored.state IS DISTINCT FROM 'paid' THEN
        RAISE 'no payment % has been reported as paid in scope %; `paidonce record` books one', p_payment_id, p_scope
            USING ERRCODE = 'PO002';
    ELSIF stored.account IS NOT NULL AND stored.amount IS NOT NULL THEN
        RAISE 'payment % topped up account %, and cannot pay an order too', p_payment_id, stored.account
            USING ERRCODE = 'PO002';
    END IF;
    shop_order := paidonce.attach_lock(stored, p_order_id);
    IF stored.order_id <> shop_order.id THEN
        former := paidonce.order_lock(stored.order_id, stored.currency);
        former.id := stored.order_id;
        PERFORM paidonce.payment_leave_order(stored);
    END IF;

    IF stored.order_id IS DISTINCT FROM shop_order.id THEN
        payment := paidonce.payment_meet(payment, shop_order);
    END IF;
    IF payment.fit <> 'exact' OR paidonce.payment_is_stale(payment, shop_order) THEN
        payment.fit := 'accepted';
    END IF;
    IF shop_order.is_payable AND NOT paidonce.watch_only() THEN -- if it was only observed, nobody has seen to the order
        DELETE FROM paidonce.settlements WHERE order_id = shop_order.id AND is_observed;
        payment.is_observed := false;
        payment.is_silent := false;
    END IF;
    payment.is_early := NULL;
    payment.is_foreign := false;
    payment.account := NULL;
    cause.via := 'manual';
    v_outcome := (paidonce.payment_refresh(payment, stored, paidonce.payment_read_facts(stored), cause,
                                           shop_order => shop_order)).outcome;
    PERFORM paidonce.attention_sync(payment, '{order_refused}', '{}');
    PERFORM paidonce.order_flag(former) WHERE former.id IS NOT NULL;
    RETURN CASE WHEN v_outcome = 'already_paid' AND
                     paidonce.payment_key(payment) = ANY ((paidonce.settlement_of(shop_order.id)).paid_by)
                THEN CASE WHEN payment.fit = stored.fit THEN 'no_change' ELSE 'applied' END ELSE v_outcome END;
END $$;

-- Locks the order that a payment is to be attached to, and the one that it leaves. The lesser id goes first, so that
-- two people who swap payments do not deadlock. Returns the new one.
CREATE OR REPLACE FUNCTION paidonce.attach_lock(payment paidonce.payments, p_order_id text) RETURNS paidonce.shop_order
LANGUAGE plpgsql AS $$
DECLARE
    shop_order paidonce.shop_order := paidonce.order_find(p_order_id);
    v_id text;
BEGIN
    FOR v_id IN SELECT id FROM unnest(ARRAY[shop_order.id COLLATE "C", payment.order_id]) id
                WHERE id IS NOT NULL ORDER BY id LOOP
        shop_order.refusal := coalesce(shop_order.refusal, (paidonce.order_lock(v_id, payment.currency)).refusal);
        PERFORM paidonce.lock_subject('', 'order ' || v_id);
    END LOOP;
    IF shop_order.refusal IS NOT NULL THEN
        RAISE 'nothing was attached: %', shop_order.refusal USING ERRCODE = 'PO002';
    END IF;
    shop_order := paidonce.order_lock(p_order_id, payment.currency);
    IF shop_order.id IS NULL THEN
        RAISE 'there is no order %', p_order_id USING ERRCODE = 'PO002';
    END IF;
    RETURN shop_order;
END $$;

-- Lets a payment leave its locked order, unless that is settled and its other payments are not enough.
CREATE OR REPLACE FUNCTION paidonce.payment_leave_order(payment paidonce.payments) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    settlement paidonce.settlements := paidonce.settlement_of(payment.order_id);
    present paidonce.cover := paidonce.order_cover(payment.order_id, settlement.paid_by);
    others paidonce.cover := paidonce.order_cover(payment.order_id, NULL, p_without => paidonce.payment_key(payment));
BEGIN
    IF settlement.order_id IS NULL OR
       paidonce.payment_key(payment) <> ALL (coalesce(present.paid_by, settlement.paid_by)) THEN
        RETURN;
    ELSIF others.paid_by IS NULL THEN
        RAISE 'payment % is what pays order %, and one payment counts once', payment.payment_id, payment.order_id
            USING ERRCODE = 'PO002';
    END IF;
    PERFORM paidonce.settlement_rest_on(settlement, others);
END $$;
