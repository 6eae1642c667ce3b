-- Every verified delivery of an event, with the decision that it was answered with.
CREATE OR REPLACE VIEW paidonce.deliveries AS
SELECT received_at, source, scope, event_id, event_type, via, coalesce(first_decision, decision) AS decision
FROM paidonce.event_log
UNION ALL
SELECT received_at, source, scope, event_id, event_type, via, decision
FROM paidonce.redeliveries;
