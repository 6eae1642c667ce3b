-- Whether an order has enough money, and from which payments. Its cover is the payments that it stands on.

-- An order's cover, or all NULL. p_paid_by is what it has stood on so far. The first of these that there is:
--   1. those payments, if they are still enough and none is charged back
--   2. the earliest payment that is enough alone and is not charged back
--   3. the earliest part payments that are enough together, net of their refunds
--   4. those payments, if any money of theirs is left: refunding one of them is like a partial refund of one payment
--   5. the earliest payment that was enough alone, though it is charged back; holds.sql then stops the fulfilment
-- The payment whose key is p_without does not count.
CREATE OR REPLACE FUNCTION paidonce.order_cover(p_order_id text, p_paid_by text[], p_without text DEFAULT NULL)
RETURNS paidonce.cover LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_standing paidonce.payments[] := ARRAY(
        SELECT payment FROM paidonce.payments payment
        WHERE order_id = p_order_id AND paidonce.payment_can_count(payment) AND NOT paidonce.payment_returned(payment)
          AND paidonce.payment_key(payment) IS DISTINCT FROM p_without ORDER BY matched_at);
    v_so_far paidonce.payments[] := ARRAY(SELECT payment FROM unnest(v_standing) payment
                                          WHERE paidonce.payment_key(payment) = ANY (p_paid_by));
    v_whole paidonce.payments[];
    v_other paidonce.payments[];
    cover paidonce.cover;
BEGIN
    IF NOT paidonce.payments_suffice(v_so_far) OR
       EXISTS (SELECT FROM unnest(v_so_far) payment WHERE paidonce.payment_has_chargeback(payment)) THEN
        v_whole := ARRAY(SELECT whole FROM unnest(v_standing) whole WHERE paidonce.payment_suffices(whole));
        v_other := ARRAY(SELECT whole FROM unnest(v_whole) whole
                         WHERE NOT paidonce.payment_has_chargeback(whole) LIMIT 1);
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
    ELSIF v_whole <> '{}' THEN
        RETURN paidonce.cover_of(v_whole[1:1]);
    END IF;
    RETURN cover;
END $$;

-- Whether a payment can count toward its order at all. payment_fit and payment_meet explain the others.
CREATE OR REPLACE FUNCTION paidonce.payment_can_count(payment paidonce.payments) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT payment.fit IN ('exact', 'over', 'accepted', 'short')
$$;

-- Whether a part payment can no longer help to settle its order: a person has dealt with it, or it is charged back.
CREATE OR REPLACE FUNCTION paidonce.part_is_spent(part paidonce.payments) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT paidonce.payment_is_resolved(part) OR paidonce.payment_has_chargeback(part)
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
-- With one that came before the order, they must come to its total exactly.
CREATE OR REPLACE FUNCTION paidonce.parts_that_suffice(p_parts paidonce.payments[]) RETURNS paidonce.payments[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT part FROM unnest(p_parts) part
                 WHERE part.currency = last.currency AND part.matched_at <= last.matched_at)
    FROM (SELECT currency, matched_at, owed, sum(paidonce.payment_worth(part)) OVER so_far AS most,
                 sum(paidonce.payment_least_worth(part)) OVER so_far AS fewest, bool_or(is_early) OVER so_far AS early
          FROM unnest(p_parts) part WINDOW so_far AS (PARTITION BY currency ORDER BY matched_at)) last
    WHERE most >= owed AND (fewest <= owed OR early IS NOT TRUE) ORDER BY matched_at LIMIT 1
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

-- How a payment compares with what it owes, before any refund. p_currency is its order's. More than the total is
-- `doubtful` if the payment came first: the order may be a stranger's that has got the same id, as after a restore.
CREATE OR REPLACE FUNCTION paidonce.payment_fit(payment paidonce.payments, p_currency text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN payment.currency <> p_currency THEN 'currency'
                WHEN greatest(payment.amount, payment.covers_most) < payment.owed THEN 'short'
                WHEN least(payment.amount, payment.covers_least) > payment.owed
                THEN CASE WHEN payment.is_early THEN 'doubtful' ELSE 'over' END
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
