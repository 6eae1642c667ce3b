-- $1 the kind, $2 its id, $3 for an account: before this time
SELECT paidonce.utc(h.at) AS at, kind, what, amount, currency, detail, event_id
FROM paidonce.timeline($1, $2, $3) h ORDER BY h.at, rank, detail
