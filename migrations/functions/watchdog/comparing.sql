-- The watchdog's pass, which lib/poller/watchdog.c drives. It compares the orders that have changed, and asks a person
-- about those that have differed for agree_within.

-- Compares one batch of the queue, and returns whether there may be more.
CREATE OR REPLACE FUNCTION paidonce.watch_catch_up() RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    c_batch CONSTANT integer := 200; -- a webhook may have to wait for one of its rows
    settings paidonce.installation := paidonce.watch_lock();
    v_changes paidonce.watch_queue[];
BEGIN
    WITH taken AS (
        DELETE FROM paidonce.watch_queue change
        WHERE id = ANY (ARRAY(SELECT id FROM paidonce.watch_queue ORDER BY id LIMIT c_batch)) RETURNING change
    )
    SELECT array_agg(change) INTO v_changes FROM taken;
    PERFORM paidonce.watch_compare(order_id, least(max(changed_at), now()), settings)
    FROM unnest(v_changes) WHERE paidonce.watch_only() GROUP BY order_id;
    RETURN (cardinality(v_changes) = c_batch) IS TRUE;
END $$;

-- Pollers take turns. Returns the settings.
CREATE OR REPLACE FUNCTION paidonce.watch_lock() RETURNS paidonce.installation LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM paidonce.marks WHERE name = 'watch' FOR UPDATE;
    RETURN (SELECT installation FROM paidonce.installation);
END $$;

-- Notes how an order's two sides stand since p_changed_at. Returns its row, or all NULL if its table cannot be read.
CREATE OR REPLACE FUNCTION paidonce.watch_compare(p_order_id text, p_changed_at timestamptz,
                                                  settings paidonce.installation)
RETURNS paidonce.watched_orders LANGUAGE plpgsql AS $$
DECLARE
    stored paidonce.watched_orders;
    watched paidonce.watched_orders;
    money paidonce.order_money := paidonce.watch_money(p_order_id);
BEGIN
    INSERT INTO paidonce.watched_orders (order_id) VALUES (p_order_id) ON CONFLICT DO NOTHING;
    SELECT * INTO stored FROM paidonce.watched_orders WHERE order_id = p_order_id FOR UPDATE;
    watched := CASE WHEN stored.source IS NOT NULL THEN stored
                    ELSE paidonce.watch_read_table(stored, money.currencies[1], settings.orders) END;
    IF watched.order_id IS NULL THEN
        RETURN NULL;
    END IF;
    watched := paidonce.watch_judge(watched, money, settings);
    IF watched.gist IS DISTINCT FROM stored.gist THEN
        watched.waits_since := CASE WHEN watched.gist IS NOT NULL THEN p_changed_at END;
        -- What a person has resolved was another difference.
        DELETE FROM paidonce.attention_items
        WHERE subject = p_order_id AND scope = '' AND reason = 'disagreement'
          AND (watched.gist IS NULL OR num_nulls(resolved_at) = 0);
    END IF;
    IF watched.difference <> stored.difference THEN
        UPDATE paidonce.attention_items SET detail = watched.difference
        WHERE subject = p_order_id AND scope = '' AND reason = 'disagreement';
    END IF;
    IF watched.source IS NOT NULL AND watched.stance <> 'paid' AND (money.is_disputed OR money.charged_back > 0) THEN
        PERFORM paidonce.attention_sync(payment, '{dispute,chargeback}', '{}') -- the shop knows of it
        FROM paidonce.payments_naming(p_order_id) payment WHERE watched.stance IN ('held', 'closed');
    END IF;
    watched.unannounced_since := CASE WHEN watched.announced_at IS NULL AND money.payments > 0 AND NOT money.is_imported
                                           AND NOT watched.is_old
                                           AND (watched.stance IS NULL OR watched.source IS NOT NULL)
                                      THEN coalesce(stored.unannounced_since, p_changed_at) END;
    UPDATE paidonce.watched_orders
    SET (state, stance, total, currency, is_old, unannounced_since, difference, gist, waits_since) =
        (watched.state, watched.stance, watched.total, watched.currency, watched.is_old, watched.unannounced_since,
         watched.difference, watched.gist, watched.waits_since)
    WHERE order_id = p_order_id AND watched IS DISTINCT FROM stored;
    RETURN watched;
END $$;

-- The order with its difference and the gist of that, or with neither.
CREATE OR REPLACE FUNCTION paidonce.watch_judge(watched paidonce.watched_orders, money paidonce.order_money,
                                                settings paidonce.installation)
RETURNS paidonce.watched_orders LANGUAGE plpgsql STABLE AS $$
DECLARE
    view paidonce.watched_orders := watched;
    v_sees_gateway boolean := paidonce.watch_sees_gateway(watched, settings.sources);
BEGIN
    view.stance := paidonce.watch_stance(watched.state, watched.stance, settings.orders);
    view.total := paidonce.total_rounded(watched.total, coalesce(watched.currency, money.currencies[1]));
    IF paidonce.watch_agrees(view, money, v_sees_gateway, settings.orders ? 'refunded') OR
       (view.stance = 'deleted' AND money.matched_at < now() - interval '90 days') THEN -- shops clear out old orders
        watched.difference := NULL;
        watched.gist := NULL;
    ELSE
        watched.difference := paidonce.watch_wording(view, money, v_sees_gateway);
        watched.gist := ROW(view.stance, view.total, view.refunded, money.paid, money.refunded, money.charged_back);
    END IF;
    RETURN watched;
END $$;

-- The orders that have differed for agree_within, or for that long since they were last looked at.
CREATE OR REPLACE FUNCTION paidonce.watch_overdue()
RETURNS TABLE (order_id text, shop_key text, unknown_since_unix bigint)
LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT order_id, shop_key, CASE WHEN stance IS NULL AND NOT EXISTS (
               SELECT FROM paidonce.attention_items WHERE subject = watched.order_id AND scope = ''
               AND reason = 'disagreement') THEN floor(extract(epoch FROM unannounced_since))::bigint END
    FROM paidonce.watched_orders watched
    WHERE waits_since <= now() - (SELECT agree_within FROM paidonce.installation)
       OR waits_since > now() + interval '1 minute' -- the clock has been put back
    ORDER BY waits_since
$$;

-- Takes a last look at an overdue order, and opens its item. While the shop is silent, one item stands for all the
-- orders that it has not announced.
CREATE OR REPLACE FUNCTION paidonce.watch_flag(p_order_id text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    settings paidonce.installation := paidonce.watch_lock();
    v_gist text := (SELECT gist FROM paidonce.watched_orders WHERE order_id = p_order_id);
    watched paidonce.watched_orders := paidonce.watch_compare(p_order_id, now(), settings);
BEGIN
    -- The API may have told of another difference, which is as old as this one for all that is known.
    IF watched.gist IS NULL OR (watched.gist <> v_gist AND watched.source IS NULL) OR NOT paidonce.watch_only() THEN
        RETURN;
    END IF;
    INSERT INTO paidonce.attention_items (reason, scope, subject, order_id, detail)
    SELECT 'disagreement', '', p_order_id, p_order_id, watched.difference
    WHERE watched.stance IS NOT NULL OR NOT EXISTS (
        SELECT FROM paidonce.attention_items WHERE subject = '' AND reason = 'shop_silent' AND resolved_at IS NULL)
    ON CONFLICT DO NOTHING;
    UPDATE paidonce.watched_orders SET waits_since = CASE WHEN NOT EXISTS (
        SELECT FROM paidonce.attention_items
        WHERE subject = p_order_id AND scope = '' AND reason = 'disagreement' AND resolved_at IS NOT NULL)
        THEN now() END
    WHERE order_id = p_order_id;
END $$;

-- Keeps one item open while orders are paid for and the shop's source delivers nothing. One or two are only lost.
CREATE OR REPLACE FUNCTION paidonce.watch_silence() RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    settings paidonce.installation := paidonce.watch_lock();
    v_shop text := paidonce.watch_shop();
    v_heard_at timestamptz := (SELECT max(announced_at) FROM paidonce.watched_orders WHERE announced_at <= now());
BEGIN
    INSERT INTO paidonce.attention_items AS item (reason, scope, subject, source, detail)
    SELECT 'shop_silent', '', '', v_shop,
           format('%s orders were paid for, but the shop has %s; see whether it has disabled its webhooks', count(*),
                  coalesce('reported none since ' || paidonce.utc(v_heard_at), 'never reported one'))
    FROM paidonce.watched_orders WHERE unannounced_since > coalesce(v_heard_at, '-infinity') AND v_shop IS NOT NULL
    HAVING count(*) >= 3 AND min(unannounced_since) <= now() - settings.agree_within
    ON CONFLICT (subject, scope, reason) DO UPDATE SET detail = excluded.detail;
    IF NOT FOUND THEN
        DELETE FROM paidonce.attention_items WHERE subject = '' AND scope = '' AND reason = 'shop_silent';
    END IF;
END $$;
