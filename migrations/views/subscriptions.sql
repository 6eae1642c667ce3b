-- Who has access. All of it is worked out when it is read, so a refund or a chargeback cannot be missed. These are
-- views and not functions so that SELECT on `subscriptions` is all that a role needs.

-- Invoices, and whether each has payments whose money has all gone back. One that states neither its period nor its plan
-- is for the plan that its subscription had nearest to when it was billed.
CREATE OR REPLACE VIEW paidonce.invoice_standings AS
SELECT i.invoice_id, i.scope, i.subscription_id, i.is_paid, i.has_failed,
       coalesce(i.plan, (SELECT period.plan FROM paidonce.subscription_periods period
                         WHERE i.billed_at IS NOT NULL AND period.subscription_id = i.subscription_id
                           AND period.scope = i.scope AND period.period_end = i.period_end AND period.plan IS NOT NULL
                         ORDER BY greatest(stated_at - i.billed_at, i.billed_at - stated_at), stated_at LIMIT 1)) AS plan,
       i.period_start, i.period_end,
       (SELECT bool_and((SELECT paidonce.payment_is_lost(p) FROM paidonce.payments p
                         WHERE p.payment_id = l.payment_id AND p.scope = l.scope))
        FROM paidonce.invoice_payments l WHERE l.invoice_id = i.invoice_id AND l.scope = i.scope) IS TRUE AS is_lost
FROM paidonce.invoices i;

-- The payments of an invoice that were reported as under way, and have neither arrived nor failed since.
CREATE OR REPLACE VIEW paidonce.invoice_debits AS
SELECT l.invoice_id, l.scope,
       (SELECT max(coalesce(e.occurred_at, e.received_at)) FROM paidonce.event_log e
        WHERE e.subject = l.payment_id AND e.scope = l.scope AND 'pending' = ANY (e.facts)) AS reported_at
FROM paidonce.invoice_payments l
WHERE (SELECT p.state FROM paidonce.payments p WHERE p.payment_id = l.payment_id AND p.scope = l.scope) = 'pending';

-- Each subscription with the last period that is paid for, and whether its renewal's bank debit is under way. A period
-- counts unless its invoice's money has gone back. A change of plan that cost nothing counts only if the invoice of the
-- period that it was made in has neither failed nor gone back.
CREATE OR REPLACE VIEW paidonce.subscription_standings AS
SELECT s.source, s.scope, s.subscription_id, s.customer_id, s.reference, s.cancel_at, s.updated_at,
       coalesce(s.status, CASE WHEN latest.period_end IS NULL THEN 'incomplete' ELSE 'active' END) AS status,
       coalesce(s.plan, latest.plan) AS stated_plan, latest.plan AS paid_plan, latest.period_start AS paid_from,
       greatest(latest.period_end, s.trial_end) AS paid_through,
       -- A debit that names only its customer may be for something else, unless this subscription has renewed.
       coalesce(s.status, 'active') = 'active' AND EXISTS (
           SELECT FROM paidonce.invoice_debits debit
           WHERE debit.scope = s.scope
             AND debit.reported_at >= greatest(latest.period_end, s.trial_end) - interval '1 day'
             AND debit.invoice_id = ANY (ARRAY(
                 SELECT i.invoice_id FROM paidonce.invoices i
                 WHERE i.subscription_id = s.subscription_id AND i.scope = s.scope AND NOT i.is_paid
                 UNION ALL
                 SELECT 'pending:' || s.customer_id FROM paidonce.subscription_periods period
                 WHERE period.subscription_id = s.subscription_id AND period.scope = s.scope
                   AND period.period_end > greatest(latest.period_end, s.trial_end))) OFFSET 0) AS is_being_debited
FROM paidonce.subscription_states s
LEFT JOIN LATERAL (
    SELECT i.period_start, i.period_end,
           (SELECT plan FROM paidonce.invoice_standings WHERE invoice_id = i.invoice_id AND scope = i.scope) AS plan
    FROM paidonce.invoices i
    WHERE i.subscription_id = s.subscription_id AND i.scope = s.scope AND i.is_paid AND i.period_end IS NOT NULL
      AND NOT EXISTS (
          SELECT FROM paidonce.invoice_standings basis
          WHERE basis.subscription_id = i.subscription_id AND basis.scope = i.scope AND basis.period_end = i.period_end
            AND (basis.invoice_id = i.invoice_id OR (i.amount = 0 AND basis.period_start <= i.period_start))
            AND ((NOT basis.is_paid AND basis.period_start < i.period_start) OR basis.is_lost) OFFSET 0)
    ORDER BY i.period_end DESC, i.period_start DESC, i.invoice_id LIMIT 1) latest ON true;

-- One row per subscription.
CREATE OR REPLACE VIEW paidonce.subscriptions AS
SELECT s.source, s.scope, s.subscription_id, s.customer_id,
       -- Another plan than the one that was paid for shows only while nothing says that its money is missing.
       CASE WHEN s.paid_plan <> s.stated_plan AND (s.status = 'past_due' OR EXISTS (
                SELECT FROM paidonce.invoice_standings i
                WHERE i.subscription_id = s.subscription_id AND i.scope = s.scope AND i.plan = s.stated_plan
                  AND (i.period_start < s.paid_from) IS NOT TRUE AND ((i.has_failed AND NOT i.is_paid) OR i.is_lost)
                OFFSET 0))
            THEN s.paid_plan ELSE s.stated_plan END AS plan,
       s.reference, s.status, s.paid_through, s.cancel_at, s.updated_at,
       access.until AS access_until, (access.until > now()) IS TRUE AS has_access, s.stated_plan
FROM paidonce.subscription_standings s
LEFT JOIN LATERAL (
    SELECT s.paid_through + make_interval(secs => CASE
        WHEN EXISTS (SELECT FROM paidonce.invoice_standings i
                     WHERE i.subscription_id = s.subscription_id AND i.scope = s.scope
                       AND i.period_end > s.paid_through AND i.is_paid AND i.is_lost OFFSET 0) THEN 0
        WHEN s.is_being_debited THEN greatest(grace.seconds, 21 * 86400)
        ELSE grace.seconds END) AS until
    -- A source that was renamed is found by its scope.
    FROM (SELECT coalesce((SELECT (value->>'grace')::bigint FROM paidonce.installation, jsonb_each(sources)
                           WHERE value->>'scope' = s.scope ORDER BY key <> s.source, 1 LIMIT 1),
                          3 * 86400) AS seconds) grace OFFSET 0) access ON true;
