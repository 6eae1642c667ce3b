-- Deliveries by decision in each of the last 48 hours, numbered from 0.
SELECT 47 - (extract(epoch FROM paidonce.hour_of(now()) - hour) / 3600)::integer AS slot,
       paidonce.utc(hour) AS hour, decision, sum(deliveries)::bigint AS deliveries,
       paidonce.decision_meaning(decision) AS meaning
FROM paidonce.delivery_hours h WHERE h.hour > paidonce.hour_of(now()) - interval '48 hours' AND h.hour <= now()
GROUP BY h.hour, decision
ORDER BY h.hour, decision <> 'applied', decision NOT IN ('duplicate', 'no_change', 'ignored'), decision
