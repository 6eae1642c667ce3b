-- What an event adds to its payment.

-- Applies an event to its locked payment, which is all NULL if new. Returns the decision.
CREATE OR REPLACE FUNCTION paidonce.payment_apply(event paidonce.event, stored paidonce.payments) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    payment paidonce.payments := paidonce.payment_merge(stored, event);
    v_facts paidonce.payment_facts[];
    v_news paidonce.payment_facts[] := '{}';
    fact paidonce.payment_facts;
    known paidonce.payment_facts;
    refreshed record;
BEGIN
    IF stored.has_facts AND event.facts = '{refund}' AND event.item_id LIKE 'file/%' THEN
        PERFORM paidonce.refund_pair_release(stored, event);
    END IF;
    v_facts := paidonce.payment_read_facts(stored);
    FOREACH fact IN ARRAY paidonce.event_facts(event, v_facts) LOOP
        IF stored.has_facts THEN
            fact := paidonce.fact_pair(fact, v_facts, event);
        END IF;
        known := paidonce.facts_find(v_facts, fact.kind, fact.item_id);
        IF (known.kind IS NOT NULL OR fact.kind = ANY ('{paid,paid_total,captured,refund_failed}')) AND
           paidonce.fact_is_contradicted(fact, known, v_facts, stored, event) THEN
            event.covers_most := NULL;
        END IF;
        IF known.kind IS NULL AND paidonce.fact_is_news(fact, stored) THEN
            v_news := v_news || fact;
        END IF;
        v_facts := v_facts || fact;
    END LOOP;
    -- Stripe's charge states only what was paid. The subtotal before a coupon may come later, with the session.
    IF event.covers_most IS NOT NULL AND event.facts && '{paid,confirmed}' THEN
        payment.covers_least := least(payment.covers_least, event.covers_least);
        payment.covers_most := greatest(payment.covers_most, event.covers_most);
    END IF;
    IF event.tax IS NOT NULL AND payment.tax IS NULL THEN
        payment.tax := event.tax;
        payment.is_tax_withheld := event.is_tax_withheld;
    END IF;

    refreshed := paidonce.payment_refresh(payment, stored, v_facts, event, v_news);
    RETURN paidonce.payment_decision(refreshed.payment, stored, refreshed.outcome, v_news);
END $$;

-- The payment with what the event says of its state, and of whose it is. Its money is left to the facts.
CREATE OR REPLACE FUNCTION paidonce.payment_merge(payment paidonce.payments, event paidonce.event)
RETURNS paidonce.payments LANGUAGE plpgsql AS $$
BEGIN
    IF event.series IS NOT NULL AND 'paid' = ANY (event.facts) THEN
        event.facts := event.facts || CASE WHEN paidonce.series_renews(event, payment) THEN '{renewal}'::text[] END;
    END IF;
    IF payment.payment_id IS NULL THEN
        payment := jsonb_populate_record(payment, '{"state": "pending", "is_foreign": false, "has_facts": false,
                                                    "is_observed": false, "is_silent": false, "is_set_aside": false}');
        payment.payment_id := event.payment_id;
        payment.scope := event.scope;
        payment.source := event.source;
    ELSIF event.account IS NOT NULL OR event.reference <> coalesce(payment.reference, payment.order_id) THEN
        PERFORM paidonce.attention_raise(event, 'conflict', conflict)
        FROM paidonce.payee_conflict(payment, event) conflict WHERE conflict IS NOT NULL;
    END IF;

    IF payment.order_id IS NULL THEN
        payment.account := coalesce(payment.account, event.account);
        payment.reference := coalesce(payment.reference, event.reference);
        payment.is_foreign := (payment.is_foreign OR event.is_foreign IS TRUE) AND payment.reference IS NULL AND
                              payment.account IS NULL;
    END IF;
    IF payment.state <> 'paid' AND event.facts && '{paid,confirmed}' THEN
        payment.state := 'paid';
        payment.is_found := event.is_found;
        payment.is_observed := event.is_history IS TRUE OR paidonce.watch_only();
    ELSIF payment.state = 'pending' AND 'failed' = ANY (event.facts) THEN
        payment.state := 'failed';
    END IF;

    IF payment.recurrence IS NOT NULL OR event.facts && '{renewal,invoice_unknown}' THEN
        payment.recurrence := CASE WHEN payment.recurrence IN ('first', 'renewal') THEN payment.recurrence
                                   WHEN 'renewal' = ANY (event.facts) THEN 'renewal' ELSE 'possible' END;
        IF payment.recurrence = 'renewal' AND payment.order_id IS NULL THEN -- it names the first payment's order
            payment.reference := NULL;
            payment.waiting_since := NULL;
        END IF;
    END IF;
    RETURN payment;
END $$;

-- How the event contradicts whose the payment is, as the rest of a sentence about the event; NULL if it does not.
CREATE OR REPLACE FUNCTION paidonce.payee_conflict(payment paidonce.payments, event paidonce.event) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE
        WHEN event.account <> payment.account OR (event.account IS NOT NULL AND payment.order_id IS NOT NULL)
        THEN format('names account %s, but the payment already went elsewhere', event.account)
        WHEN coalesce(payment.account, event.account) IS NOT NULL OR (paidonce.order_find(event.reference)).id =
             coalesce(payment.order_id, (paidonce.order_find(payment.reference)).id) THEN NULL -- spelt otherwise
        ELSE format('names order %s, but the payment is for %s', event.reference,
                    coalesce(payment.order_id, payment.reference)) END
$$;

-- Asks a person if a fact contradicts the payment's earlier ones. `known` is the earlier report of the same thing.
CREATE OR REPLACE FUNCTION paidonce.fact_is_contradicted(
    fact paidonce.payment_facts, known paidonce.payment_facts, p_facts paidonce.payment_facts[],
    payment paidonce.payments, event paidonce.event) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_conflict text;
BEGIN
    IF fact.kind = ANY ('{paid,paid_total,captured}') AND
       (payment.reversed OR fact.amount <> payment.amount OR fact.currency <> payment.currency) THEN
        v_conflict := paidonce.paid_conflict(fact, known, p_facts, payment);
    END IF;
    IF v_conflict IS NULL AND fact.kind <> ALL ('{paid,failed,dispute,dispute_closed,hold_released}') AND
       (fact.amount <> known.amount OR fact.currency <> known.currency) THEN
        v_conflict := format('reports %s %s as %s %s, but it stands at %s %s', fact.kind, fact.item_id, fact.amount,
                             fact.currency, known.amount, known.currency);
    ELSIF fact.kind = 'refund_failed' AND payment.reversed AND payment.refunded = 0 AND known.kind IS NULL THEN
        v_conflict := 'reports a failed refund of a payment that was taken back; '
                      'if the money is here again, record that';
    END IF;
    IF v_conflict IS NOT NULL THEN
        PERFORM paidonce.attention_raise(event, 'conflict', v_conflict);
    END IF;
    RETURN v_conflict IS NOT NULL;
END $$;

-- Another amount is no contradiction if it is the authorisation of a payment with captures, or a running total.
CREATE OR REPLACE FUNCTION paidonce.paid_conflict(fact paidonce.payment_facts, known paidonce.payment_facts,
                                                  p_facts paidonce.payment_facts[], payment paidonce.payments)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN fact.currency <> payment.currency OR (
            fact.kind = 'paid' AND fact.amount NOT IN (payment.amount, coalesce(known.amount, payment.amount)) AND
            NOT (bool_or(kind = 'captured') AND known.amount IS NULL AND fact.origin NOT IN ('file', 'person')) AND
            NOT (bool_or(kind = 'paid_total') AND paidonce.fact_may_be_a_total(fact)))
        THEN format('reports %s %s, but %s %s was booked', fact.amount, fact.currency, payment.amount, payment.currency)
        WHEN payment.reversed AND fact.occurred_at > max(occurred_at) FILTER (WHERE kind = 'payment_reversed')
        THEN 'reports it as paid after it was taken back; if it was collected again, record that' END
    FROM unnest(p_facts)
$$;

-- Whether the first report of something is news by itself. The others are news only if they change the payment's row.
CREATE OR REPLACE FUNCTION paidonce.fact_is_news(fact paidonce.payment_facts, payment paidonce.payments) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN fact.kind = ANY ('{refund,refund_total}')
                THEN fact.currency <> payment.currency OR coalesce(fact.currency, payment.currency) IS NULL
                ELSE fact.kind <> ALL ('{paid,paid_total,failed,payment_reversed}') END
$$;

-- What an event is answered with. How settling went is told to the event that brought the payment to its order.
CREATE OR REPLACE FUNCTION paidonce.payment_decision(payment paidonce.payments, stored paidonce.payments,
                                                     p_outcome text, p_news paidonce.payment_facts[])
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF p_outcome = ANY ('{applied,order_refused}') THEN
        RETURN p_outcome;
    ELSIF stored.order_id IS NOT NULL AND payment.refunded <> stored.refunded THEN
        RETURN 'applied';
    ELSIF (payment.state, payment.reference, payment.order_id) IS DISTINCT FROM
          (stored.state, stored.reference, stored.order_id) AND payment.state = 'paid' AND payment.account IS NULL THEN
        IF p_outcome IS NOT NULL THEN
            RETURN p_outcome;
        ELSIF payment.recurrence IS NULL OR (payment.recurrence = 'possible' AND payment.reference IS NOT NULL) THEN
            RETURN 'unknown_order';
        END IF;
    END IF;
    RETURN CASE WHEN paidonce.payment_has_news(payment, stored, p_news) THEN 'applied' ELSE 'no_change' END;
END $$;
