-- Facts: what each event has said of a payment's money. They are kept as they were stated, in the order of arrival.
--
-- Most payments are only ever reported as paid, at one amount. Such a payment has no rows in payment_facts: its own row
-- is that fact, and is written out when anything else is reported.

-- The facts that an event states of its payment's money. They have no `place` until they are saved. p_known are
-- the payment's earlier ones.
CREATE OR REPLACE FUNCTION paidonce.event_facts(event paidonce.event, p_known paidonce.payment_facts[])
RETURNS paidonce.payment_facts[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_facts paidonce.payment_facts[] := '{}';
    v_kind text;
BEGIN
    IF event.facts = '{undisputed}' THEN
        RETURN paidonce.disputes_ended(event, p_known);
    END IF;
    FOREACH v_kind IN ARRAY event.facts LOOP
        CONTINUE WHEN v_kind = ANY ('{pending,renewal,invoice_unknown,review}') OR
                      (v_kind = 'paid' AND event.facts && '{paid_total,captured}');
        v_facts := v_facts || paidonce.event_fact(event, replace(v_kind, 'confirmed', 'paid'));
    END LOOP;
    IF event.held IS NOT NULL THEN
        event.amount := event.held;
        v_facts := v_facts || paidonce.event_fact(event, 'held');
    END IF;
    RETURN v_facts;
END $$;

-- Facts of one kind with the same item_id are reports of the same thing. An export's row without an id gets one that
-- starts with "file/", and so may an object of an API.
CREATE OR REPLACE FUNCTION paidonce.event_fact(event paidonce.event, p_kind text) RETURNS paidonce.payment_facts
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_item_id text := CASE WHEN p_kind = ANY ('{refund_total,held}') THEN concat_ws(' ', event.amount, event.currency)
                           WHEN p_kind = ANY ('{paid_total,payment_reversed}') THEN event.event_id
                           WHEN p_kind = ANY ('{paid,failed,hold_released}') THEN ''
                           ELSE coalesce(event.item_id, '') END;
BEGIN
    RETURN ROW(event.payment_id, event.scope, p_kind, v_item_id, event.event_id, event.occurred_at, event.amount,
               event.currency, NULL, paidonce.event_origin(event.event_id), coalesce(event.received_at, now()),
               v_item_id, v_item_id NOT LIKE 'file/%')::paidonce.payment_facts;
END $$;

-- Who has stated an event. paidonce gives ids to all but a provider's own events, and they stay when a body is read
-- again. An API's object whose type starts with "api." is a row of a list, which may name things its own way.
CREATE OR REPLACE FUNCTION paidonce.event_origin(p_event_id text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE split_part(p_event_id, ':', 1)
        WHEN 'file' THEN 'file' WHEN 'manual' THEN 'person' WHEN 'reverse' THEN 'person'
        WHEN 'lookup' THEN CASE WHEN p_event_id LIKE 'lookup:api.%' THEN 'api_list' ELSE 'api_lookup' END
        ELSE 'webhook' END
$$;

-- The facts of a locked payment, which may be all NULL.
CREATE OR REPLACE FUNCTION paidonce.payment_read_facts(payment paidonce.payments) RETURNS paidonce.payment_facts[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_facts paidonce.payment_facts[] := '{}';
BEGIN
    IF payment.has_facts THEN
        v_facts := ARRAY(SELECT fact FROM paidonce.payment_facts fact
                         WHERE payment_id = payment.payment_id AND scope = payment.scope ORDER BY place);
    END IF;
    IF v_facts <> '{}' OR payment.paid_event IS NULL THEN
        RETURN v_facts;
    ELSIF payment.amount_basis = 'reported' THEN
        RETURN ARRAY[paidonce.payment_paid_fact(payment, payment.amount)];
    END IF;
    v_facts := ARRAY[paidonce.payment_paid_fact(payment, NULL)];
    RETURN CASE WHEN payment.amount_basis IS NULL THEN v_facts
                ELSE v_facts || paidonce.payment_order_fact(payment, payment.amount) END;
END $$;

-- The fact that a payment's own row stands for.
CREATE OR REPLACE FUNCTION paidonce.payment_paid_fact(payment paidonce.payments, p_amount numeric)
RETURNS paidonce.payment_facts LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_received_at timestamptz := payment.paid_at; -- which matters only where no time was stated
BEGIN
    IF v_received_at IS NULL THEN
        v_received_at := (paidonce.event_recall(payment.scope, payment.paid_event)).received_at;
    END IF;
    RETURN ROW(payment.payment_id, payment.scope, 'paid', '', payment.paid_event, payment.paid_at, p_amount,
               payment.currency, NULL, paidonce.event_origin(payment.paid_event), v_received_at, '',
               true)::paidonce.payment_facts;
END $$;

-- Where nobody states a payment's amount or currency, its order does.
CREATE OR REPLACE FUNCTION paidonce.payment_order_fact(payment paidonce.payments, p_total numeric)
RETURNS paidonce.payment_facts LANGUAGE sql STABLE AS $$
    SELECT ROW(payment.payment_id, payment.scope, 'paid', '', payment.paid_event, NULL, p_total, payment.currency, NULL,
               'order', now(), '', true)::paidonce.payment_facts
$$;

-- Stores those of a payment's facts that are new, unless its row says it all. Returns whether it stored any.
CREATE OR REPLACE FUNCTION paidonce.payment_save_facts(payment paidonce.payments, p_facts paidonce.payment_facts[],
                                                       p_kinds text[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF p_kinds <@ '{paid}' AND paidonce.payment_row_says_it_all(payment, p_facts) THEN
        RETURN false;
    END IF;
    INSERT INTO paidonce.payment_facts
    SELECT payment_id, scope, kind, item_id, event_id, occurred_at, amount, currency, ordinality, origin,
           received_at, reported_id, is_own_id
    FROM unnest(p_facts) WITH ORDINALITY WHERE place IS NULL;
    RETURN FOUND;
END $$;

-- Whether these reports of a payment as paid are unsaved, of one origin, and all of the money that its row has.
CREATE OR REPLACE FUNCTION paidonce.payment_row_says_it_all(payment paidonce.payments,
                                                            p_facts paidonce.payment_facts[])
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
BEGIN
    FOREACH fact IN ARRAY p_facts LOOP
        IF fact.place IS NOT NULL OR fact.origin NOT IN ('order', (p_facts[1]).origin) OR
           fact.amount <> payment.amount OR fact.currency <> payment.currency THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;

-- The first of the facts that are of this kind and about this item, or the first that states an amount; else NULL.
CREATE OR REPLACE FUNCTION paidonce.facts_find(p_facts paidonce.payment_facts[], p_kind text, p_item_id text)
RETURNS paidonce.payment_facts LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    v_found paidonce.payment_facts;
BEGIN
    FOREACH fact IN ARRAY p_facts LOOP
        IF fact.kind = p_kind AND fact.item_id = p_item_id THEN
            v_found := fact;
            EXIT WHEN fact.amount IS NOT NULL;
        END IF;
    END LOOP;
    RETURN v_found;
END $$;

-- One fact for each thing that was reported: with the first amount that was stated, and the time of its best witness.
CREATE OR REPLACE FUNCTION paidonce.facts_merged(p_facts paidonce.payment_facts[]) RETURNS paidonce.payment_facts[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    known paidonce.payment_facts;
    v_merged paidonce.payment_facts[] := '{}';
    v_keys text[] COLLATE "C" := '{}';
    v_index integer;
BEGIN
    FOREACH fact IN ARRAY p_facts LOOP
        v_index := array_position(v_keys, fact.kind || ' ' || fact.item_id);
        IF v_index IS NULL THEN
            v_merged := v_merged || fact;
            v_keys := v_keys || (fact.kind || ' ' || fact.item_id);
            CONTINUE;
        END IF;
        known := v_merged[v_index];
        IF known.amount IS NULL AND fact.amount IS NOT NULL THEN
            known.amount := fact.amount;
            known.currency := coalesce(fact.currency, known.currency);
            known.event_id := fact.event_id;
            known.received_at := CASE fact.origin WHEN 'order' THEN known.received_at ELSE fact.received_at END;
        END IF;
        IF paidonce.fact_has_better_time(fact, known) THEN
            known.occurred_at := fact.occurred_at;
            known.origin := fact.origin;
        END IF;
        known.currency := coalesce(known.currency, fact.currency);
        v_merged[v_index] := known;
    END LOOP;
    RETURN v_merged;
END $$;

-- A webhook is sent when the money moves, while a list or a file may give the time when the object was made, or only a
-- day. So a webhook's time beats any other, and any time beats none. Among equals the earlier counts.
CREATE OR REPLACE FUNCTION paidonce.fact_has_better_time(fact paidonce.payment_facts, other paidonce.payment_facts)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT fact.occurred_at IS NOT NULL AND (other.occurred_at IS NULL OR
           (fact.origin <> 'webhook', fact.occurred_at) < (other.origin <> 'webhook', other.occurred_at))
$$;

-- When the money moved: as stated, or else when paidonce heard of it.
CREATE OR REPLACE FUNCTION paidonce.fact_time(fact paidonce.payment_facts) RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(fact.occurred_at, fact.received_at)
$$;

-- As much of an earlier event as a late entry or item under its id needs.
CREATE OR REPLACE FUNCTION paidonce.event_recall(p_scope text, p_event_id text, p_payment_id text DEFAULT NULL)
RETURNS paidonce.event LANGUAGE plpgsql STABLE AS $$
DECLARE
    event paidonce.event;
BEGIN
    SELECT source, scope, event_id, via, received_at, occurred_at, p_payment_id
    INTO STRICT event.source, event.scope, event.event_id, event.via, event.received_at, event.occurred_at,
                event.payment_id
    FROM paidonce.event_log WHERE event_id = p_event_id AND scope = p_scope;
    RETURN event;
END $$;

-- What it means that a payment is `undisputed` at the event's time: each earlier dispute is closed, and each earlier
-- chargeback has come back, unless another event says so.
CREATE OR REPLACE FUNCTION paidonce.disputes_ended(event paidonce.event, p_known paidonce.payment_facts[])
RETURNS paidonce.payment_facts[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT jsonb_populate_record(paidonce.event_fact(event, ending), jsonb_build_object(
                   'item_id', item_id, 'reported_id', 'undisputed', 'amount', amount, 'currency', currency))
        FROM unnest(paidonce.facts_merged(p_known)) open,
             LATERAL (SELECT CASE kind WHEN 'dispute' THEN 'dispute_closed' ELSE 'chargeback_reversed' END) _ (ending)
        WHERE kind IN ('dispute', 'chargeback') AND origin <> 'person' AND occurred_at < event.occurred_at
          AND NOT EXISTS (SELECT FROM unnest(p_known)
                          WHERE kind = ending AND item_id = open.item_id AND event_id <> event.event_id))
$$;

-- A chargeback that is reported after its payment was undisputed again takes the money anew, under a further id.
CREATE OR REPLACE FUNCTION paidonce.chargeback_round(fact paidonce.payment_facts, p_known paidonce.payment_facts[])
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT fact.item_id || repeat(':again', count(*)::integer) FROM unnest(p_known)
    WHERE kind = 'chargeback_reversed' AND reported_id = 'undisputed' AND occurred_at < fact.occurred_at
      AND replace(item_id, ':again', '') = fact.item_id
$$;
