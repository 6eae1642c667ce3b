-- Payments that a provider ties to each other: one that it reports in two ways under two ids, and the renewals that
-- repeat the first payment's order.

-- The event under the id of the payment that it is about. If it may repeat a payment and no id tells, it asks a person
-- and books nothing. This lock comes before a payment's.
CREATE OR REPLACE FUNCTION paidonce.event_identify(event paidonce.event) RETURNS paidonce.event LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject('aliases of', event.scope);
    v_own text := event.payment_id;
    v_kind text := paidonce.report_kind(event.event_type);
    v_other text := (SELECT min(payment_id) FROM paidonce.payment_aliases
                     WHERE alias = v_own AND scope = event.scope AND kind = 'id');
BEGIN
    IF v_other IS NOT NULL OR 'paid' <> ALL (event.facts) THEN
        event.payment_id := coalesce(v_other, v_own);
        RETURN event;
    END IF;
    IF NOT EXISTS (SELECT FROM paidonce.payments
                   WHERE payment_id = v_own AND scope = event.scope AND state = 'paid') THEN
        v_other := paidonce.payment_twin(event);
        IF v_other IS NULL AND paidonce.payment_lookalike(event) IS NOT NULL THEN
            event.note := format('it may be the same %s %s as payment %s, and was not booked; if the buyer paid twice, '
                                 'record it', event.amount, event.currency, paidonce.payment_lookalike(event));
            event.facts := '{review}';
            event.cause := 'may repeat a payment';
            RETURN event;
        END IF;
    END IF;
    event.payment_id := coalesce(v_other, v_own);
    INSERT INTO paidonce.payment_aliases (alias, scope, kind, payment_id)
    SELECT alias, event.scope, v_kind, event.payment_id FROM unnest(event.aliases) alias
    UNION SELECT v_own, event.scope, 'id', v_other WHERE v_other IS NOT NULL
    ON CONFLICT DO NOTHING;
    RETURN event;
END $$;

-- The way in which an event reports its payment: its type up to the first dot.
CREATE OR REPLACE FUNCTION paidonce.report_kind(p_event_type text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(p_event_type, '.', 1) || '.'
$$;

-- The payment that a report of another kind has given one of the event's aliases; else NULL.
CREATE OR REPLACE FUNCTION paidonce.payment_twin(event paidonce.event) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT min(payment_id) FROM paidonce.payment_aliases other
    WHERE alias = ANY (event.aliases) AND scope = event.scope
      AND kind NOT IN ('id', 'series', paidonce.report_kind(event.event_type))
      AND NOT EXISTS (SELECT FROM paidonce.payment_aliases WHERE payment_id = other.payment_id AND scope = other.scope
                      AND kind = paidonce.report_kind(event.event_type))
$$;

-- A payment of the same order and amount that only reports of another kind have told of; else NULL.
CREATE OR REPLACE FUNCTION paidonce.payment_lookalike(event paidonce.event) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT min(payment_id) FROM paidonce.payments other
    WHERE (order_id = coalesce((paidonce.order_find(event.reference)).id, event.reference) COLLATE "C" OR
           (order_id IS NULL AND reference = event.reference))
      AND scope = event.scope AND state = 'paid' AND (amount, currency) = (event.amount, event.currency)
      AND NOT EXISTS (SELECT FROM paidonce.event_log
                      WHERE subject = other.payment_id AND scope = other.scope AND 'paid' = ANY (facts)
                        AND paidonce.report_kind(event_type) = paidonce.report_kind(event.event_type))
$$;

-- Notes a payment in its series, and says whether it is a renewal: another has come before it, and it names no order
-- that is still to be paid for.
CREATE OR REPLACE FUNCTION paidonce.series_renews(event paidonce.event, stored paidonce.payments) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    shop_order paidonce.shop_order := paidonce.order_find(event.reference);
BEGIN
    INSERT INTO paidonce.payment_aliases (alias, scope, kind, payment_id)
    VALUES (encode(sha256(convert_to(event.series, 'UTF8')), 'hex'), event.scope, 'series', event.payment_id)
    ON CONFLICT DO NOTHING RETURNING alias INTO event.series; -- which may be a token that can charge the buyer
    RETURN FOUND AND stored.state IS DISTINCT FROM 'paid' AND shop_order.refusal IS NULL AND
           (shop_order.id IS NULL OR shop_order.is_paid OR paidonce.order_is_settled(shop_order.id)) AND
           EXISTS (SELECT FROM paidonce.payment_aliases WHERE alias = event.series AND scope = event.scope
                   AND kind = 'series' AND payment_id <> event.payment_id);
END $$;
