-- One refund or chargeback under two ids. Some exports give a refund no id, so that it gets one that starts with
-- "file/"; some name a chargeback otherwise than its webhook does; and a person makes an id up. Such a report is paired
-- with one stored fact of the same amount, once, and from then on goes by that fact's id. A row of an API's list, whose
-- event has a type that starts with "api.", is treated like an export's.

CREATE OR REPLACE FUNCTION paidonce.twin_is_api_row(p_event_id text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p_event_id LIKE 'lookup:api.%'
$$;

CREATE OR REPLACE FUNCTION paidonce.twin_is_row(p_event_id text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p_event_id LIKE 'file:%' OR paidonce.twin_is_api_row(p_event_id)
$$;

-- Whether paidonce read the event itself, in an export or in any answer of an API.
CREATE OR REPLACE FUNCTION paidonce.twin_was_read(p_event_id text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p_event_id LIKE 'file:%' OR p_event_id LIKE 'lookup:%'
$$;

-- The event's facts as they are stored. A list or an export may call a chargeback what the webhook of the same id calls
-- a refund, or the reverse. The first to come stands.
CREATE OR REPLACE FUNCTION paidonce.twin_facts(e paidonce.event) RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    IF e.facts NOT IN ('{refund}', '{chargeback}') THEN
        RETURN e.facts;
    END IF;
    RETURN coalesce((
        SELECT ARRAY[fact::text] FROM paidonce.payment_facts
        WHERE payment_id = e.payment_id AND scope = e.scope AND fact IN ('refund', 'chargeback') AND item_id = e.item_id
          AND paidonce.twin_was_read(event_id) <> paidonce.twin_was_read(e.event_id)
        ORDER BY fact <> e.facts[1] LIMIT 1), e.facts);
END $$;

-- The id that the event's refund or chargeback is stored under. Its payment is locked.
CREATE OR REPLACE FUNCTION paidonce.twin_pair(e paidonce.event) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_fact text := (SELECT fact FROM unnest(e.facts) fact
                    WHERE fact IN ('refund', 'refund_failed', 'chargeback', 'chargeback_reversed'));
    v_is_row boolean := paidonce.twin_is_row(e.event_id);
    v_item text;
    v_paired text;
BEGIN
    IF v_fact IS NULL OR e.via = 'manual' THEN
        RETURN e.item_id;
    END IF;
    v_item := paidonce.twin_known(e.scope, e.payment_id, v_fact, e.item_id, v_is_row);
    -- A chargeback that both sides name alike is its own twin, and so no other's but that of a row without an id.
    INSERT INTO paidonce.fact_twins
    SELECT payment_id, scope, fact, item_id, e.item_id AS twin_id
    FROM paidonce.twin_candidates(e.scope, e.payment_id, v_fact, e.item_id, v_is_row, e.amount, e.currency,
                                  e.occurred_at, paidonce.twin_is_api_row(e.event_id))
    WHERE item_id = v_item AND item_id = e.item_id OR v_item IS NULL
    ORDER BY amount <> e.amount, abs(extract(epoch FROM occurred_at - e.occurred_at)), item_id LIMIT 1
    ON CONFLICT (payment_id, scope, fact, item_id) DO UPDATE SET twin_id = excluded.twin_id
    RETURNING item_id INTO v_paired;
    RETURN coalesce(v_item, v_paired, e.item_id);
END $$;

-- The id of the stored fact that a report is of, by its own id or as a twin; NULL if there is none. A failure goes by
-- the id of its refund. If a file lists both ids of a pair, they were two chargebacks after all.
CREATE OR REPLACE FUNCTION paidonce.twin_known(p_scope text, p_payment_id text, p_fact text, p_id text,
                                               p_is_row boolean) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT item_id FROM paidonce.payment_facts f
        LEFT JOIN paidonce.fact_twins t USING (payment_id, scope, fact, item_id)
        WHERE payment_id = p_payment_id AND scope = p_scope AND fact = replace(p_fact, '_failed', '')
          AND (item_id = p_id OR t.twin_id = p_id AND NOT (
                   p_is_row AND paidonce.twin_is_row(f.event_id) AND item_id NOT LIKE 'file/%' AND
                   p_id NOT LIKE 'file/%'))
        ORDER BY item_id <> p_id LIMIT 1);
END $$;

-- The stored facts without a twin that a report may be of. A webhook is never much earlier than its row in an export.
-- What follows a colon in an id tells the stages of a dispute apart. Nobody looks at an API's row before it is
-- booked, so its chargeback is paired even with one of another amount, which is then shown as a conflict.
CREATE OR REPLACE FUNCTION paidonce.twin_candidates(p_scope text, p_payment_id text, p_fact text, p_id text,
                                                    p_is_row boolean, p_amount numeric, p_currency text,
                                                    p_at timestamptz, p_is_api_row boolean DEFAULT false)
RETURNS SETOF paidonce.payment_facts LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.payment_facts f
    WHERE payment_id = p_payment_id AND scope = p_scope AND fact = p_fact AND fact <> 'refund_failed'
      AND (amount = p_amount AND currency = p_currency OR
           fact = 'chargeback' AND (p_is_api_row OR paidonce.twin_is_api_row(event_id)))
      AND (p_is_row AND event_id NOT LIKE 'manual:%' AND occurred_at < p_at - interval '7 days') IS NOT TRUE
      AND ((item_id LIKE 'file/%') <> (p_id LIKE 'file/%') OR (p_is_row AND event_id LIKE 'manual:%') OR
           (fact <> 'refund' AND paidonce.twin_is_row(event_id) <> p_is_row AND
            split_part(item_id, ':', 2) = split_part(p_id, ':', 2)))
      AND NOT EXISTS (SELECT FROM paidonce.fact_twins t
                      WHERE (t.payment_id, t.scope, t.fact, t.item_id) = (f.payment_id, f.scope, f.fact, f.item_id)
                        AND (t.twin_id <> t.item_id OR p_id NOT LIKE 'file/%'))
$$;
