-- What a payment comes to, worked out afresh from all its facts. Nothing here reads a table, and the order of the facts
-- matters only where they contradict each other: then the first counts.

CREATE OR REPLACE FUNCTION paidonce.payment_totals(p_facts paidonce.payment_facts[]) RETURNS paidonce.totals
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    totals paidonce.totals := paidonce.totals_first_paid(p_facts);
    v_merged paidonce.payment_facts[] := paidonce.facts_merged(p_facts);
BEGIN
    IF totals.amount_basis IS NOT NULL THEN
        totals := CASE WHEN 'paid_total' = ANY (totals.kinds) THEN paidonce.totals_paid_in_steps(totals, p_facts)
                       ELSE paidonce.totals_paid_at_once(totals, v_merged) END;
        IF totals.kinds && '{captured,capture_failed,hold_released}' THEN
            totals := paidonce.totals_with_captures(totals, v_merged);
        END IF;
    END IF;
    IF totals.kinds && '{refund,refund_total}' THEN
        totals := paidonce.totals_with_refunds(totals, v_merged);
    END IF;
    IF totals.amount_basis IS NOT NULL AND (totals.reversed OR 'payment_reversed' = ANY (totals.kinds)) THEN
        totals := paidonce.totals_with_reversal(totals, v_merged);
    END IF;
    IF totals.kinds && '{chargeback,chargeback_reversed}' THEN
        totals := paidonce.totals_with_chargebacks(totals, v_merged);
    END IF;
    RETURN totals;
END $$;

-- Totals without movements, from the first fact that gives the payment an amount.
CREATE OR REPLACE FUNCTION paidonce.totals_first_paid(p_facts paidonce.payment_facts[]) RETURNS paidonce.totals
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    totals paidonce.totals := ROW('{}', '{}', 0, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    fact paidonce.payment_facts;
BEGIN
    FOREACH fact IN ARRAY p_facts LOOP
        totals.kinds := totals.kinds || fact.kind;
        CONTINUE WHEN fact.kind <> ALL ('{paid,paid_total,captured}');
        IF totals.amount IS NULL AND (fact.amount IS NOT NULL OR fact.origin = 'order') THEN
            totals.paid_event := fact.event_id;
            totals.amount := fact.amount;
            totals.currency := coalesce(fact.currency, totals.currency);
            totals.amount_basis := CASE WHEN fact.origin <> 'order' THEN 'reported'
                                        WHEN fact.amount IS NOT NULL THEN 'order' ELSE 'unknown' END;
        ELSE
            totals.paid_event := coalesce(totals.paid_event, fact.event_id);
            totals.currency := coalesce(totals.currency, fact.currency);
        END IF;
        totals.paid_at := least(totals.paid_at, CASE fact.origin WHEN 'person' THEN paidonce.fact_time(fact)
                                                                 ELSE fact.occurred_at END);
    END LOOP;
    RETURN totals;
END $$;

CREATE OR REPLACE FUNCTION paidonce.totals_paid_at_once(totals paidonce.totals, p_merged paidonce.payment_facts[])
RETURNS paidonce.totals LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts := paidonce.facts_find(p_merged, 'paid', '');
BEGIN
    IF fact.kind IS NOT NULL THEN -- else only its captures are known
        totals.movements := ARRAY[paidonce.movement_of(fact, fact.amount, totals.amount_basis)];
    END IF;
    RETURN totals;
END $$;

-- Each fact states all that is paid so far, and moves what it adds to the one before. The latest counts or, where the
-- times do not tell, the highest. Each sum was paid at some time, so the order may ask for any of them.
CREATE OR REPLACE FUNCTION paidonce.totals_paid_in_steps(totals paidonce.totals, p_facts paidonce.payment_facts[])
RETURNS paidonce.totals LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
BEGIN
    totals.amount := NULL;
    FOR fact IN
        SELECT * FROM unnest(p_facts) stated
        WHERE currency = totals.currency AND amount IS NOT NULL AND (kind = 'paid_total' OR (
            kind = 'paid' AND (event_id = totals.paid_event OR paidonce.fact_may_be_a_total(stated))))
        ORDER BY occurred_at, amount, received_at
    LOOP
        totals.covers_least := least(totals.covers_least, fact.amount);
        totals.covers_most := greatest(totals.covers_most, fact.amount);
        CONTINUE WHEN fact.amount = totals.amount OR (fact.occurred_at IS NULL AND fact.amount < totals.amount);
        totals.movements := totals.movements ||
                            paidonce.movement_of(fact, fact.amount - coalesce(totals.amount, 0), totals.amount_basis);
        totals.amount := fact.amount;
    END LOOP;
    RETURN totals;
END $$;

-- Whether a plain "paid" counts as a running total, of a payment that has those.
CREATE OR REPLACE FUNCTION paidonce.fact_may_be_a_total(fact paidonce.payment_facts) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT fact.origin NOT IN ('file', 'person') AND fact.occurred_at IS NOT NULL
$$;

-- What was reported as paid is only an authorisation. Once a capture is known, the money is the captures, less their
-- failures. Until then it is the authorisation, less any failure, unless the hold was released. If nothing is left, the
-- payment is reversed. What was authorised goes on counting toward the order, as money does after a partial refund.
CREATE OR REPLACE FUNCTION paidonce.totals_with_captures(totals paidonce.totals, p_merged paidonce.payment_facts[])
RETURNS paidonce.totals LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    v_authorised numeric := CASE WHEN totals.movements <> '{}'
                                 THEN paidonce.movements_sum(totals.movements, 'paid', NULL) END;
    v_captured numeric := (SELECT sum(amount) FROM unnest(p_merged)
                           WHERE kind = 'captured' AND currency = totals.currency);
    v_collected numeric := CASE WHEN v_captured IS NULL THEN v_authorised ELSE 0 END;
    v_change numeric;
BEGIN
    totals.movements := CASE WHEN v_captured IS NULL THEN totals.movements ELSE '{}' END;
    FOR fact IN
        SELECT * FROM unnest(p_merged) stated
        WHERE kind = 'hold_released' OR (kind IN ('captured', 'capture_failed') AND currency = totals.currency)
        ORDER BY paidonce.fact_time(stated)
    LOOP
        fact.currency := totals.currency;
        v_change := CASE
            WHEN fact.kind = 'captured' THEN fact.amount
            WHEN v_captured IS NULL AND fact.kind = 'hold_released' THEN -v_collected
            WHEN v_captured IS NULL THEN -least(fact.amount, v_collected)
            WHEN fact.kind = 'capture_failed'
            THEN -least(fact.amount, coalesce((paidonce.facts_find(p_merged, 'captured', fact.item_id)).amount, 0)) END;
        IF v_change <> 0 THEN
            totals.movements := totals.movements || paidonce.movement_of(fact, v_change);
            v_collected := v_collected + v_change;
        END IF;
    END LOOP;
    totals.covers_most := greatest(totals.covers_most, v_authorised);
    totals.reversed := coalesce(v_collected = 0, 'hold_released' = ANY (totals.kinds));
    -- Failed attempts may be at the same money, so only an authorisation can vouch for their sum.
    totals.amount := CASE WHEN NOT totals.reversed THEN v_collected
                          WHEN v_authorised IS NOT NULL THEN least(v_captured, v_authorised) ELSE totals.amount END;
    RETURN totals;
END $$;

-- A failure from before the payment was made is an earlier attempt, and reverses nothing.
CREATE OR REPLACE FUNCTION paidonce.fact_reverses(fact paidonce.payment_facts, totals paidonce.totals) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT fact.kind = 'payment_reversed' AND coalesce(fact.occurred_at >= totals.paid_at, true)
$$;

-- A reversal and refunds are the same money, so a reversal takes back only what has not been refunded.
CREATE OR REPLACE FUNCTION paidonce.totals_with_reversal(totals paidonce.totals, p_merged paidonce.payment_facts[])
RETURNS paidonce.totals LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    v_change numeric := least(totals.refunded, totals.amount) - paidonce.movements_sum(totals.movements, 'paid', NULL);
BEGIN
    SELECT * INTO fact FROM unnest(p_merged) stated
    WHERE CASE WHEN totals.reversed THEN kind IN ('capture_failed', 'hold_released')
               ELSE paidonce.fact_reverses(stated, totals) END
    ORDER BY paidonce.fact_time(stated) LIMIT 1;
    IF FOUND THEN
        fact.currency := totals.currency;
        totals.reversed := true;
        totals.movements := totals.movements || ARRAY(
            SELECT paidonce.movement_of(fact, v_change, totals.amount_basis) WHERE v_change IS DISTINCT FROM 0);
    END IF;
    RETURN totals;
END $$;

-- A chargeback that states no amount has the payment's, once that is known.
CREATE OR REPLACE FUNCTION paidonce.totals_with_chargebacks(totals paidonce.totals, p_merged paidonce.payment_facts[])
RETURNS paidonce.totals LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
    v_basis text;
BEGIN
    FOREACH fact IN ARRAY p_merged LOOP
        v_basis := CASE WHEN fact.amount IS NULL THEN totals.amount_basis ELSE 'reported' END;
        CONTINUE WHEN fact.kind NOT LIKE 'chargeback%' OR v_basis IS NULL;
        IF fact.amount IS NULL THEN
            fact.amount := totals.amount;
            fact.currency := totals.currency;
        END IF;
        totals.movements := totals.movements || paidonce.movement_of(
            fact, CASE fact.kind WHEN 'chargeback' THEN -fact.amount ELSE fact.amount END, v_basis);
    END LOOP;
    RETURN totals;
END $$;
