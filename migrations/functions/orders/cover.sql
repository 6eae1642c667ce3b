-- Whether an order has enough money, and from which payments. Its cover is the payments that it stands on.

-- An order's cover, or all NULL. p_paid_by is what it has stood on so far. The first of these that there is:
--   1. those payments, if they are still enough
--   2. the earliest payment that is enough alone
--   3. the earliest part payments that are enough together, net of their refunds
--   4. those payments, if any money of theirs is left: refunding one of them is like a partial refund of one payment
-- The payment whose key is p_without does not count.
CREATE OR REPLACE FUNCTION paidonce.order_cover(p_order_id text, p_paid_by text[], p_without text DEFAULT NULL)
RETURNS paidonce.cover LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_standing paidonce.payments[] := ARRAY(
        SELECT payment FROM paidonce.payments payment
        WHERE order_id = p_order_id AND fit <> 'currency' AND NOT paidonce.payment_returned(payment)
          AND paidonce.payment_key(payment) IS DISTINCT FROM p_without ORDER BY matched_at);
    v_so_far paidonce.payments[] := ARRAY(SELECT payment FROM unnest(v_standing) payment
                                          WHERE paidonce.payment_key(payment) = ANY (p_paid_by));
    v_other paidonce.payments[];
    cover paidonce.cover;
BEGIN
    IF NOT paidonce.payments_suffice(v_so_far) THEN
        v_other := ARRAY(SELECT whole FROM unnest(v_standing) whole WHERE paidonce.payment_suffices(whole) LIMIT 1);
        IF v_other = '{}' AND paidonce.orders_setting('whole_payments_only') IS NULL THEN
            v_other := paidonce.parts_that_suffice(
                ARRAY(SELECT part FROM unnest(v_standing) part WHERE NOT paidonce.part_is_spent(part)));
        END IF;
    END IF;
    IF v_other <> '{}' THEN
        RETURN paidonce.cover_of(v_other);
    ELSIF v_so_far <> '{}' THEN
        cover := paidonce.cover_of(v_so_far);
        cover.paid_by := p_paid_by;
    END IF;
    RETURN cover;
END $$;

-- Whether a part payment can no longer help to settle its order: a person has dealt with it, or it is charged back.
CREATE OR REPLACE FUNCTION paidonce.part_is_spent(part paidonce.payments) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT paidonce.payment_is_resolved(part) OR (part.has_facts AND paidonce.payment_charged_back(part) > 0)
$$;

-- Whether a person has dealt with a payment that did not pay its order.
CREATE OR REPLACE FUNCTION paidonce.payment_is_resolved(payment paidonce.payments) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.attention_items
                   WHERE subject = payment.payment_id AND scope = payment.scope AND resolved_at IS NOT NULL
                     AND reason IN ('not_payable', 'amount_mismatch'))
$$;

CREATE OR REPLACE FUNCTION paidonce.cover_has_lost_a_part(cover paidonce.cover) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.payments part WHERE order_id = (cover.payer).order_id
                   AND paidonce.payment_key(part) = ANY (cover.paid_by) AND paidonce.payment_returned(part))
$$;

-- Whether a payment was enough for its order and still stands.
CREATE OR REPLACE FUNCTION paidonce.payment_suffices(payment paidonce.payments) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (payment.fit IN ('exact', 'over', 'accepted')) IS TRUE AND NOT paidonce.payment_returned(payment)
$$;

-- Part payments are held against the total that the last of them met.
CREATE OR REPLACE FUNCTION paidonce.payments_suffice(p_payments paidonce.payments[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (bool_or(paidonce.payment_suffices(payment)) OR
            sum(paidonce.payment_worth(payment)) >= (p_payments[cardinality(p_payments)]).owed) IS TRUE
    FROM unnest(p_payments) payment
$$;

-- Of part payments in the order of their arrival, the first that are enough together, in one currency; else none.
CREATE OR REPLACE FUNCTION paidonce.parts_that_suffice(p_parts paidonce.payments[]) RETURNS paidonce.payments[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT part FROM unnest(p_parts) part
                 WHERE part.currency = last.currency AND part.matched_at <= last.matched_at)
    FROM (SELECT currency, matched_at, owed,
                 sum(paidonce.payment_worth(part)) OVER (PARTITION BY currency ORDER BY matched_at) AS so_far
          FROM unnest(p_parts) part) last
    WHERE so_far >= owed ORDER BY matched_at LIMIT 1
$$;

-- The last of the payments stands for all in the order's job, with their sum as its amount.
CREATE OR REPLACE FUNCTION paidonce.cover_of(p_payments paidonce.payments[]) RETURNS paidonce.cover
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    payer paidonce.payments := p_payments[cardinality(p_payments)];
BEGIN
    IF cardinality(p_payments) > 1 THEN
        payer.amount := (SELECT sum(amount - refunded) FROM unnest(p_payments));
    END IF;
    RETURN (ARRAY(SELECT paidonce.payment_key(payment) COLLATE "default" FROM unnest(p_payments) payment), payer);
END $$;

-- What a part payment counts toward its order.
CREATE OR REPLACE FUNCTION paidonce.payment_worth(payment paidonce.payments) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(payment.amount, payment.covers_most) - payment.refunded
$$;

-- The least that it may count for. An order is overpaid only if even that is too much.
CREATE OR REPLACE FUNCTION paidonce.payment_least_worth(payment paidonce.payments) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT least(payment.amount, payment.covers_least) - payment.refunded
$$;

-- How a payment compares with what it owes, before any refund. p_currency is its order's.
CREATE OR REPLACE FUNCTION paidonce.payment_fit(payment paidonce.payments, p_currency text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN payment.currency <> p_currency THEN 'currency'
                WHEN greatest(payment.amount, payment.covers_most) < payment.owed THEN 'short'
                WHEN least(payment.amount, payment.covers_least) > payment.owed THEN 'over'
                ELSE 'exact' END
$$;

-- Whether anything has changed that the payment's order goes by. Once the order is settled, and the payment was exactly
-- enough or accepted as such, that is only whether any of its money is left.
CREATE OR REPLACE FUNCTION paidonce.payment_moves_order(payment paidonce.payments, stored paidonce.payments)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF payment.fit = stored.fit AND payment.fit IN ('exact', 'accepted') THEN
        RETURN paidonce.payment_returned(payment) <> paidonce.payment_returned(stored) OR
               (payment.refunded <> stored.refunded AND NOT paidonce.order_is_settled(payment.order_id));
    END IF;
    RETURN (payment.fit, payment.amount, payment.refunded, payment.reversed, payment.covers_least, payment.covers_most)
           IS DISTINCT FROM
           (stored.fit, stored.amount, stored.refunded, stored.reversed, stored.covers_least, stored.covers_most);
END $$;

CREATE OR REPLACE FUNCTION paidonce.order_is_settled(p_order_id text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM FROM paidonce.settlements WHERE order_id = p_order_id COLLATE "C";
    RETURN FOUND;
END $$;

-- An [orders] setting, such as the name of the paid or the refunded state.
CREATE OR REPLACE FUNCTION paidonce.orders_setting(p_setting text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT orders->>p_setting FROM paidonce.installation);
END $$;
