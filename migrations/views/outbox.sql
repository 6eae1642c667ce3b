-- Every job, under the id that its handler is given.
CREATE OR REPLACE VIEW paidonce.outbox AS
SELECT paidonce.job_id(i.id, j) AS id, j.topic, j.order_id, j.state, j.attempts, j.created_at, j.run_at, j.seq,
       j.source, j.event_id, j.payment_id, j.amount, j.currency
FROM paidonce.jobs j CROSS JOIN paidonce.installation i;
