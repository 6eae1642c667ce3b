-- Payments that a provider ties to each other: one that it reports in two ways under two ids, and the renewals that
-- repeat the first payment's order.

-- The event under the id of the payment that it is about. If it may repeat a payment and no id tells, it asks a person
-- and books nothing. This lock comes before a payment's.
CREATE OR REPLACE FUNCTION paidonce.event_identify(event paidonce.event) RETURNS paidonce.event LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject('aliases of', event.scope);
    v_own text := event.payment_id;
    v_kind text := paidonce.report_kind(event.event_id, event.event_type);
    v_is_paid boolean := 'paid' = ANY (event.facts);
    v_other text := (SELECT min(payment_id) FROM paidonce.payment_aliases
                     WHERE alias = v_own AND scope = event.scope AND kind = 'id');
BEGIN
    IF v_other IS NULL AND NOT EXISTS (SELECT FROM paidonce.payments
                                       WHERE payment_id = v_own AND scope = event.scope AND state = 'paid') THEN
        v_other := paidonce.payment_twin(event, v_kind);
        IF v_other IS NULL AND v_is_paid AND paidonce.payment_lookalike(event, v_kind) IS NOT NULL THEN
            event.note := format('it may be the same %s %s as payment %s, and was not booked; if the buyer paid twice, '
                                 'record it', event.amount, event.currency, paidonce.payment_lookalike(event, v_kind));
            event.facts := '{review}';
            event.cause := 'may repeat a payment';
            RETURN event;
        END IF;
    END IF;
    event.payment_id := coalesce(v_other, v_own);
    INSERT INTO paidonce.payment_aliases (alias, scope, kind, payment_id)
    SELECT alias, event.scope, v_kind, event.payment_id FROM unnest(event.aliases) alias WHERE v_is_paid
    UNION SELECT v_own, event.scope, 'id', v_other WHERE v_other <> v_own
    ON CONFLICT DO NOTHING;

    -- Where webhooks and the API name a payment differently, they do so with its refunds and disputes too. Those
    -- under the second id are paired like rows that have no id.
    IF NOT v_is_paid AND EXISTS (
        SELECT FROM paidonce.payment_aliases WHERE payment_id = v_other AND scope = event.scope
        AND kind LIKE '%.%' AND paidonce.report_is_signed(kind) <> paidonce.report_is_signed(v_kind)) THEN
        event.item_id := 'file/' || event.item_id;
    END IF;
    PERFORM paidonce.refund_show_repeat(event) WHERE event.facts = '{refund}' AND event.item_id = event.event_id;
    RETURN event;
END $$;

-- A refund that goes by the digest of its body has come. If that body came before, and the payment has enough left for
-- a second such refund, only a person can tell which it is.
CREATE OR REPLACE FUNCTION paidonce.refund_show_repeat(event paidonce.event) RETURNS void LANGUAGE sql AS $$
    SELECT paidonce.attention_raise(event, 'same_money_unclear', format(
        'its refund of %s %s has no id, came again, and is booked once; if there were more, record them',
        event.amount, event.currency))
    FROM paidonce.event_log first JOIN paidonce.payments ON (payment_id, payments.scope) = (first.subject, first.scope)
    WHERE event_id = event.event_id AND first.scope = event.scope AND (first.via, event.via) = ('webhook', 'webhook')
      AND refunded + event.amount <= amount
$$;

-- The way in which an event reports its payment: its type up to the first dot, and whether a webhook brought it.
CREATE OR REPLACE FUNCTION paidonce.report_kind(p_event_id text, p_event_type text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(p_event_type, '.', 1) ||
           CASE paidonce.event_origin(p_event_id) WHEN 'webhook' THEN '.signed' ELSE '.' END
$$;

CREATE OR REPLACE FUNCTION paidonce.report_is_signed(p_kind text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p_kind LIKE '%.signed'
$$;

-- The payment that a report of another kind has given one of the event's aliases; else NULL. A refund or a dispute is
-- always of another type than its payment, so for those only the other way of coming counts.
CREATE OR REPLACE FUNCTION paidonce.payment_twin(event paidonce.event, p_kind text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT min(payment_id) FROM paidonce.payment_aliases other
    WHERE alias = ANY (event.aliases) AND scope = event.scope AND kind NOT IN ('id', 'series', p_kind)
      AND ('paid' = ANY (event.facts) OR paidonce.report_is_signed(kind) <> paidonce.report_is_signed(p_kind))
      AND NOT EXISTS (SELECT FROM paidonce.payment_aliases
                      WHERE payment_id = other.payment_id AND scope = other.scope AND kind = p_kind)
$$;

-- A payment of the same order and amount that only reports of another kind have told of; else NULL.
CREATE OR REPLACE FUNCTION paidonce.payment_lookalike(event paidonce.event, p_kind text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT min(payment_id) FROM paidonce.payments other
    WHERE (order_id = coalesce((paidonce.order_find(event.reference)).id, event.reference) COLLATE "C" OR
           (order_id IS NULL AND reference = event.reference))
      AND scope = event.scope AND state = 'paid' AND (amount, currency) = (event.amount, event.currency)
      AND NOT EXISTS (SELECT FROM paidonce.event_log
                      WHERE subject = other.payment_id AND scope = other.scope AND 'paid' = ANY (facts)
                        AND paidonce.report_kind(event_id, event_type) = p_kind)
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
