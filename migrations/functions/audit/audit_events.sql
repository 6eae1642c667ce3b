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
        SELECT * FROM stated s WHERE fact ~ '^(refund|dispute|chargeback|payment_reversed)' AND NOT EXISTS (
            SELECT FROM paidonce.payment_facts f
            WHERE f.payment_id = s.subject AND f.scope = s.scope AND f.fact = s.fact AND (f.item_id = s.item_id) IS NOT FALSE)
        UNION ALL
        SELECT * FROM stated s WHERE fact ~ '^(credit|debit)'
           AND NOT EXISTS (SELECT FROM paidonce.ledger_entries l WHERE l.subject = s.item_id AND l.scope = s.scope AND l.operation = s.fact)
           AND NOT EXISTS (SELECT FROM paidonce.early_reversals r
                           WHERE r.item_id = s.item_id AND r.scope = s.scope AND r.kind || '_reversed' = s.fact)
        UNION ALL
        SELECT * FROM stated s WHERE fact = 'message' AND NOT EXISTS (
            SELECT FROM paidonce.inbox m WHERE m.message_id = s.subject AND m.scope = s.scope)
    )
    SELECT 'event_not_booked', event_id, format('its fact "%s" about %s has left no row', fact, subject) FROM lost
$$;
