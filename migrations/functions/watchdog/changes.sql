-- What the watchdog hears: that an order's money has changed, or the shop's view of it. comparing.sql does the rest.

-- A payment has been saved. `stored` is its row before that.
CREATE OR REPLACE FUNCTION paidonce.watch_payment(payment paidonce.payments, stored paidonce.payments) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.watch_queue (order_id)
    SELECT DISTINCT named
    FROM unnest(ARRAY[coalesce(payment.order_id, payment.reference), coalesce(stored.order_id, stored.reference)]) named
    WHERE named IS NOT NULL AND (payment.state = 'paid' OR payment.has_facts);
END $$;

-- The name of the source that is a shop, or NULL.
CREATE OR REPLACE FUNCTION paidonce.watch_shop() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT min(key) FROM paidonce.installation, jsonb_each(sources) WHERE value ? 'gateways');
END $$;

-- For how long a payment's item stays hidden while watching. The shop's gateway may yet add the order to the payment,
-- and a shop that reports its orders may show that it knows of a dispute.
CREATE OR REPLACE FUNCTION paidonce.watch_delay(p_reason text) RETURNS interval LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN p_reason IN ('unknown_order', 'unknown_payment') OR
                     (p_reason IN ('dispute', 'chargeback') AND paidonce.watch_shop() IS NOT NULL)
                THEN (SELECT agree_within FROM paidonce.installation) ELSE '0' END;
END $$;

-- Takes the order that a shop's source reports, and returns the decision.
CREATE OR REPLACE FUNCTION paidonce.watch_note(event paidonce.event, p_is_repeat boolean) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    reported paidonce.watched_orders := jsonb_populate_record(NULL::paidonce.watched_orders, event.shop_order);
    stored paidonce.watched_orders;
BEGIN
    IF NOT paidonce.watch_only() OR (SELECT orders ? 'table' FROM paidonce.installation) THEN
        RAISE 'a shop''s orders need watch_only and no table; run `paidonce migrate`' USING ERRCODE = 'PO001';
    END IF;
    PERFORM paidonce.lock_subject(event.scope, 'shop key ' || reported.shop_key);
    SELECT * INTO stored FROM paidonce.watched_orders WHERE shop_key = reported.shop_key FOR UPDATE;
    reported.source := event.source;
    reported.changed_at := event.occurred_at;
    reported.noted_at := coalesce(event.received_at, now());
    reported.announced_at := greatest(stored.announced_at,
                                      CASE WHEN event.via IN ('webhook', 'spool') THEN reported.noted_at END);
    IF NOT paidonce.view_is_newer(reported, stored, event.via = 'api', p_is_repeat) THEN
        UPDATE paidonce.watched_orders SET announced_at = reported.announced_at
        WHERE order_id = stored.order_id AND announced_at IS DISTINCT FROM reported.announced_at;
        RETURN 'no_change';
    ELSIF reported.order_id IS NULL THEN
        PERFORM paidonce.watch_delete(reported.shop_key, reported.noted_at);
        RETURN 'applied';
    ELSIF reported.order_id <> stored.order_id THEN
        reported.order_id := paidonce.watch_renumber(stored.order_id, reported.order_id);
    END IF;
    -- A draft goes by its row's id until a plugin numbers it, and that may be the number of an order that is paid.
    IF reported.stance IN ('unpaid', 'closed', 'deleted') AND EXISTS (
        SELECT FROM paidonce.watched_orders
        WHERE order_id = reported.order_id AND shop_key <> reported.shop_key AND stance IN ('paid', 'held', 'refunded'))
    THEN
        RETURN 'no_change';
    END IF;
    -- The two clocks may differ a little, and in doubt an order is compared.
    reported.is_old := ((event.shop_order->>'paid_at')::timestamptz <
                        (SELECT installed_at - interval '30 seconds' FROM paidonce.installation)) IS TRUE;
    PERFORM paidonce.watch_store(reported);
    RETURN 'applied';
END $$;

-- The shop's clock decides, and within one of its seconds the order of arrival. A body that has come before is no news,
-- with two exceptions: the API's is always the present state, and a second deletion looks like the first.
CREATE OR REPLACE FUNCTION paidonce.view_is_newer(reported paidonce.watched_orders, stored paidonce.watched_orders,
                                                  p_is_fetched boolean, p_is_repeat boolean)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN reported.order_id IS NULL THEN (stored.stance <> 'deleted' AND came_later) IS TRUE
                WHEN stored.changed_at IS NULL THEN true
                WHEN reported.changed_at <> stored.changed_at
                THEN reported.changed_at > stored.changed_at OR (p_is_fetched AND stored.noted_at < long_before)
                ELSE p_is_fetched OR (came_later AND NOT p_is_repeat) END
    -- The spool keeps whole seconds. No answer of the API is five minutes under way.
    FROM (SELECT reported.noted_at + interval '1 second' > stored.noted_at,
                 reported.noted_at - interval '5 minutes') AS _ (came_later, long_before)
$$;

-- The built-in table gets the order too, so that its payments find it.
CREATE OR REPLACE FUNCTION paidonce.watch_store(reported paidonce.watched_orders) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.watched_orders SELECT reported.*
    ON CONFLICT (order_id) DO UPDATE
    SET (state, stance, total, refunded, currency, is_old, source, shop_key, gateway, paid_by, changed_at, noted_at,
         announced_at) =
        (reported.state, reported.stance, reported.total, reported.refunded, reported.currency, reported.is_old,
         reported.source, reported.shop_key, reported.gateway, reported.paid_by, reported.changed_at, reported.noted_at,
         reported.announced_at);
    INSERT INTO paidonce.orders
    VALUES (reported.order_id, reported.state, paidonce.total_rounded(reported.total, reported.currency),
            reported.currency)
    ON CONFLICT (id) DO UPDATE SET state = excluded.state, amount = excluded.amount, currency = excluded.currency;
    INSERT INTO paidonce.watch_queue (order_id) VALUES (reported.order_id);
END $$;

-- The shop has deleted the order that has this id in its API.
CREATE OR REPLACE FUNCTION paidonce.watch_delete(p_shop_key text, p_at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    watched paidonce.watched_orders;
BEGIN
    SELECT * INTO watched FROM paidonce.watched_orders WHERE shop_key = p_shop_key AND stance <> 'deleted' FOR UPDATE;
    IF FOUND THEN
        watched.state := 'deleted';
        watched.stance := 'deleted';
        watched.noted_at := p_at;
        PERFORM paidonce.watch_store(watched);
    END IF;
END $$;

-- The shop has given an order another number, as a numbering plugin does to all past orders. Returns the number that it
-- goes by from now on, which stays the old one if only that has money.
CREATE OR REPLACE FUNCTION paidonce.watch_renumber(p_old text, p_new text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF (paidonce.watch_money(p_old)).payments > 0 AND (paidonce.watch_money(p_new)).payments = 0 THEN
        RETURN p_old;
    END IF;
    -- The row keeps its difference, so that the next comparison closes the item.
    UPDATE paidonce.watched_orders
    SET state = NULL, stance = NULL, total = NULL, refunded = NULL, currency = NULL, is_old = false, source = NULL,
        shop_key = NULL, gateway = NULL, paid_by = NULL
    WHERE order_id = p_old;
    DELETE FROM paidonce.orders WHERE id = p_old COLLATE "default";
    INSERT INTO paidonce.watch_queue (order_id) VALUES (p_old);
    RETURN p_new;
END $$;

-- A PUT has stated an order. The built-in table has the rest of it.
CREATE OR REPLACE FUNCTION paidonce.watch_put(p_order_id text, p_refunded numeric) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.watched_orders (order_id, refunded) VALUES (p_order_id, p_refunded)
    ON CONFLICT (order_id) DO UPDATE SET refunded = p_refunded;
    INSERT INTO paidonce.watch_queue (order_id) VALUES (p_order_id);
END $$;
