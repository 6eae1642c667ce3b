-- Every event, once. The events of a batch share its body.
CREATE OR REPLACE VIEW paidonce.events AS
SELECT e.received_at, e.occurred_at, e.source, e.scope, e.event_id, e.event_type, e.via, e.decision, e.note, e.subject,
       CASE WHEN e.body_with IS NULL THEN e.body
            ELSE (SELECT b.body FROM paidonce.event_log b WHERE b.event_id = e.body_with AND b.scope = e.scope) END AS body
FROM paidonce.event_log e;
