-- The one way in. A webhook, a spool file, an API, a reconciliation file and a person all end here.

-- Stores an event, applies its facts, and returns the decision, after the word "again" if the event was stored
-- before. If the event is new and its body was withheld, it stores nothing and returns "body". A program of another
-- release reads events by other rules, so it is refused, also on a connection from before `migrate`.
--
-- The caller's transaction must be READ COMMITTED.
CREATE OR REPLACE FUNCTION paidonce.receive(p_revision integer, p_event jsonb, p_body bytea) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2500ms' -- so that a caller that has given up leaves no waiting backend behind
-- Plans are cached. One made while a table was small would go on scanning it as it grows.
SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    RETURN coalesce(CASE WHEN p_revision <> paidonce.schema_revision() THEN paidonce.revision_refuse(p_revision)
                         WHEN NOT paidonce.scope_is_settled(p_event->>'source', p_event->>'scope')
                             THEN paidonce.scope_require(p_event->>'source', p_event->>'scope')
                         WHEN paidonce.event_is_ordinary(p_event) THEN paidonce.receive_ordinary(p_event, p_body) END,
                    paidonce.receive_any(p_event, p_body));
END $$;

-- The general way, which is right for every event. ordinary.sql is a short way to the same rows.
CREATE OR REPLACE FUNCTION paidonce.receive_any(p_event jsonb, p_body bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    event paidonce.event := paidonce.event_of(p_event);
    v_locked boolean := paidonce.lock_subject(event.scope, event.payment_id);
    payment paidonce.payments;
    v_likely text;
BEGIN
    IF current_setting('synchronous_commit') = 'off' OR event.via = 'spool' OR event.body_withheld THEN
        IF NOT paidonce.receive_prepare(event) THEN
            RETURN 'body';
        END IF;
    END IF;
    IF event.balance IS NOT NULL THEN -- also for a repeat, which may know a fee that the first did not
        PERFORM paidonce.event_note_balance(event);
    END IF;
    SELECT * INTO payment FROM paidonce.payments WHERE payment_id = event.payment_id AND scope = event.scope;
    IF payment.has_facts OR event.names IS NOT NULL OR (event.billing).facts IS NOT NULL THEN
        IF paidonce.event_is_erased(event) THEN
            UPDATE paidonce.event_log SET body = NULL WHERE event_id = event.body_with AND scope = event.scope;
            p_body := NULL;
        END IF;
    END IF;

    -- The unique key settles a race between copies. A good guess at the decision saves writing the row twice.
    INSERT INTO paidonce.event_log (received_at, occurred_at, event_id, scope, source, via, event_type, decision, note,
                                    subject, account, facts, item_id, body_with, body, forwarded, owner, charge_id)
    VALUES (coalesce(event.received_at, now()), event.occurred_at, event.event_id, event.scope, event.source, event.via,
            event.event_type, paidonce.likely_decision(event, payment), event.note, paidonce.event_subject(event),
            event.account, event.facts, event.item_id, event.body_with, p_body, event.forward IS NOT NULL, event.owner,
            event.charge_id)
    ON CONFLICT (event_id, scope) DO NOTHING RETURNING decision INTO v_likely;
    IF v_likely IS NULL THEN
        RETURN 'again ' || paidonce.event_repeat(event, payment, p_body);
    END IF;
    RETURN paidonce.event_decide(event, payment, v_likely);
END $$;

-- The event that a program has sent, with what takes the database to work out.
CREATE OR REPLACE FUNCTION paidonce.event_of(p_event jsonb) RETURNS paidonce.event LANGUAGE plpgsql AS $$
DECLARE
    event paidonce.event := jsonb_populate_record(NULL::paidonce.event, p_event);
BEGIN
    IF p_event ?| '{discount,aliases}' THEN
        event.covers_most := paidonce.event_covers_most(event);
        IF event.aliases IS NOT NULL AND event.verdict IS NULL THEN
            event := paidonce.event_identify(event);
        END IF;
    END IF;
    RETURN event;
END $$;

-- What only a few events need first. Returns false if the event's body is missing.
CREATE OR REPLACE FUNCTION paidonce.receive_prepare(event paidonce.event) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM paidonce.commit_durably();
    IF event.via = 'spool' THEN -- which may belong to an hour that has been summed up
        UPDATE paidonce.marks SET at = event.received_at WHERE name = 'summaries_redo' AND at > event.received_at;
    END IF;
    RETURN event.body_withheld IS NOT TRUE OR
           EXISTS (SELECT FROM paidonce.event_log WHERE event_id = event.event_id AND scope = event.scope);
END $$;

-- Only a guess, from the payment as it stands before the event. A wrong one costs time and nothing else.
CREATE OR REPLACE FUNCTION paidonce.likely_decision(event paidonce.event, payment paidonce.payments) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN event.verdict IS NOT NULL THEN event.verdict
        WHEN NOT event.facts <@ '{paid,paid_total}' OR event.account IS NOT NULL OR (event.billing).facts IS NOT NULL
             THEN 'applied'
        WHEN payment.state = 'paid' AND (event.reference IS NULL OR payment.reference IS NOT NULL) THEN 'no_change'
        WHEN event.reference IS NULL AND payment.reference IS NULL THEN 'unknown_order'
        ELSE 'applied' END
$$;

-- An event that is stored already is a duplicate, unless nothing came of it then: that one is judged afresh, so that
-- a resend works once a rule is fixed.
CREATE OR REPLACE FUNCTION paidonce.event_repeat(event paidonce.event, payment paidonce.payments, p_body bytea)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_decision text := 'duplicate';
    v_forwarded boolean;
    v_first text;
BEGIN
    SELECT forwarded, decision INTO v_forwarded, v_first FROM paidonce.event_log
    WHERE event_id = event.event_id AND scope = event.scope AND (
        decision IN ('ignored', 'unreadable', 'wrong_mode') OR (decision = 'needs_review' AND event.via = 'reprocess'))
    FOR UPDATE;
    IF FOUND THEN
        event.forward := CASE WHEN v_forwarded IS NOT TRUE THEN event.forward END;
        DELETE FROM paidonce.attention_items
        WHERE subject IN (event.event_id, paidonce.type_subject(event.source, event.event_type))
          AND event_id = event.event_id AND scope = event.scope AND resolved_at IS NULL
          AND reason IN ('unreadable', 'wrong_mode', 'lookup', 'review', 'unknown_type')
          AND reason IS DISTINCT FROM paidonce.event_reason(event);
        PERFORM paidonce.attention_reviewed(event) WHERE v_first = 'needs_review' AND 'review' <> ALL (event.facts);
        v_decision := paidonce.event_apply(event, payment);
        PERFORM paidonce.event_rewrite(event, v_decision, p_body);
    ELSIF event.shop_order IS NOT NULL THEN
        PERFORM paidonce.watch_note(event, true);
    END IF;

    IF event.via IN ('webhook', 'spool') THEN
        INSERT INTO paidonce.redeliveries (received_at, event_id, scope, source, via, event_type, decision)
        VALUES (coalesce(event.received_at, now()), event.event_id, event.scope, event.source, event.via,
                event.event_type, v_decision);
    END IF;
    RETURN v_decision;
END $$;

-- Records how an event was judged afresh. The body on record becomes the one that was applied, unless it was erased
-- or the rest of a batch needs it.
CREATE OR REPLACE FUNCTION paidonce.event_rewrite(event paidonce.event, p_decision text, p_body bytea) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE paidonce.event_log own
    SET first_decision = CASE WHEN decision <> p_decision OR note IS DISTINCT FROM event.note
                              THEN coalesce(first_decision, decision) ELSE first_decision END,
        decision = p_decision, note = event.note, event_type = event.event_type, occurred_at = event.occurred_at,
        subject = paidonce.event_subject(event), account = event.account, facts = event.facts,
        item_id = event.item_id, owner = event.owner, forwarded = forwarded OR event.forward IS NOT NULL,
        body = CASE WHEN body IS NOT NULL AND event.verdict IS NULL AND event.body_with IS NULL AND NOT EXISTS (
                        SELECT FROM paidonce.event_log other WHERE other.body_with = event.event_id
                        AND other.received_at BETWEEN own.received_at AND own.received_at + interval '10 minutes')
                    THEN coalesce(p_body, body) ELSE body END
    WHERE event_id = event.event_id AND scope = event.scope
      AND (decision <> p_decision OR note IS DISTINCT FROM event.note OR event.forward IS NOT NULL);
END $$;

CREATE OR REPLACE FUNCTION paidonce.event_subject(event paidonce.event) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(event.payment_id, event.message_id, event.item_id)
$$;
