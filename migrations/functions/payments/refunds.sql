-- What a payment's refunds come to, and when each sum moved. All of this is pure, and takes merged facts.
--
-- Providers report refunds one by one, as running totals, or both. Each way is a lower bound, so the higher counts:
--
--   refunded = max(sum of the refunds, highest running total) - the refunds that failed - the release of a hold

CREATE OR REPLACE FUNCTION paidonce.totals_with_refunds(totals paidonce.totals, p_merged paidonce.payment_facts[])
RETURNS paidonce.totals LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    v_facts paidonce.payment_facts[] := '{}';
    v_currency text;
    v_currencies text[] := '{}';
    v_refunds paidonce.movement[];
BEGIN
    FOREACH fact IN ARRAY p_merged LOOP
        CONTINUE WHEN fact.kind NOT LIKE 'refund%';
        fact.currency := coalesce(fact.currency, totals.currency); -- until that is known, the refund waits
        v_facts := v_facts || fact;
        v_currencies := array_remove(v_currencies, fact.currency) || fact.currency;
    END LOOP;
    FOREACH v_currency IN ARRAY v_currencies LOOP
        v_refunds := paidonce.refunds_issued(v_facts, v_currency);
        IF 'refund_failed' = ANY (totals.kinds) THEN
            v_refunds := v_refunds || paidonce.refunds_failed(v_facts, v_currency, v_refunds);
        END IF;
        IF 'held' = ANY (totals.kinds) AND v_currency = coalesce(totals.currency, v_currency) THEN
            v_refunds := paidonce.refunds_less_release(v_refunds, (
                SELECT max(amount) FROM unnest(p_merged) WHERE kind = 'held') - coalesce(totals.amount, 0));
        END IF;
        totals.movements := totals.movements || v_refunds;
    END LOOP;
    totals.refunded := -paidonce.movements_sum(totals.movements, 'refund', totals.currency);
    RETURN totals;
END $$;

-- The money that went out, in the order of time; what states no time comes last. Each report moves only what is not yet
-- explained. A refund is new money unless there is no room for that: then an earlier total has had it, and its own
-- event was stamped later. Since that is often so by some seconds, refunds get a start of five minutes.
CREATE OR REPLACE FUNCTION paidonce.refunds_issued(p_facts paidonce.payment_facts[], p_currency text)
RETURNS paidonce.movement[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    v_movements paidonce.movement[] := '{}';
    v_itemised numeric := 0;
    v_explained numeric := 0;
    v_room numeric := 0;
    v_stated numeric;
BEGIN
    IF cardinality(p_facts) > 1 THEN
        v_room := paidonce.refunds_room(p_facts, p_currency);
        p_facts := ARRAY(SELECT stated FROM unnest(p_facts) stated
                         ORDER BY occurred_at - CASE kind WHEN 'refund' THEN interval '5 minutes' ELSE '0' END,
                                  received_at, amount);
    END IF;
    FOREACH fact IN ARRAY p_facts LOOP
        CONTINUE WHEN fact.kind = 'refund_failed' OR (fact.currency = p_currency) IS NOT TRUE;
        v_stated := fact.amount;
        IF fact.kind = 'refund' THEN
            v_stated := fact.amount + CASE WHEN fact.occurred_at IS NOT NULL AND v_explained - v_itemised <= v_room
                                           THEN v_explained ELSE v_itemised END;
            v_itemised := v_itemised + fact.amount;
        END IF;
        IF v_stated > v_explained THEN
            v_movements := v_movements || paidonce.movement_of(fact, v_explained - v_stated);
            v_explained := v_stated;
        END IF;
    END LOOP;
    RETURN v_movements;
END $$;

-- How much can have gone out besides the refunds that state their time. A failure stands for its refund.
CREATE OR REPLACE FUNCTION paidonce.refunds_room(p_facts paidonce.payment_facts[], p_currency text) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (SELECT greatest(max(amount) FILTER (WHERE kind = 'refund_total'),
                            sum(amount) FILTER (WHERE kind = 'refund' OR (
                                kind = 'refund_failed' AND (paidonce.facts_find(p_facts, 'refund', item_id)) IS NULL)))
                   - coalesce(sum(amount) FILTER (WHERE kind = 'refund' AND occurred_at IS NOT NULL), 0)
            FROM unnest(p_facts) WHERE currency = p_currency);
END $$;

-- The money that came back. A refund that is known only by its failure can have gone out only within a running total.
CREATE OR REPLACE FUNCTION paidonce.refunds_failed(p_facts paidonce.payment_facts[], p_currency text,
                                                   p_issued paidonce.movement[])
RETURNS paidonce.movement[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    failure paidonce.payment_facts;
    refund paidonce.payment_facts;
    v_movements paidonce.movement[] := '{}';
    v_unnamed numeric := -paidonce.movements_sum(p_issued, 'refund', p_currency) - (
        SELECT coalesce(sum(amount), 0) FROM unnest(p_facts) WHERE kind = 'refund' AND currency = p_currency);
BEGIN
    FOR failure IN SELECT * FROM unnest(p_facts) WHERE kind = 'refund_failed' ORDER BY occurred_at, item_id LOOP
        refund := paidonce.facts_find(p_facts, 'refund', failure.item_id);
        IF refund.kind IS NULL AND failure.currency = p_currency THEN
            refund.amount := least(coalesce(failure.amount, 0), v_unnamed);
            v_unnamed := v_unnamed - refund.amount;
        END IF;
        failure.currency := coalesce(refund.currency, failure.currency);
        IF failure.currency = p_currency AND refund.amount > 0 THEN
            v_movements := v_movements || paidonce.movement_of(failure, refund.amount);
        END IF;
    END LOOP;
    RETURN v_movements;
END $$;

-- Some providers report the uncaptured rest of a hold as a refund. That is the one of its amount, or else the earliest.
CREATE OR REPLACE FUNCTION paidonce.refunds_less_release(p_refunds paidonce.movement[], p_release numeric)
RETURNS paidonce.movement[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    movement paidonce.movement;
    v_movements paidonce.movement[] := '{}';
    v_left numeric := paidonce.amount_within(paidonce.movements_sum(p_refunds, 'refund', NULL), least(-p_release, 0));
    v_part numeric;
BEGIN
    FOR movement IN SELECT * FROM unnest(p_refunds) ORDER BY amount <> -p_release, occurred_at LOOP
        v_part := paidonce.amount_within(v_left, movement.amount);
        v_left := v_left - v_part;
        movement.amount := movement.amount - v_part;
        IF movement.amount <> 0 THEN
            v_movements := v_movements || movement;
        END IF;
    END LOOP;
    RETURN v_movements;
END $$;

-- Whether the latest running total came after a failure, and differs from the refunds that stand. Such a total has the
-- failure taken out already, and the formula would take it out again. This takes the facts as they were stated.
CREATE OR REPLACE FUNCTION paidonce.refunds_disagree(p_facts paidonce.payment_facts[], p_currency text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (
        SELECT bool_or(failed_at < latest.occurred_at) AND max(latest.amount) <>
               coalesce(sum(refund.amount) FILTER (WHERE NOT has_failed OR failed_at >= latest.occurred_at), 0)
        FROM (SELECT coalesce(max(amount) FILTER (WHERE kind = 'refund'), max(amount)) AS amount,
                     bool_or(kind = 'refund_failed') AS has_failed,
                     min(occurred_at) FILTER (WHERE kind = 'refund_failed') AS failed_at
              FROM unnest(p_facts) WHERE kind IN ('refund', 'refund_failed') GROUP BY item_id) refund,
             (SELECT amount, occurred_at FROM unnest(p_facts)
              WHERE kind = 'refund_total' AND currency = coalesce(p_currency, currency)
              ORDER BY occurred_at DESC NULLS LAST, amount DESC LIMIT 1) latest);
END $$;
