-- Whether an order has enough money, and from which payments.

-- What an order stands on, or all NULL. p_paid_by is what it has stood on so far. The first of these that there is:
--   1. those payments, if they are still enough
--   2. the earliest payment that is enough alone
--   3. the earliest short ones that are enough together, net of their refunds
--   4. those payments, if any money of theirs is left: refunding a part is like refunding part of one payment
-- The payment whose key is p_without does not count.
CREATE OR REPLACE FUNCTION paidonce.order_cover(p_order_id text, p_paid_by text[], p_without text DEFAULT NULL)
RETURNS paidonce.cover LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_standing paidonce.payments[] := ARRAY(
        SELECT p FROM paidonce.payments p
        WHERE order_id = p_order_id AND fit <> 'currency' AND NOT paidonce.payment_returned(p)
          AND paidonce.payment_key(p) IS DISTINCT FROM p_without ORDER BY matched_at);
    v_so_far paidonce.payments[] := ARRAY(SELECT p FROM unnest(v_standing) p
                                          WHERE paidonce.payment_key(p) = ANY (p_paid_by));
    v_other paidonce.payments[];
    c paidonce.cover;
BEGIN
    IF NOT paidonce.payments_suffice(v_so_far) THEN
        v_other := ARRAY(SELECT p FROM unnest(v_standing) p WHERE paidonce.payment_covers(p) LIMIT 1);
        IF v_other = '{}' AND paidonce.orders_label('whole_payments_only') IS NULL THEN
            v_other := paidonce.parts_that_suffice(
                ARRAY(SELECT p FROM unnest(v_standing) p WHERE NOT paidonce.part_is_spent(p)));
        END IF;
    END IF;
    IF v_other <> '{}' THEN
        RETURN paidonce.cover_of(v_other);
    ELSIF v_so_far <> '{}' THEN
        c := paidonce.cover_of(v_so_far);
        c.paid_by := p_paid_by;
    END IF;
    RETURN c;
END $$;

-- Whether a short payment can no longer help to settle its order: a person has dealt with it, or it is charged back.
CREATE OR REPLACE FUNCTION paidonce.part_is_spent(p paidonce.payments) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT paidonce.payment_is_resolved(p) OR (p.has_facts AND paidonce.payment_charged_back(p) > 0)
$$;

-- Whether a person has dealt with a payment that did not pay its order.
CREATE OR REPLACE FUNCTION paidonce.payment_is_resolved(p paidonce.payments) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.attention_items
                   WHERE subject = p.payment_id AND scope = p.scope AND resolved_at IS NOT NULL
                     AND reason IN ('not_payable', 'amount_mismatch'))
$$;

-- Until an order is settled the shop may change its total, so its payments are held against the present one. Their
-- locks come before the order's and cannot be waited for, so a busy one is returned as a refusal.
CREATE OR REPLACE FUNCTION paidonce.order_meet_again(o paidonce.shop_order) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    p paidonce.payments;
BEGIN
    FOR p IN SELECT * FROM paidonce.payments q WHERE order_id = o.id AND paidonce.payment_is_stale(q, o)
             ORDER BY matched_at LOOP
        IF NOT paidonce.try_lock_subject(p.scope, p.payment_id) THEN
            RETURN 'its total has changed, and another of its payments is being booked';
        END IF;
        PERFORM paidonce.payment_save(paidonce.payment_meet(q, o), q)
        FROM paidonce.payments q WHERE payment_id = p.payment_id AND scope = p.scope;
    END LOOP;
    RETURN NULL;
END $$;

-- Whether the payment met another total or currency than the order now has. A lower total does not make good a payment
-- of which too much has been refunded.
CREATE OR REPLACE FUNCTION paidonce.payment_is_stale(p paidonce.payments, o paidonce.shop_order) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT p.fit <> 'accepted' AND (
        (p.fit = 'currency') <> ((p.currency <> o.currency) IS TRUE) OR
        (p.owed IS DISTINCT FROM o.amount AND p.owed IS DISTINCT FROM total AND
         (p.refunded > 0 AND total < p.owed AND paidonce.payment_worth(p) < total) IS NOT TRUE))
    FROM paidonce.total_rounded(o.amount, coalesce(o.currency, p.currency)) total
$$;

CREATE OR REPLACE FUNCTION paidonce.cover_has_lost_a_part(c paidonce.cover) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.payments p WHERE order_id = (c.payer).order_id
                   AND paidonce.payment_key(p) = ANY (c.paid_by) AND paidonce.payment_returned(p))
$$;

-- Parts are held against the total that the last of them met.
CREATE OR REPLACE FUNCTION paidonce.payments_suffice(p_payments paidonce.payments[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (bool_or(paidonce.payment_covers(p)) OR
            sum(paidonce.payment_worth(p)) >= (p_payments[cardinality(p_payments)]).owed) IS TRUE
    FROM unnest(p_payments) p
$$;

-- Of short payments in the order of their arrival, the first that are enough together, in one currency; else none.
CREATE OR REPLACE FUNCTION paidonce.parts_that_suffice(p_parts paidonce.payments[]) RETURNS paidonce.payments[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT p FROM unnest(p_parts) p
                 WHERE p.currency = last.currency AND p.matched_at <= last.matched_at)
    FROM (SELECT currency, matched_at, owed,
                 sum(paidonce.payment_worth(p)) OVER (PARTITION BY currency ORDER BY matched_at) AS so_far
          FROM unnest(p_parts) p) last
    WHERE so_far >= owed ORDER BY matched_at LIMIT 1
$$;

CREATE OR REPLACE FUNCTION paidonce.cover_of(p_payments paidonce.payments[]) RETURNS paidonce.cover
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    v_payer paidonce.payments := p_payments[cardinality(p_payments)];
BEGIN
    IF cardinality(p_payments) > 1 THEN
        v_payer.amount := (SELECT sum(amount - refunded) FROM unnest(p_payments));
    END IF;
    RETURN (ARRAY(SELECT paidonce.payment_key(p) COLLATE "default" FROM unnest(p_payments) p), v_payer);
END $$;

-- What a payment counts toward its order, as a part.
CREATE OR REPLACE FUNCTION paidonce.payment_worth(p paidonce.payments) RETURNS numeric LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(p.amount, p.covers_most) - p.refunded
$$;

-- The least that it may count for. An order is overpaid only if even that is too much.
CREATE OR REPLACE FUNCTION paidonce.payment_least_worth(p paidonce.payments) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT least(p.amount, p.covers_least) - p.refunded
$$;

-- How a payment compares with what it owes, before any refund. p_currency is its order's.
CREATE OR REPLACE FUNCTION paidonce.payment_fit(p paidonce.payments, p_currency text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p.currency <> p_currency THEN 'currency'
                WHEN greatest(p.amount, p.covers_most) < p.owed THEN 'short'
                WHEN least(p.amount, p.covers_least) > p.owed THEN 'over'
                ELSE 'exact' END
$$;

-- Whether anything has changed that the payment's order goes by.
CREATE OR REPLACE FUNCTION paidonce.payment_has_moved(p paidonce.payments, p_before paidonce.payments) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (p.amount, p.refunded, p.reversed, p.fit) IS DISTINCT FROM
           (p_before.amount, p_before.refunded, p_before.reversed, p_before.fit) OR
           (p.fit IN ('short', 'over') AND
            (p.covers_least, p.covers_most) IS DISTINCT FROM (p_before.covers_least, p_before.covers_most))
$$;

-- Rounds half up to the currency's decimals. One that ISO 4217 does not list, such as BTC, is left as it is.
CREATE OR REPLACE FUNCTION paidonce.total_rounded(p_total numeric, p_currency text) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT round(p_total, least(scale(p_total), paidonce.currency_decimals(p_currency)))
$$;

-- How a settlement names the payment.
CREATE OR REPLACE FUNCTION paidonce.payment_key(p paidonce.payments) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT p.scope || ' ' || p.payment_id
$$;

-- Whether a payment was enough for its order and still stands.
CREATE OR REPLACE FUNCTION paidonce.payment_covers(p paidonce.payments) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (p.fit IN ('exact', 'over', 'accepted')) IS TRUE AND NOT paidonce.payment_returned(p)
$$;

-- Whether all of a payment's money has gone back.
CREATE OR REPLACE FUNCTION paidonce.payment_returned(p paidonce.payments) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p.reversed OR (p.refunded > 0 AND p.refunded >= p.amount) IS TRUE
$$;
