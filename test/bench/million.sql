-- A million paid and fulfilled orders over the last 40 days, as a million Qvard events leave them.
CREATE TEMPORARY VIEW past AS
SELECT 'h' || n AS id, now() - (1000000 - n) * interval '3.456 seconds' AS at FROM generate_series(1, 1000000) n;

INSERT INTO orders SELECT id, 'paid', 10, 'EUR' FROM past;
INSERT INTO paidonce.event_log (received_at, event_id, scope, source, via, event_type, decision, subject, facts, body)
SELECT at, id || ':completed', 'qvard', 'qvard', 'webhook', 'completed', 'applied', id, '{paid}',
       convert_to('{"id": "' || id || '", "status": "completed"}', 'UTF8') FROM past;
INSERT INTO paidonce.payments (payment_id, scope, source, state, reference, order_id, matched_at, owed, fit, paid_event,
                               amount, currency, amount_basis)
SELECT id, 'qvard', 'qvard', 'paid', id, id, at, 10, 'exact', id || ':completed', 10, 'EUR', 'order' FROM past;
INSERT INTO paidonce.ledger_entries (booked_at, occurred_at, source, scope, event_id, kind, subject, operation,
                                     amount, currency, amount_basis)
SELECT at, at, 'qvard', 'qvard', id || ':completed', 'payment', id, 'paid', 10, 'EUR', 'order' FROM past;

SELECT to_regclass('paidonce.settlements') IS NULL AS first_release \gset
\if :first_release
INSERT INTO paidonce.jobs (created_at, run_at, attempts, state, topic, scope, subject, item, order_id, source,
                           event_id, payment_id, amount, currency)
SELECT at, at, 1, 'done', 'order.paid', '', id, '', id, 'qvard', id || ':completed', id, 10, 'EUR' FROM past;
INSERT INTO paidonce.job_attempts SELECT seq, created_at, created_at, 1, 'done', 'exit 0' FROM paidonce.jobs;
\else
INSERT INTO paidonce.settlements (order_id, settled_at, paid_by) SELECT id, at, ARRAY['qvard ' || id] FROM past;
INSERT INTO paidonce.outbox_jobs (created_at, id, topic, scope, subject, order_id, source, event_id, payment_id,
                                  amount, currency)
SELECT at, paidonce.job_id(i.id, 'order.paid', '', p.id, ''), 'order.paid', '', p.id, p.id, 'qvard',
       p.id || ':completed', p.id, 10, 'EUR'
FROM past p, paidonce.installation i;
INSERT INTO paidonce.outbox_runs (job_seq, run_at, ended_at, routing, attempts, handler, state, topic, order_id)
SELECT seq, created_at, created_at, 1, 1, 'h', 'done', topic, order_id FROM paidonce.outbox_jobs;
INSERT INTO paidonce.outbox_attempts
SELECT seq, created_at, created_at, 1, 'h', 'done', 'exit 0' FROM paidonce.outbox_jobs;
\endif

SELECT paidonce.summarise();
SET client_min_messages = error;
VACUUM ANALYZE;
