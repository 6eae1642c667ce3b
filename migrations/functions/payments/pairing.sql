-- One refund or chargeback under two ids. Some exports give a refund no id; some lists and exports name a chargeback
-- otherwise than its webhook does; and a person makes an id up. Such a report is paired with one earlier report of the
-- same amount and about the same time, and from then on goes by that one's item_id. Its own id stays in reported_id.

-- The fact as it is to be stored beside the payment's others. A person is asked if that is in doubt.
CREATE OR REPLACE FUNCTION paidonce.fact_pair(fact paidonce.payment_facts, p_facts paidonce.payment_facts[],
                                              event paidonce.event)
RETURNS paidonce.payment_facts LANGUAGE plpgsql AS $$
DECLARE
    known paidonce.payment_facts;
    other record;
BEGIN
    IF fact.kind = 'dispute' AND 'chargeback' = ANY (event.facts) THEN -- it goes by the id of its chargeback
        event.is_history := true; -- any doubt is shown when the chargeback itself is paired
        fact.item_id := (paidonce.fact_pair(paidonce.event_fact(event, 'chargeback'), p_facts, event)).item_id;
    END IF;
    IF fact.kind <> ALL ('{refund,refund_failed,chargeback,chargeback_reversed}') OR fact.origin = 'person' THEN
        RETURN fact;
    END IF;
    IF fact.kind LIKE 'chargeback%' THEN
        IF fact.reported_id = 'undisputed' OR paidonce.chargeback_round(fact, p_facts) <> fact.item_id THEN
            fact.item_id := CASE fact.reported_id WHEN 'undisputed' THEN fact.item_id
                                                  ELSE paidonce.chargeback_round(fact, p_facts) END;
            RETURN fact;
        END IF;
    END IF;
    known := paidonce.fact_known_by_id(fact, p_facts);
    IF known.kind IS NOT NULL THEN
        fact.item_id := known.item_id;
        fact.kind := CASE WHEN event.facts IN ('{refund}', '{chargeback}') THEN known.kind ELSE fact.kind END;
        RETURN fact;
    END IF;
    FOR other IN SELECT * FROM paidonce.fact_lookalike(fact, p_facts) LOOP
        IF other.is_in_doubt THEN
            PERFORM paidonce.attention_raise(event, 'same_money_unclear', format(
                CASE WHEN other.is_same THEN 'its %s of %s %s is taken for the one of %s; if they are two, record it'
                     ELSE 'its %s of %s %s was booked beside the one of %s; if they are the same, reverse it' END,
                replace(fact.kind, '_', ' '), fact.amount, fact.currency, paidonce.utc(other.moved_at)));
        END IF;
        fact.item_id := CASE WHEN other.is_same THEN other.item_id ELSE fact.item_id END;
    END LOOP;
    RETURN fact;
END $$;

-- An earlier report under the fact's id; NULL if there is none. A failure goes by the id of its refund. A list or an
-- export may call a chargeback what the webhook of the same id calls a refund, or the reverse. If rows have both ids of
-- a pair, those were two chargebacks after all.
CREATE OR REPLACE FUNCTION paidonce.fact_known_by_id(fact paidonce.payment_facts, p_facts paidonce.payment_facts[])
RETURNS paidonce.payment_facts LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (
        SELECT known FROM unnest(p_facts) known
        WHERE reported_id = fact.reported_id
          AND (kind = replace(fact.kind, '_failed', '') OR (
              ARRAY[kind, fact.kind] <@ '{refund,chargeback}' AND item_id = reported_id AND
              (origin IN ('webhook', 'person')) <> (fact.origin IN ('webhook', 'person'))))
          AND NOT (item_id <> reported_id AND paidonce.fact_is_row(fact) AND fact.is_own_id AND EXISTS (
              SELECT FROM unnest(p_facts) first
              WHERE (kind, reported_id) = (known.kind, known.item_id) AND is_own_id AND paidonce.fact_is_row(first)))
        ORDER BY kind <> fact.kind, item_id <> reported_id LIMIT 1);
END $$;

-- Whether two reports may be of one movement although their ids differ.
CREATE OR REPLACE FUNCTION paidonce.ids_may_be_of_one(fact paidonce.payment_facts, earlier paidonce.payment_facts)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN earlier.is_own_id <> fact.is_own_id THEN true -- one of them had no id
        WHEN earlier.origin = 'person' AND paidonce.fact_is_row(fact) THEN true -- the person made it up
        -- Rows name disputes in their own way. What follows a colon tells a dispute's stages apart.
        ELSE fact.kind <> 'refund' AND paidonce.fact_is_row(earlier) <> paidonce.fact_is_row(fact) AND
             split_part(earlier.item_id, ':', 2) = split_part(fact.item_id, ':', 2) END
$$;

-- The nearest earlier report under another id that may be of the same money, but for those in p_taken; no row if there
-- is none. Two that state times are the same within a week, and in doubt within a month. If one states no time they are
-- the same, but in doubt if a webhook arrived more than a week from the other's time.
--
-- Nobody looks at an API's row before it is booked, so its chargeback is paired even with one of another amount, which
-- is then shown as a conflict.
CREATE OR REPLACE FUNCTION paidonce.fact_lookalike(fact paidonce.payment_facts, p_facts paidonce.payment_facts[],
                                                   p_taken text[] DEFAULT '{}')
RETURNS TABLE (item_id text, moved_at timestamptz, is_same boolean, is_in_doubt boolean) LANGUAGE sql IMMUTABLE AS $$
    SELECT item_id, paidonce.fact_time(other), NOT is_dated OR days <= 7,
           days > 7 AND (is_dated OR (other.occurred_at IS NULL AND other.origin = 'webhook') OR
                                     (fact.occurred_at IS NULL AND fact.origin = 'webhook'))
    FROM unnest(p_facts) other, LATERAL (
        SELECT other.occurred_at IS NOT NULL AND fact.occurred_at IS NOT NULL,
               paidonce.days_between(paidonce.fact_time(other), paidonce.fact_time(fact))) _ (is_dated, days)
    WHERE kind = fact.kind AND kind <> 'refund_failed' AND item_id <> ALL (p_taken) AND (NOT is_dated OR days <= 31)
      AND ((amount = fact.amount AND currency = fact.currency) OR
           (kind = 'chargeback' AND 'api_list' IN (origin, fact.origin)))
      AND (SELECT bool_and(reported_id = item_id AND paidonce.ids_may_be_of_one(fact, report)) -- and it has no pair yet
           FROM unnest(p_facts) report WHERE (kind, item_id) = (other.kind, other.item_id))
    ORDER BY is_dated AND days > 7, amount <> fact.amount, days, item_id LIMIT 1
$$;

-- A refund's webhook may have been paired with the row of an equal refund some days away, for want of a nearer one. If
-- the event is that nearer row, of another month, the pair comes apart, so that each refund keeps its own date.
CREATE OR REPLACE FUNCTION paidonce.refund_pair_release(payment paidonce.payments, event paidonce.event) RETURNS void
LANGUAGE sql AS $$
    UPDATE paidonce.payment_facts SET item_id = reported_id
    WHERE payment_id = payment.payment_id AND scope = payment.scope AND kind LIKE 'refund%' AND item_id = (
        SELECT pair.item_id
        FROM paidonce.payment_read_facts(payment) facts, paidonce.event_fact(event, 'refund') fact,
             LATERAL (SELECT item_id, min(occurred_at) FILTER (WHERE is_own_id) AS named_at,
                             min(occurred_at) FILTER (WHERE NOT is_own_id) AS listed_at
                      FROM unnest(facts) WHERE (kind, amount, currency) = ('refund', fact.amount, fact.currency)
                      GROUP BY item_id) pair
        WHERE paidonce.days_between(named_at, fact.occurred_at) < least(paidonce.days_between(named_at, listed_at), 7)
          AND paidonce.ledger_period(listed_at) <> paidonce.ledger_period(fact.occurred_at)
          AND paidonce.fact_known_by_id(fact, facts) IS NULL
          AND NOT EXISTS (SELECT FROM paidonce.fact_lookalike(fact, facts) WHERE is_same)
        ORDER BY paidonce.days_between(named_at, fact.occurred_at) LIMIT 1)
$$;

-- For the recheck: the facts, with each refund paired anew that is more than a month from the one it was taken for.
CREATE OR REPLACE FUNCTION paidonce.refunds_pair_anew(p_facts paidonce.payment_facts[])
RETURNS paidonce.payment_facts[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    v_change jsonb;
BEGIN
    FOR fact IN
        SELECT * FROM unnest(p_facts) second WHERE kind = 'refund' AND reported_id <> item_id AND 31 < (
            SELECT min(paidonce.days_between(first.occurred_at, second.occurred_at)) FROM unnest(p_facts) first
            WHERE (first.kind, first.reported_id) = ('refund', second.item_id))
    LOOP
        v_change := jsonb_build_object('item_id', coalesce(
            (SELECT item_id FROM paidonce.fact_lookalike(fact, p_facts) WHERE is_same), fact.reported_id));
        p_facts := ARRAY(SELECT CASE WHEN (reported_id, item_id) = (fact.reported_id, fact.item_id)
                                     THEN jsonb_populate_record(other, v_change) ELSE other END
                         FROM unnest(p_facts) other);
    END LOOP;
    RETURN p_facts;
END $$;

CREATE OR REPLACE FUNCTION paidonce.days_between(p_one timestamptz, p_other timestamptz) RETURNS double precision
LANGUAGE sql IMMUTABLE AS $$
    SELECT abs(date_part('epoch', p_one - p_other)) / 86400
$$;

-- Whether it is from a row of an export or of an API's list.
CREATE OR REPLACE FUNCTION paidonce.fact_is_row(fact paidonce.payment_facts) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT fact.origin IN ('file', 'api_list')
$$;
