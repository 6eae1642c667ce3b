-- Stores a fact about a locked payment. Returns false if it was known.
CREATE OR REPLACE FUNCTION paidonce.fact_store(e paidonce.event, p_fact text, p_item_id text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    f paidonce.payment_facts;
BEGIN
    INSERT INTO paidonce.payment_facts (payment_id, scope, fact, item_id, event_id, occurred_at, amount, currency)
    VALUES (e.payment_id, e.scope, p_fact, p_item_id, e.event_id, e.occurred_at, e.amount, e.currency)
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        RETURN true;
    END IF;

    -- A running total holds as of its latest report; anything else happened at its earliest.
    UPDATE paidonce.payment_facts
    SET occurred_at = CASE fact WHEN 'refund_total' THEN greatest(occurred_at, e.occurred_at)
                                ELSE least(occurred_at, e.occurred_at) END
    WHERE payment_id = e.payment_id AND scope = e.scope AND fact = p_fact AND item_id = p_item_id
    RETURNING * INTO f;
    IF p_fact <> 'dispute' AND (f.amount <> e.amount OR f.currency <> e.currency) THEN
        PERFORM paidonce.attention_raise(e, 'conflict', format('reports %s %s as %s %s, but it stands at %s %s',
                                                               p_fact, p_item_id, e.amount, e.currency, f.amount, f.currency));
    END IF;
    RETURN false;
END $$;
