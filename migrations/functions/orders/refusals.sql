-- An order that the shop's database would not read or change.

-- An order of which nothing is known but the database's own words.
CREATE OR REPLACE FUNCTION paidonce.order_refusal(p_sqlstate text, p_message text) RETURNS paidonce.shop_order
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    refused paidonce.shop_order;
BEGIN
    refused.refusal := format('%s (%s)', left(p_message, 500), p_sqlstate);
    refused.refusal_code := p_sqlstate;
    RETURN refused;
END $$;

-- The order, with the refusal that a try at changing it has met, if any.
CREATE OR REPLACE FUNCTION paidonce.order_with_refusal_of(shop_order paidonce.shop_order, tried paidonce.shop_order)
RETURNS paidonce.shop_order LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    shop_order.refusal := tried.refusal;
    shop_order.refusal_code := tried.refusal_code;
    RETURN shop_order;
END $$;

CREATE OR REPLACE FUNCTION paidonce.order_was_locked(refused paidonce.shop_order) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT refused.refusal_code = '55P03' -- lock_not_available
$$;

-- Fails the transaction, for a sender that waits: a webhook is then spooled, and a person is told. A timeout stays one.
CREATE OR REPLACE FUNCTION paidonce.order_raise_refusal(p_order_id text, refused paidonce.shop_order) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'order % was not changed: %', p_order_id, refused.refusal
        USING ERRCODE = CASE refused.refusal_code WHEN '57014' THEN '57014' ELSE 'PO004' END;
END $$;

-- As order_find, for a person: an order that cannot be read is an error.
CREATE OR REPLACE FUNCTION paidonce.order_read(p_reference text) RETURNS paidonce.shop_order LANGUAGE plpgsql AS $$
DECLARE
    shop_order paidonce.shop_order := paidonce.order_find(p_reference);
BEGIN
    IF shop_order.refusal IS NOT NULL THEN
        RAISE 'order % cannot be read: %', p_reference, shop_order.refusal USING ERRCODE = 'PO002';
    END IF;
    RETURN shop_order;
END $$;
