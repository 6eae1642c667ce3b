-- A paid payment has found its locked order. Whether it is enough is decided now, for good: the
-- shop may change the order's total later.
CREATE OR REPLACE FUNCTION paidonce.payment_meet(p paidonce.payments, o paidonce.shop_order) RETURNS paidonce.payments
LANGUAGE plpgsql AS $$
BEGIN
    p.order_id := o.id;
    p.matched_at := clock_timestamp();
    p.waiting_since := NULL;
    p.owed := o.amount;
    p.fit := CASE WHEN p.currency <> o.currency THEN 'currency'
                  WHEN p.amount < o.amount THEN 'short'
                  WHEN p.amount > o.amount THEN 'over'
                  ELSE 'exact' END;
    p.currency := coalesce(p.currency, o.currency);

    -- A job that is locked is running, and its handler may be waiting for this very order.
    UPDATE paidonce.jobs SET order_id = o.id
    WHERE seq IN (SELECT seq FROM paidonce.jobs
                  WHERE subject = p.payment_id AND topic IN ('payment.refunded', 'payment.disputed') AND scope = p.scope
                  FOR UPDATE SKIP LOCKED);
    RETURN p;
END $$;
