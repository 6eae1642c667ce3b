-- How a paid payment comes to its order, and how long it waits for one.

-- Whether a payment without an order is to look for the one that it names. After `wait_for`, an order of that id may
-- well be a stranger's.
CREATE OR REPLACE FUNCTION paidonce.payment_seeks_order(payment paidonce.payments) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF payment.state <> 'paid' OR payment.reference IS NULL OR payment.account IS NOT NULL OR payment.is_set_aside THEN
        RETURN false;
    ELSIF payment.waiting_since IS NULL THEN
        RETURN true;
    END IF;
    RETURN payment.waiting_since > now() - (SELECT wait_for FROM paidonce.installation);
END $$;

-- Tries the guarded UPDATE, where the payment is simple enough. Only if that changes no row is the order locked and
-- read, to learn why. Returns the order, or all NULL.
CREATE OR REPLACE FUNCTION paidonce.payment_seek_order(payment paidonce.payments, totals paidonce.totals,
                                                       p_may_wait boolean)
RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    shop_order paidonce.shop_order;
    tried paidonce.shop_order;
BEGIN
    IF totals.kinds <@ '{paid,paid_total,failed}' AND NOT (payment.is_observed OR paidonce.orders_have_on_paid()) THEN
        tried := paidonce.order_pay_first(payment.reference, payment.payment_id, payment.amount, payment.currency,
                                          payment.paid_at, p_may_wait);
        IF tried.id IS NOT NULL THEN
            tried.is_just_paid := true;
            RETURN tried;
        END IF;
    END IF;
    shop_order := paidonce.order_lock(payment.reference, payment.currency, p_may_wait);
    IF tried.refusal IS NOT NULL AND NOT paidonce.order_was_locked(tried) THEN -- so that it is not asked again
        shop_order := paidonce.order_with_refusal_of(shop_order, tried);
    END IF;
    -- A subscription's first payment of nothing is most likely a trial, and no short payment of the order.
    RETURN CASE WHEN payment.recurrence = 'possible' AND greatest(payment.amount, payment.covers_most) = 0 AND
                     shop_order.amount > 0 THEN NULL ELSE shop_order END;
END $$;

-- A paid payment has looked for its order. If it found it, what it owes is decided now. Once the order is settled
-- that holds for good, whatever the shop makes of the total. An order without a total or a currency is `unpriced`.
CREATE OR REPLACE FUNCTION paidonce.payment_meet(payment paidonce.payments, shop_order paidonce.shop_order)
RETURNS paidonce.payments LANGUAGE plpgsql AS $$
BEGIN
    IF shop_order.id IS NULL THEN
        RETURN paidonce.payment_wait(payment, shop_order.refusal IS NOT NULL);
    END IF;
    payment.matched_at := CASE WHEN payment.order_id = shop_order.id THEN payment.matched_at ELSE clock_timestamp() END;
    payment.order_id := shop_order.id;
    payment.waiting_since := NULL;
    payment.owed := CASE
        WHEN payment.amount = shop_order.amount THEN shop_order.amount
        ELSE paidonce.total_rounded(shop_order.amount, coalesce(shop_order.currency, payment.currency)) END;
    payment.fit := CASE WHEN paidonce.order_is_unpriced(shop_order.amount, shop_order.currency) THEN 'unpriced'
                        ELSE paidonce.payment_fit(payment, shop_order.currency) END;
    payment.is_early := CASE WHEN payment.fit <> 'exact' THEN payment.is_early END;
    payment.currency := coalesce(payment.currency, shop_order.currency);
    RETURN payment;
END $$;

-- The payment's order is missing, or cannot be read; the wait does not run out during the latter. A payment that a
-- reconciliation found may be of an order that a restore has lost, whose id the next buyer will get.
CREATE OR REPLACE FUNCTION paidonce.payment_wait(payment paidonce.payments, p_is_refused boolean)
RETURNS paidonce.payments LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF p_is_refused THEN
        payment.waiting_since := now();
    ELSIF payment.is_found THEN
        payment.waiting_since := NULL;
        payment.is_set_aside := true;
    ELSE
        payment.waiting_since := coalesce(payment.waiting_since, now());
        payment.is_early := true;
    END IF;
    RETURN payment;
END $$;

-- Until an order is settled the shop may change its total, so its payments are held against the present one. Their
-- locks come before the order's and cannot be waited for, so a busy one is returned as a refusal.
CREATE OR REPLACE FUNCTION paidonce.order_meet_again(shop_order paidonce.shop_order) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    payment paidonce.payments;
BEGIN
    FOR payment IN SELECT * FROM paidonce.payments other
                   WHERE order_id = shop_order.id AND paidonce.payment_is_stale(other, shop_order) ORDER BY matched_at
    LOOP
        IF NOT paidonce.try_lock_subject(payment.scope, payment.payment_id) THEN
            RETURN 'its total has changed, and another of its payments is being booked';
        END IF;
        payment := paidonce.payment_lock(payment.scope, payment.payment_id);
        PERFORM paidonce.payment_save(paidonce.payment_meet(payment, shop_order), payment);
    END LOOP;
    RETURN NULL;
END $$;

-- Whether the payment met another total or currency than the order now has. A lower total does not make good a payment
-- of which too much has been refunded.
CREATE OR REPLACE FUNCTION paidonce.payment_is_stale(payment paidonce.payments, shop_order paidonce.shop_order)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT payment.fit <> 'accepted' AND (
        (payment.fit = 'unpriced') <> is_unpriced OR
        (NOT is_unpriced AND (payment.fit = 'currency') <> coalesce(payment.currency <> shop_order.currency, false)) OR
        (payment.owed IS DISTINCT FROM shop_order.amount AND payment.owed IS DISTINCT FROM total AND
         (payment.refunded > 0 AND total < payment.owed AND paidonce.payment_worth(payment) < total) IS NOT TRUE))
    FROM paidonce.total_rounded(shop_order.amount, coalesce(shop_order.currency, payment.currency)) total,
         paidonce.order_is_unpriced(shop_order.amount, shop_order.currency) is_unpriced
$$;

-- Rounds half up to the currency's decimals. One that ISO 4217 does not list, such as BTC, is left as it is.
CREATE OR REPLACE FUNCTION paidonce.total_rounded(p_total numeric, p_currency text) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT round(p_total, least(scale(p_total), paidonce.currency_decimals(p_currency)))
$$;

-- The payments that still wait for their orders.
CREATE OR REPLACE FUNCTION paidonce.payments_awaiting() RETURNS SETOF paidonce.payments LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.payments
    WHERE waiting_since > now() - (SELECT wait_for FROM paidonce.installation) AND account IS NULL
$$;

-- The payments whose orders refused, those that were tried longest ago first.
CREATE OR REPLACE FUNCTION paidonce.payments_refused() RETURNS TABLE (scope text, payment_id text)
LANGUAGE sql STABLE AS $$
    SELECT scope, payment_id FROM paidonce.attention_items WHERE reason = 'order_refused' AND resolved_at IS NULL
    ORDER BY lookup_at
$$;

-- The payments whose open item is about an order that the shop has changed since.
CREATE OR REPLACE FUNCTION paidonce.payments_outdated() RETURNS TABLE (scope text, payment_id text)
LANGUAGE sql SET jit = off AS $$
    SELECT scope, payment_id
    FROM paidonce.attention_items item JOIN paidonce.payments payment USING (payment_id, scope),
         paidonce.order_find(payment.order_id, payment.currency) shop_order
    WHERE resolved_at IS NULL AND reason IN ('amount_mismatch', 'left_unpaid') AND shop_order.id IS NOT NULL
      AND CASE reason WHEN 'left_unpaid' THEN NOT is_payable
                      ELSE is_payable AND paidonce.payment_is_stale(payment, shop_order) AND
                           NOT paidonce.order_is_settled(shop_order.id) END
$$;
