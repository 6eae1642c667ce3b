-- Reconciliation with a provider's own records, and look-ups by its API.

-- Takes up a source's run by API: the one that was cut off, else a new one that reaches back to a day before the last,
-- or to p_since if that is earlier. p_since is NULL for a poller, which gets no row unless the run is due.
CREATE OR REPLACE FUNCTION paidonce.reconcile_resume(p_source text, p_since timestamptz)
RETURNS TABLE (since_unix bigint, installed_unix bigint, list text, part text, until_unix bigint, "position" text,
               found bigint) LANGUAGE sql AS $$
    INSERT INTO paidonce.reconciliations (source, kind) VALUES (p_source, 'api') ON CONFLICT DO NOTHING;
    -- A person who asks for an earlier start than the unfinished run's gets a new one.
    UPDATE paidonce.reconciliations SET began_at = NULL, since = NULL, found = 0,
        list = NULL, part = NULL, until = NULL, position = NULL
    WHERE source = p_source AND kind = 'api' AND p_since < since;
    UPDATE paidonce.reconciliations
    SET next_at = now() + interval '5 minutes', began_at = coalesce(began_at, now()),
        since = coalesce(since, least(p_since, greatest(ran_at - interval '1 day', installed_at)))
    FROM paidonce.installation
    WHERE source = p_source AND kind = 'api' AND (next_at <= now() OR p_since IS NOT NULL)
    RETURNING floor(extract(epoch FROM since))::bigint, floor(extract(epoch FROM installed_at))::bigint, list, part,
              coalesce(extract(epoch FROM until), 0)::bigint, position, found
$$;

-- A person has the poller begin a source's run now, reaching back to p_since if that is earlier than it would, but not
-- past the installation. Returns where it starts; NULL if one is under way already.
CREATE OR REPLACE FUNCTION paidonce.reconcile_ask(p_source text, p_since timestamptz) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    v_since timestamptz := greatest(coalesce(p_since, 'infinity'), (SELECT installed_at FROM paidonce.installation));
BEGIN
    IF paidonce.source_is_in_use(p_source, true) IS NOT TRUE THEN
        RAISE '--source: the poller''s configuration has no api_key for it' USING ERRCODE = 'PO002';
    ELSIF (SELECT began_at IS NOT NULL AND error IS NULL FROM paidonce.reconciliations
           WHERE source = p_source AND kind = 'api' FOR UPDATE) THEN
        RETURN NULL;
    END IF;
    PERFORM paidonce.reconcile_resume(p_source, v_since);
    UPDATE paidonce.reconciliations SET next_at = greatest(now(), paused_until)
    WHERE source = p_source AND kind = 'api' RETURNING since INTO v_since;
    RETURN v_since;
END $$;

-- Keeps the place of a run by API. A poller may take it up after p_wait.
CREATE OR REPLACE FUNCTION paidonce.reconcile_save(p_source text, p_list text, p_part text, p_until_unix bigint,
                                                   p_position text, p_found bigint, p_wait interval)
RETURNS void LANGUAGE sql AS $$
    UPDATE paidonce.reconciliations
    SET list = p_list, part = nullif(p_part, ''), until = to_timestamp(nullif(p_until_unix, 0)),
        position = nullif(p_position, ''), found = p_found, next_at = now() + p_wait, error = NULL
    WHERE source = p_source AND kind = 'api' AND began_at IS NOT NULL
$$;

-- Which of these lists earlier runs have left unread, and whether the present run is failing after a whole day.
CREATE OR REPLACE FUNCTION paidonce.reconcile_arrears(p_source text, p_lists jsonb)
RETURNS TABLE (unread jsonb, is_overdue boolean) LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(u.key, u.value) FILTER (WHERE p_lists ? u.key), '{}'),
           bool_or(r.error IS NOT NULL AND r.began_at <= now() - interval '1 day')
    FROM paidonce.reconciliations r LEFT JOIN jsonb_each(r.unread) u ON true
    WHERE r.source = p_source AND r.kind = 'api'
$$;

CREATE OR REPLACE FUNCTION paidonce.reconcile_unread(p_source text, p_unread jsonb) RETURNS void LANGUAGE sql AS $$
    UPDATE paidonce.reconciliations SET unread = p_unread WHERE source = p_source AND kind = 'api'
$$;

-- Records a run that has reached its end. The next by API is due in a day.
CREATE OR REPLACE FUNCTION paidonce.reconcile_end(p_source text, p_kind text, p_differences bigint)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO paidonce.reconciliations AS r (source, kind, ran_at, differences)
    VALUES (p_source, p_kind, now(), p_differences)
    ON CONFLICT (source, kind) DO UPDATE
    SET ran_at = coalesce(r.began_at, now()), differences = p_differences, next_at = now() + interval '1 day',
        began_at = NULL, since = NULL, list = NULL, part = NULL, until = NULL, position = NULL, found = 0, error = NULL
$$;

-- Records a failure of the run by API. A place that the provider no longer knows must not jam the run, so after a day
-- its list starts over. A pause that the API has asked for is no failure, unless the run is that old.
CREATE OR REPLACE FUNCTION paidonce.reconcile_fail(p_source text, p_error text) RETURNS void LANGUAGE sql AS $$
    UPDATE paidonce.reconciliations SET part = NULL, until = NULL, position = NULL
    WHERE source = p_source AND kind = 'api' AND error IS NOT NULL AND began_at <= now() - interval '1 day'
      AND paidonce.api_pause_left(source) IS NULL;
    UPDATE paidonce.reconciliations
    SET error = CASE WHEN paused_until > now() AND began_at > now() - interval '1 day' THEN error ELSE p_error END,
        next_at = CASE WHEN paused_until > now() THEN paused_until ELSE now() + interval '1 hour' END
    WHERE source = p_source AND kind = 'api';
$$;

-- The next of the orders that are still to be paid, for an API that must be asked about each.
CREATE OR REPLACE FUNCTION paidonce.reconcile_unpaid_orders(p_after text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT o.id FROM paidonce.orders_all() o
    WHERE o.is_payable AND (o.id COLLATE "C" > p_after) IS NOT FALSE
      AND NOT EXISTS (SELECT FROM paidonce.settlements WHERE order_id = o.id COLLATE "C")
    ORDER BY o.id COLLATE "C" LIMIT 200;
END $$;

-- The next references of the source's payments of the last week that stand at their order's total, and whose amount
-- the API has yet to state.
CREATE OR REPLACE FUNCTION paidonce.reconcile_paid_orders(p_after text, p_source text) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT p.reference COLLATE "C" FROM paidonce.event_log e
    JOIN paidonce.payments p ON p.payment_id = e.subject AND p.scope = e.scope AND p.paid_event = e.event_id
    WHERE e.received_at > now() - interval '7 days' AND e.source = p_source AND p.amount_basis = 'order'
      AND p.reference COLLATE "C" > coalesce(p_after, '')
      AND NOT EXISTS (SELECT FROM paidonce.event_log WHERE subject = p.payment_id AND scope = p.scope
                      AND event_type LIKE 'api.%')
    ORDER BY 1 LIMIT 200
$$;

-- An order that such an API must know, since a webhook has lately reported its payment; or NULL.
CREATE OR REPLACE FUNCTION paidonce.reconcile_known_order(p_source text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT p.reference FROM paidonce.event_log e
    JOIN paidonce.payments p ON p.payment_id = e.subject AND p.scope = e.scope AND p.reference IS NOT NULL
    WHERE e.received_at > now() - interval '7 days' AND e.source = p_source AND e.via = 'webhook' AND e.facts = '{paid}'
    ORDER BY e.received_at DESC LIMIT 1
$$;

-- The bodies of a scope's latest webhooks, which name the stores that are this shop's.
CREATE OR REPLACE FUNCTION paidonce.reconcile_latest_bodies(p_scope text) RETURNS TABLE (body bytea)
LANGUAGE sql STABLE AS $$
    SELECT body FROM paidonce.event_log
    WHERE scope = p_scope AND via IN ('webhook', 'spool') AND octet_length(body) <= 16384
    ORDER BY received_at DESC LIMIT 500
$$;

-- The seconds for which a source's API must still be left alone; NULL if it may be asked.
CREATE OR REPLACE FUNCTION paidonce.api_pause_left(p_source text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT ceil(extract(epoch FROM paused_until - now()))::bigint FROM paidonce.reconciliations
    WHERE source = p_source AND kind = 'api' AND paused_until > now()
$$;

CREATE OR REPLACE FUNCTION paidonce.api_pause(p_source text, p_seconds integer) RETURNS void LANGUAGE sql AS $$
    INSERT INTO paidonce.reconciliations AS r (source, kind, paused_until)
    VALUES (p_source, 'api', now() + p_seconds * interval '1 second')
    ON CONFLICT (source, kind) DO UPDATE SET paused_until = greatest(r.paused_until, excluded.paused_until)
$$;

-- Takes one open item of these sources that the provider's API may settle. Each is tried eight
-- times at most, over about four days; it is a person's to resolve all along.
CREATE OR REPLACE FUNCTION paidonce.lookup_claim(p_sources jsonb)
RETURNS TABLE (id bigint, source text, reason text, object text) LANGUAGE sql AS $$
    WITH due AS (
        SELECT i.id, i.source, q.reason, q.object FROM paidonce.attention_items i, paidonce.lookup_question(i) q
        WHERE i.resolved_at IS NULL AND p_sources ? i.source AND i.lookups < 8 AND i.lookup_at <= now()
          AND paidonce.api_pause_left(i.source) IS NULL
        ORDER BY i.id LIMIT 1 FOR UPDATE OF i SKIP LOCKED
    )
    UPDATE paidonce.attention_items a
    SET lookups = lookups + 1, lookup_at = now() + interval '1 minute' * 4 ^ lookups,
        since = CASE a.reason WHEN 'lookup' THEN least(since, now()) ELSE since END
    FROM due WHERE a.id = due.id RETURNING due.*
$$;

-- The reason and the id that a provider file's look-ups are given for an item; no row if there is nothing to ask. A
-- payment that may be a subscription's is asked about as such, and every other time as one without an order.
CREATE OR REPLACE FUNCTION paidonce.lookup_question(item paidonce.attention_items)
RETURNS TABLE (reason text, object text) LANGUAGE plpgsql STABLE AS $$
DECLARE
    payment paidonce.payments := (SELECT t FROM paidonce.payments t
                                  WHERE payment_id = item.payment_id AND scope = item.scope);
BEGIN
    reason := item.reason;
    object := item.payment_id;
    IF item.reason = 'lookup' THEN
        object := (SELECT item_id FROM paidonce.event_log WHERE event_id = item.event_id AND scope = item.scope);
    ELSIF item.reason = 'subscription_unclear' THEN
        reason := 'subscription';
        object := substr(item.subject, length(paidonce.subscription_subject('')) + 1);
    ELSIF item.reason = 'unknown_order' AND payment.recurrence = 'possible' AND item.lookups % 2 = 0 THEN
        SELECT CASE count(*) WHEN 0 THEN 'unknown_invoice' ELSE 'invoice' END,
               coalesce(min(invoice_id), payment.payment_id) INTO reason, object
        FROM paidonce.invoice_payments WHERE payment_id = payment.payment_id AND scope = payment.scope
          AND invoice_id NOT LIKE 'pending:%'; -- which stands for a customer, and which no API knows
    ELSIF NOT (item.reason = 'refund_mismatch' OR (item.reason = 'unknown_order' AND payment.reference IS NULL) OR
               (item.reason = 'unknown_payment' AND payment.recurrence IS NOT NULL)) THEN
        RETURN;
    END IF;
    RETURN NEXT;
END $$;

-- The connected account that an item's object belongs to, and that the API must be asked for; NULL if there is none.
CREATE OR REPLACE FUNCTION paidonce.lookup_owner(p_item bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT owner FROM paidonce.event_log WHERE event_id = a.event_id AND scope = a.scope),
                    (SELECT max(owner) FROM paidonce.event_log WHERE subject = a.payment_id AND scope = a.scope))
    FROM paidonce.attention_items a WHERE id = p_item
$$;
