-- Balances are the sums of their entries, reversals mirror their originals, and each inbound message
-- has one job.
CREATE OR REPLACE FUNCTION paidonce.audit_accounts() RETURNS TABLE (violation text, subject text, detail text)
LANGUAGE sql STABLE AS $$
    SELECT 'balance_wrong', account, format('%s %s, but its entries come to %s', coalesce(balance, 0), currency, coalesce(total, 0))
    FROM paidonce.accounts
    FULL JOIN (SELECT account, currency COLLATE "C", sum(amount) AS total FROM paidonce.ledger WHERE account IS NOT NULL GROUP BY 1, 2) sums
    USING (account, currency)
    WHERE coalesce(balance, 0) <> coalesce(total, 0)
    UNION ALL
    SELECT 'reversal_wrong', r.subject, format('entry %s does not mirror a %s', r.id, split_part(r.kind, '_', 1))
    FROM paidonce.ledger_entries r
    LEFT JOIN paidonce.ledger_entries o ON o.subject = r.subject AND o.scope = r.scope AND o.operation = split_part(r.operation, '_', 1)
    WHERE r.kind IN ('credit_reversed', 'debit_reversed') AND (o.account, -o.amount, o.currency) IS DISTINCT FROM (r.account, r.amount, r.currency)
    UNION ALL
    SELECT 'reversal_not_booked', r.item_id, format('it still waits, though its %s is entry %s', r.kind, o.id)
    FROM paidonce.early_reversals r JOIN paidonce.ledger_entries o ON o.subject = r.item_id AND o.scope = r.scope AND o.operation = r.kind
    UNION ALL
    SELECT 'message_jobs_wrong', m.message_id, count(j.seq) || ' message.received jobs'
    FROM paidonce.inbox m LEFT JOIN paidonce.jobs j ON j.subject = m.message_id AND j.scope = m.scope AND j.topic = 'message.received'
    WHERE m.status = 'received' GROUP BY m.message_id, m.scope HAVING count(j.seq) <> 1
$$;
