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
    WHERE l.account IS NULL AND NOT EXISTS (SELECT FROM paidonce.payments p WHERE p.payment_id = l.subject AND p.scope = l.scope)
    UNION ALL
    SELECT 'malformed_entry', subject, format('entry %s: a %s of %s', id, kind, coalesce(amount::text, 'no amount'))
    FROM paidonce.ledger_entries
    WHERE (amount IS NULL) <> (amount_basis = 'unknown') OR amount = 'NaN'
       OR CASE WHEN kind IN ('payment', 'refund_reversed', 'chargeback_reversed', 'credit', 'debit_reversed') THEN amount < 0
               WHEN kind IN ('payment_reversed', 'refund', 'chargeback', 'credit_reversed', 'debit') THEN amount > 0
               ELSE true END
    UNION ALL
    SELECT 'ledger_unprotected', guard, 'is missing or disabled'
    FROM unnest('{append_only,one_entry_per_event,one_entry_per_operation}'::text[]) guard
    WHERE guard NOT IN (SELECT tgname FROM pg_trigger WHERE tgrelid = 'paidonce.ledger_entries'::regclass AND tgenabled IN ('O', 'A')
                        UNION ALL SELECT conname FROM pg_constraint WHERE conrelid = 'paidonce.ledger_entries'::regclass)
$$;
