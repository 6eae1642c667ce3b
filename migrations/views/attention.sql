-- Everything that needs a person, with its cause and the command that resolves it.
CREATE OR REPLACE VIEW paidonce.attention AS
SELECT a.id, a.since, a.reason, a.source, a.payment_id, coalesce(p.order_id, p.reference, a.order_id) AS order_id,
       a.scope, a.event_id,
       paidonce.attention_cause(a, p, i.wait_for) AS cause,
       paidonce.attention_remedy(a, p, paidonce.job_id(i.id, j)) AS remedy
FROM paidonce.attention_items a
CROSS JOIN paidonce.installation i
LEFT JOIN paidonce.payments p ON p.payment_id = a.payment_id AND p.scope = a.scope
LEFT JOIN paidonce.jobs j ON j.seq = a.job_seq
WHERE a.resolved_at IS NULL AND (a.job_seq IS NULL OR j.state = 'dead');
