-- The public views, which docs/reference.md describes. A column may be added at the end, and none may change.

-- Every verified delivery of an event, with the decision that it was answered with.
CREATE OR REPLACE VIEW paidonce.deliveries AS
SELECT received_at, source, scope, event_id, event_type, via, coalesce(first_decision, decision) AS decision
FROM paidonce.event_log
UNION ALL
SELECT received_at, source, scope, event_id, event_type, via, decision
FROM paidonce.redeliveries;

-- Every event, once. The events of a batch share its body.
CREATE OR REPLACE VIEW paidonce.events AS
SELECT e.received_at, e.occurred_at, e.source, e.scope, e.event_id, e.event_type, e.via, e.decision, e.note, e.subject,
       CASE WHEN e.body_with IS NULL THEN e.body
            ELSE (SELECT b.body FROM paidonce.event_log b WHERE b.event_id = e.body_with AND b.scope = e.scope) END
                AS body
FROM paidonce.event_log e;

-- The ledger, with each payment's order or account even where that was learned later. It has two
-- branches so that a condition on either can use an index.
CREATE OR REPLACE VIEW paidonce.ledger AS
SELECT l.id, l.booked_at, l.occurred_at, l.source, l.scope, l.event_id, l.kind, p.payment_id, p.order_id, p.account,
       l.amount, l.currency, l.amount_basis,
       nullif(substr(l.operation, length(split_part(l.operation, ' ', 1)) + 2), '') AS item_id,
       p.is_foreign AS is_other_shops
FROM paidonce.ledger_entries l JOIN paidonce.payments p ON p.payment_id = l.subject AND p.scope = l.scope
WHERE l.account IS NULL
UNION ALL
SELECT id, booked_at, occurred_at, source, scope, event_id, kind, NULL, NULL, account, amount, currency, amount_basis,
       subject, false
FROM paidonce.ledger_entries
WHERE account IS NOT NULL;

-- Every job, under the id that its handlers are given. Its state and time are those of the run that matters most.
CREATE OR REPLACE VIEW paidonce.outbox AS
SELECT j.id, j.topic, j.order_id, r.state,
       (SELECT max(attempts) FROM paidonce.outbox_runs WHERE job_seq = j.seq) AS attempts,
       j.created_at, r.run_at, j.seq, j.source, j.event_id, j.payment_id, j.amount, j.currency
FROM paidonce.outbox_jobs j JOIN paidonce.outbox_runs r ON r.job_seq = j.seq
WHERE NOT EXISTS (SELECT FROM paidonce.outbox_runs other
                  WHERE other.job_seq = r.job_seq AND other.handler <> r.handler
                    AND (paidonce.state_rank(other.state), other.run_at, other.handler) <
                        (paidonce.state_rank(r.state), r.run_at, r.handler));

-- Every attempt at a job.
CREATE OR REPLACE VIEW paidonce.attempts AS
SELECT j.id AS job_id, j.topic, j.order_id, a.attempt, a.started_at, a.finished_at,
       coalesce(a.outcome, 'running') AS outcome, a.status, a.output, nullif(a.handler, '') AS handler
FROM paidonce.outbox_attempts a JOIN paidonce.outbox_jobs j ON j.seq = a.job_seq;

-- One exact balance per account and currency.
CREATE OR REPLACE VIEW paidonce.accounts AS
SELECT account, currency, sum(amount) AS balance FROM paidonce.balances GROUP BY account, currency;

-- One row per message.
CREATE OR REPLACE VIEW paidonce.messages AS
SELECT created_at, source, scope, message_id, account, status, event_id, sender, recipient, text FROM paidonce.inbox;

-- Everything that needs a person, with its cause and the command that resolves it.
CREATE OR REPLACE VIEW paidonce.attention AS
SELECT a.id, a.since, a.reason, a.source, a.payment_id, coalesce(p.order_id, p.reference, a.order_id) AS order_id,
       a.scope, a.event_id,
       paidonce.attention_cause(a, p, i.wait_for) AS cause,
       paidonce.attention_remedy(a, p, j.id) AS remedy
FROM paidonce.attention_items a
CROSS JOIN paidonce.installation i
LEFT JOIN paidonce.payments p ON p.payment_id = a.payment_id AND p.scope = a.scope
LEFT JOIN paidonce.outbox_jobs j ON j.seq = a.job_seq
WHERE a.resolved_at IS NULL AND a.since <= clock_timestamp()
  AND (a.job_seq IS NULL OR EXISTS (SELECT FROM paidonce.outbox_runs WHERE job_seq = a.job_seq AND state = 'dead'));
