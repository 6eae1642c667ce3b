-- $1 the kind, $2 its id, $3 for an account: before this time
SELECT paidonce.utc(h.at) AS at, kind, what, amount, currency, detail, event_id,
       (SELECT min(id) FROM paidonce.ledger_entries entry
        WHERE h.kind = 'ledger' AND h.what !~ 'reversed|tax' AND event_id = h.event_id COLLATE "C" AND booked_at = h.at
          AND NOT EXISTS (SELECT FROM paidonce.event_log WHERE event_id = 'reverse:' || entry.id)) AS reversible_entry
FROM paidonce.timeline($1, $2, $3) h ORDER BY h.at, rank, detail
