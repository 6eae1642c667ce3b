-- The one way in: stores an event, applies its facts, and returns the decision, after the word
-- "again" if the event was stored before. The caller's transaction must be READ COMMITTED. Locks are
-- taken in this order: the event; the payment, or the message and its charge; the order or the account.
CREATE OR REPLACE FUNCTION paidonce.receive(p_event jsonb, p_body bytea) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2500ms' -- so that a caller that has given up leaves no waiting backend behind
-- Plans are cached. One made while a table was small would go on scanning it as it grows.
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    e paidonce.event := jsonb_populate_record(NULL::paidonce.event, p_event);
    v_decision text;
BEGIN
    -- As a SET clause this would be undone before the commit.
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;

    IF e.via = 'spool' THEN -- which may belong to an hour that has been summed up
        UPDATE paidonce.marks SET at = least(at, e.received_at) WHERE name = 'summaries_redo';
    END IF;

    -- The unique key settles a race between copies. The likely decision saves a second row version.
    INSERT INTO paidonce.event_log (received_at, occurred_at, event_id, scope, source, via, event_type, decision, note,
                                    subject, account, facts, item_id, body_with, body)
    VALUES (coalesce(e.received_at, now()), e.occurred_at, e.event_id, e.scope, e.source, e.via, e.event_type,
            coalesce(e.verdict, 'applied'), e.note, coalesce(e.payment_id, e.message_id, e.item_id), e.account,
            e.facts, e.item_id, e.body_with, p_body)
    ON CONFLICT (event_id, scope) DO NOTHING;
    IF NOT FOUND THEN
        RETURN 'again ' || paidonce.event_repeat(e, p_body);
    ELSIF (CASE WHEN e.facts = '{paid}' AND e.verdict IS NULL AND e.account IS NULL THEN paidonce.payment_settle_new(e) END) THEN
        RETURN 'applied';
    END IF;

    v_decision := paidonce.event_apply(e);
    IF v_decision <> coalesce(e.verdict, 'applied') THEN
        UPDATE paidonce.event_log SET decision = v_decision WHERE event_id = e.event_id AND scope = e.scope;
    END IF;
    RETURN v_decision;
END $$;

REVOKE ALL ON FUNCTION paidonce.receive(jsonb, bytea) FROM PUBLIC;
