-- `paidonce audit`.

-- Derives again, from the stored rows, all that must hold, and returns each violation. Call it in a
-- REPEATABLE READ transaction, or while nothing arrives.
CREATE OR REPLACE FUNCTION paidonce.audit() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT * FROM paidonce.audit_ledger() UNION ALL
    SELECT * FROM paidonce.audit_events() UNION ALL
    SELECT * FROM paidonce.audit_payments() UNION ALL
    SELECT * FROM paidonce.audit_captures() UNION ALL
    SELECT * FROM paidonce.audit_orders() UNION ALL
    SELECT * FROM paidonce.audit_subscriptions() UNION ALL
    SELECT * FROM paidonce.audit_jobs() UNION ALL
    SELECT * FROM paidonce.audit_books() UNION ALL
    SELECT * FROM paidonce.audit_accounts() UNION ALL
    SELECT * FROM paidonce.audit_spends()
$$;

-- One entry per event and per operation, each well formed and backed by an event.
CREATE OR REPLACE FUNCTION paidonce.audit_ledger() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'event_booked_twice', event_id, 'entries ' || string_agg(id::text, ', ' ORDER BY id)
    FROM paidonce.ledger_entries GROUP BY event_id, scope HAVING count(*) > 1
    UNION ALL
    SELECT 'operation_booked_twice', subject, operation || ' in entries ' || string_agg(id::text, ', ' ORDER BY id)
    FROM paidonce.ledger_entries GROUP BY subject, scope, operation HAVING count(*) > 1
    UNION ALL
    SELECT 'entry_without_event', l.event_id, format('entry %s; its event is %s', l.id, coalesce(e.decision, 'missing'))
    FROM paidonce.ledger_entries l LEFT JOIN paidonce.event_log e USING (event_id, scope)
    WHERE e.decision IS NULL OR e.decision IN ('ignored', 'unreadable', 'wrong_mode', 'needs_review')
    UNION ALL
    SELECT 'entry_without_payment', l.subject, 'entry ' || l.id
    FROM paidonce.ledger_entries l
    WHERE l.account IS NULL
      AND NOT EXISTS (SELECT FROM paidonce.payments p WHERE p.payment_id = l.subject AND p.scope = l.scope)
    UNION ALL
    SELECT 'malformed_entry', subject, format('entry %s: a %s of %s', id, kind, coalesce(amount::text, 'no amount'))
    FROM paidonce.ledger_entries
    WHERE (amount IS NULL) <> (amount_basis = 'unknown') OR amount = 'NaN'
       OR CASE WHEN kind IN ('payment', 'refund_reversed', 'chargeback_reversed', 'credit', 'debit_reversed')
               THEN amount < 0
               WHEN kind IN ('payment_reversed', 'refund', 'chargeback', 'credit_reversed', 'debit') THEN amount > 0
               ELSE kind <> 'tax' END
    UNION ALL
    SELECT 'ledger_unprotected', guard, 'is missing or disabled'
    FROM unnest('{append_only,one_entry_per_event,one_entry_per_operation}'::text[]) guard
    WHERE guard NOT IN (SELECT tgname FROM pg_trigger
                        WHERE tgrelid = 'paidonce.ledger_entries'::regclass AND tgenabled IN ('O', 'A')
                        UNION ALL SELECT conname FROM pg_constraint
                        WHERE conrelid = 'paidonce.ledger_entries'::regclass)
$$;

-- Every fact of every applied event has left its row. Where that row is a payment or a fact about
-- one, audit_payments follows it to the ledger.
CREATE OR REPLACE FUNCTION paidonce.audit_events() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    WITH stated AS (
        SELECT event_id, scope, subject, item_id, unnest(facts) COLLATE "C" AS fact FROM paidonce.event_log
        WHERE decision NOT IN ('ignored', 'unreadable', 'wrong_mode')
    ), lost AS (
        SELECT * FROM stated s WHERE fact IN ('paid', 'pending', 'failed') AND NOT EXISTS (
            SELECT FROM paidonce.payments p
            WHERE p.payment_id = s.subject AND p.scope = s.scope AND (s.fact <> 'paid' OR p.state = 'paid'))
        UNION ALL
        SELECT * FROM stated s WHERE fact ~ '^(refund|dispute|chargeback|payment_reversed|capture|hold)'
          AND NOT EXISTS (
            SELECT FROM paidonce.payment_facts f
            WHERE f.payment_id = s.subject AND f.scope = s.scope
              AND (f.kind = s.fact OR ARRAY[f.kind, s.fact] <@ '{refund,chargeback}')
              AND (s.item_id IS NULL OR s.item_id IN (f.item_id, f.reported_id) OR EXISTS (
                  SELECT FROM paidonce.payment_facts paired -- a failure goes by the ids of its refund
                  WHERE (payment_id, scope, item_id, reported_id) = (s.subject, s.scope, f.item_id, s.item_id))))
        UNION ALL
        SELECT * FROM stated s WHERE fact ~ '^(credit|debit)'
           AND NOT EXISTS (SELECT FROM paidonce.ledger_entries l
                           WHERE l.subject = s.item_id AND l.scope = s.scope AND l.operation = s.fact)
           AND NOT EXISTS (SELECT FROM paidonce.early_reversals r
                           WHERE r.item_id = s.item_id AND r.scope = s.scope AND r.kind || '_reversed' = s.fact)
           AND NOT EXISTS (SELECT FROM paidonce.spends
                           WHERE message_id = s.item_id AND s.fact ~ '^debit' AND (s.fact = 'debit' OR is_reversed))
        UNION ALL
        SELECT * FROM stated s WHERE fact = 'message' AND NOT EXISTS (
            SELECT FROM paidonce.inbox m WHERE m.message_id = s.subject AND m.scope = s.scope)
    )
    SELECT 'event_not_booked', event_id, format('its fact "%s" about %s has left no row', fact, subject) FROM lost
$$;

-- The ledger holds, for each payment, exactly what its row and its facts say. This has a formula of its own, and calls
-- nothing of totals.sql, so that it can disagree.
CREATE OR REPLACE FUNCTION paidonce.audit_payments() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    WITH item AS (
        SELECT payment_id, scope, item_id, coalesce(max(first.currency), max(payment.currency)) AS currency,
               max(first.amount) FILTER (WHERE kind = 'refund') AS refund,
               max(first.amount) FILTER (WHERE kind = 'refund_total') AS total,
               max(coalesce(first.amount, 0)) FILTER (WHERE kind = 'refund_failed') AS failure,
               max(first.amount) FILTER (WHERE kind = 'held') - coalesce(max(payment.amount), 0) AS release
        FROM paidonce.audit_first_reports() first JOIN paidonce.payments payment USING (payment_id, scope)
        WHERE kind ~ '^(refund|held)' GROUP BY payment_id, scope, item_id
    ), refunds AS (
        SELECT payment_id, scope, currency, greatest(0, greatest(
                   coalesce(sum(refund) FILTER (WHERE failure IS NULL), 0),
                   max(total) - coalesce(sum(coalesce(refund, failure)) FILTER (WHERE failure IS NOT NULL), 0))
               - greatest(max(release), 0)) AS refunded
        FROM item WHERE currency IS NOT NULL GROUP BY 1, 2, 3
    ), sums (payment_id, scope, what, currency, expected, booked) AS (
        SELECT payment_id, scope, 'kept', currency, amount, NULL::numeric FROM paidonce.payments WHERE state = 'paid'
        UNION ALL
        SELECT payment_id, scope, 'kept', currency, -max(amount), NULL
        FROM (SELECT payment_id, scope, currency, amount FROM paidonce.payments WHERE reversed
              UNION ALL SELECT * FROM refunds) _ GROUP BY 1, 2, 4
        UNION ALL
        SELECT payment_id, scope, kind || ' ' || item_id,
               CASE WHEN first.amount IS NULL THEN payment.currency ELSE first.currency END,
               coalesce(first.amount, payment.amount) * CASE kind WHEN 'chargeback' THEN -1 ELSE 1 END, NULL
        FROM paidonce.audit_first_reports() first JOIN paidonce.payments payment USING (payment_id, scope)
        WHERE kind LIKE 'chargeback%'
        UNION ALL
        SELECT subject, scope,
               CASE WHEN kind LIKE 'chargeback%' THEN paidonce.ledger_line(kind, operation) ELSE 'kept' END,
               currency, NULL, amount
        FROM paidonce.ledger_entries WHERE account IS NULL
    )
    SELECT CASE count(booked) WHEN 0 THEN 'payment_not_booked' ELSE 'payment_booked_wrongly' END, payment_id,
           format('%s: expected %s, booked %s', what, concat_ws(' ', coalesce(sum(expected), 0), currency),
                  concat_ws(' ', coalesce(sum(booked), 0), currency))
    FROM sums GROUP BY payment_id, scope, what, currency HAVING coalesce(sum(expected), 0) <> coalesce(sum(booked), 0)
    UNION ALL
    SELECT 'payment_not_booked', payment_id, 'it is paid, and has no entry of the kind payment'
    FROM paidonce.payments payment
    WHERE state = 'paid' AND (amount IS NOT NULL OR order_id IS NOT NULL) AND NOT EXISTS (
        SELECT FROM paidonce.ledger_entries WHERE subject = payment_id AND scope = payment.scope AND kind = 'payment')
    UNION ALL
    SELECT 'refund_total_wrong', payment_id,
           format('stands at %s, but its refunds come to %s', payment.refunded, coalesce(refunds.refunded, 0))
    FROM paidonce.payments payment LEFT JOIN refunds USING (payment_id, scope, currency)
    WHERE currency IS NOT NULL AND payment.refunded <> coalesce(refunds.refunded, 0)
$$;

-- A payment with captures stands at those that did not fail.
CREATE OR REPLACE FUNCTION paidonce.audit_captures() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'payment_booked_wrongly', payment_id,
           format('stands at %s, but its captures come to %s', CASE WHEN reversed THEN 0 ELSE amount END, sum(standing))
    FROM (SELECT payment_id, scope, currency, greatest(sum(CASE kind WHEN 'captured' THEN amount ELSE -amount END), 0)
          FROM paidonce.audit_first_reports() WHERE kind IN ('captured', 'capture_failed')
          GROUP BY payment_id, scope, currency, item_id HAVING bool_or(kind = 'captured')
    ) capture (payment_id, scope, currency, standing) JOIN paidonce.payments USING (payment_id, scope, currency)
    GROUP BY payment_id, scope, amount, reversed
    HAVING CASE sum(standing) WHEN 0 THEN NOT reversed ELSE amount <> sum(standing) END
$$;

-- Of each thing that was reported, the first report that states an amount.
CREATE OR REPLACE FUNCTION paidonce.audit_first_reports() RETURNS SETOF paidonce.payment_facts LANGUAGE sql STABLE AS $$
    SELECT DISTINCT ON (payment_id, scope, kind, item_id) * FROM paidonce.payment_facts
    ORDER BY payment_id, scope, kind, item_id, amount IS NULL, place
$$;

-- One settlement per order that is paid for, on enough money, and with its job. The state column is not checked: once
-- an order is settled, it is the shop's to move on.
CREATE OR REPLACE FUNCTION paidonce.audit_orders() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    WITH money AS (
        SELECT order_id, bool_or(paidonce.payment_suffices(p)) AS stands,
               bool_or(NOT paidonce.payment_returned(p) AND (paidonce.payment_suffices(p) OR is_part)) AS has_money,
               bool_or(fit = 'accepted' OR (fit IN ('exact', 'over') AND (worth < owed) IS NOT TRUE)) OR
                   sum(worth) FILTER (WHERE is_part) >= min(owed) FILTER (WHERE is_part) AS sufficed,
               bool_or(is_asked OR p.is_silent) AS asked,
               bool_or(has_facts AND paidonce.settlement_charged_back(s) > coalesce(waived, 0)) AS is_held
        FROM paidonce.payments p LEFT JOIN paidonce.settlements s USING (order_id)
        LEFT JOIN (SELECT DISTINCT subject, scope AS item_scope, true AS is_asked FROM paidonce.attention_items
                   WHERE reason IN ('already_paid', 'not_payable', 'order_refused')) a
          ON a.subject = p.payment_id AND a.item_scope = p.scope,
        LATERAL (SELECT fit = 'short' AND paidonce.payment_key(p) = ANY (s.paid_by),
                        greatest(amount, covers_most)) AS _ (is_part, worth)
        WHERE order_id IS NOT NULL GROUP BY order_id
    ), fulfilments AS (
        SELECT j.order_id, count(DISTINCT seq) AS jobs, bool_or(state = 'cancelled' AND NOT by_hand) AS stopped
        FROM paidonce.outbox_jobs j LEFT JOIN paidonce.outbox_runs ON job_seq = seq
        WHERE j.topic = 'order.paid' GROUP BY j.order_id
    )
    SELECT v.violation, order_id, v.detail
    FROM money FULL JOIN fulfilments USING (order_id) FULL JOIN paidonce.settlements USING (order_id),
    LATERAL (VALUES
        (jobs > 1, 'fulfilled_twice', jobs || ' order.paid jobs'),
        ((jobs > 0 OR covered) AND sufficed IS NOT TRUE, 'fulfilled_unpaid', 'no payment was enough for it'),
        (stands AND asked IS NOT TRUE
           AND covered IS NULL, 'settlement_missing', 'it is paid for, but was never settled'),
        (has_money AND asked IS NOT TRUE AND
         ((stopped AND is_held IS NOT TRUE) OR
          (jobs IS NULL AND (is_observed OR settled_at <= paidonce.purged_until()) IS NOT TRUE)),
         'fulfilment_missing', 'it is paid for, but has no live order.paid job'),
        (has_money AND asked IS NOT TRUE AND NOT covered,
         'refund_state_wrong', 'it stands as refunded, but a payment covers it'),
        (sufficed AND has_money IS NOT TRUE AND covered,
         'refund_state_wrong', 'its money has gone back, but it does not stand as refunded')
    ) AS v (violated, violation, detail)
    WHERE v.violated
$$;

-- Every event of a subscription has left its row. An invoice's money is booked once, under payments that know of it,
-- and only the first may have gone to an order by itself. A period that was inferred is still the right one.
CREATE OR REPLACE FUNCTION paidonce.audit_subscriptions() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'event_not_booked', event_id, subject || ' has no row' FROM paidonce.event_log e
    WHERE subject LIKE 'subscription:%' AND decision IN ('applied', 'no_change') AND facts = '{}' AND NOT EXISTS (
        SELECT FROM paidonce.subscription_states
        WHERE paidonce.subscription_subject(subscription_id) = e.subject AND scope = e.scope)
    UNION ALL
    SELECT v.violation, invoice_id, format(v.detail, l.payment_id)
    FROM paidonce.invoices i JOIN paidonce.invoice_payments l USING (invoice_id, scope)
    LEFT JOIN paidonce.payments p USING (payment_id, scope)
    LEFT JOIN paidonce.subscription_states s USING (subscription_id, scope),
    LATERAL (VALUES
        (s.source IS NULL OR (p.recurrence IN ('first', 'renewal')) IS NOT TRUE, 'invoice_payment_wrong',
         'its payment %s is not known as a subscription''s'),
        (p.recurrence = 'first' AND NOT EXISTS (
            SELECT FROM paidonce.invoice_payments f JOIN paidonce.subscription_states fs
                ON fs.first_invoice = f.invoice_id AND fs.scope = f.scope
            WHERE f.payment_id = p.payment_id AND f.scope = p.scope), 'invoice_payment_wrong',
         'its payment %s stands as the first of its subscription, and is not'),
        (right(p.payment_id, length(invoice_id)) <> invoice_id AND p.state = 'paid' AND EXISTS (
            SELECT FROM paidonce.payments other WHERE other.payment_id = i.invoice_id AND other.scope = i.scope
              AND other.state = 'paid' AND NOT paidonce.payment_returned(other)), 'invoice_booked_twice',
         'its money is booked under its own id and under %s; take the former back with `paidonce reverse`')
    ) AS v (violated, violation, detail)
    WHERE subscription_id IS NOT NULL AND v.violated
    UNION ALL
    SELECT 'invoice_period_wrong', invoice_id, format('it ends at %s, but its subscription''s period at %s',
                                                      paidonce.utc(i.period_end), paidonce.utc(found.period_end))
    FROM paidonce.invoices i LEFT JOIN paidonce.invoice_inferred_period(i) found ON true
    WHERE billed_at IS NOT NULL AND i.period_end IS DISTINCT FROM found.period_end
      AND (found.period_end IS NULL AND i.period_start = billed_at) IS NOT TRUE -- the last, which nothing states
$$;

-- Every job has a run, and a run that is held back has one before it that will wake it.
CREATE OR REPLACE FUNCTION paidonce.audit_jobs() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'job_without_run', id, 'no handler will get this ' || topic || ' job'
    FROM paidonce.outbox_jobs WHERE NOT EXISTS (SELECT FROM paidonce.outbox_runs WHERE job_seq = seq)
    UNION ALL
    SELECT 'job_stuck', id, 'it waits for an earlier job of its order, and there is none'
    FROM (SELECT job_seq, held_back, row_number() OVER (PARTITION BY order_id, handler ORDER BY job_seq) AS place
          FROM paidonce.outbox_runs WHERE state = 'pending') r JOIN paidonce.outbox_jobs ON seq = job_seq
    WHERE held_back AND place = 1
$$;

-- Each balance line is well formed, no payment has both a fee of its own and fees for its captures, and every entry
-- can be found by when its money moved.
CREATE OR REPLACE FUNCTION paidonce.audit_books() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'malformed_balance_line', coalesce(nullif(payment_id, ''), item_id),
           format('a %s of %s, with a fee of %s', kind, concat_ws(' ', amount, currency),
                  concat_ws(' ', fee, fee_currency))
    FROM paidonce.balance_lines
    WHERE 'NaN' IN (amount, fee) OR (fee IS NULL) <> (fee_currency IS NULL)
       OR (currency IS NULL AND (amount IS NOT NULL OR kind = 'payout'))
       OR CASE WHEN kind = 'payment' THEN payment_id = ''
               WHEN kind ~ '^(refund|chargeback)' THEN '' IN (payment_id, item_id) ELSE item_id = '' END
    UNION ALL
    SELECT 'entry_not_in_its_month', subject, format('reports by when the money moved would miss entry %s', id)
    FROM paidonce.ledger_entries l
    WHERE id <= paidonce.ledger_collected_through() AND paidonce.is_stray(booked_at, occurred_at)
      AND NOT EXISTS (SELECT FROM paidonce.stray_entries WHERE occurred_at = l.occurred_at AND entry_id = l.id)
$$;

-- Balances are the sums of their entries, reversals mirror their originals, and each inbound message
-- has one job.
CREATE OR REPLACE FUNCTION paidonce.audit_accounts() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'balance_wrong', account,
           format('%s %s, but its entries come to %s', coalesce(balance, 0), currency, coalesce(total, 0))
    FROM paidonce.accounts
    FULL JOIN (SELECT account, currency COLLATE "C", sum(amount) AS total FROM paidonce.ledger WHERE account IS NOT NULL
               GROUP BY 1, 2) sums
    USING (account, currency)
    WHERE coalesce(balance, 0) <> coalesce(total, 0)
    UNION ALL
    SELECT 'reversal_wrong', r.subject, format('entry %s does not mirror a %s', r.id, split_part(r.kind, '_', 1))
    FROM paidonce.ledger_entries r
    LEFT JOIN paidonce.ledger_entries o
      ON o.subject = r.subject AND o.scope = r.scope AND o.operation = split_part(r.operation, '_', 1)
    WHERE r.kind IN ('credit_reversed', 'debit_reversed')
      AND NOT EXISTS (SELECT FROM paidonce.audit_spent() spent WHERE spent.id = r.id)
      AND (o.account, -o.amount, o.currency) IS DISTINCT FROM (r.account, r.amount, r.currency)
    UNION ALL
    SELECT 'reversal_not_booked', r.item_id, format('it still waits, though its %s is entry %s', r.kind, o.id)
    FROM paidonce.early_reversals r
    JOIN paidonce.ledger_entries o ON o.subject = r.item_id AND o.scope = r.scope AND o.operation = r.kind
    UNION ALL
    SELECT 'message_jobs_wrong', m.message_id, count(j.seq) || ' message.received jobs'
    FROM paidonce.inbox m
    LEFT JOIN paidonce.outbox_jobs j ON j.subject = m.message_id AND j.scope = m.scope AND j.topic = 'message.received'
    WHERE m.status = 'received' AND m.created_at > paidonce.purged_until()
    GROUP BY m.message_id, m.scope HAVING count(j.seq) <> 1
$$;

-- The entries of a message that was paid for in advance come to its price, or to nothing once that was given back.
CREATE OR REPLACE FUNCTION paidonce.audit_spends() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'spend_booked_wrongly', message_id,
           format('it has cost %s %s, but its entries come to %s', cost, spend.currency, coalesce(sum(entry.amount), 0))
    FROM paidonce.spends spend
    CROSS JOIN LATERAL (SELECT CASE WHEN is_reversed THEN 0 ELSE amount END) _ (cost)
    LEFT JOIN paidonce.audit_spent() entry
      ON entry.subject = message_id AND entry.account = spend.account AND entry.currency = spend.currency
    GROUP BY message_id, cost, spend.currency HAVING -cost IS DISTINCT FROM sum(entry.amount)
$$;

-- The entries of all spends. A charge or a refund may come from another scope, unless that has a debit of its own.
CREATE OR REPLACE FUNCTION paidonce.audit_spent() RETURNS SETOF paidonce.ledger_entries LANGUAGE sql STABLE AS $$
    SELECT entry.* FROM paidonce.ledger_entries entry JOIN paidonce.spends spend ON spend.message_id = entry.subject
    WHERE entry.kind IN ('debit', 'debit_reversed') AND (entry.scope = spend.scope OR NOT EXISTS (
        SELECT FROM paidonce.ledger_entries
        WHERE subject = entry.subject AND scope = entry.scope AND operation = 'debit'))
$$;
