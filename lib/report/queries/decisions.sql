-- All deliveries ever.
SELECT source, decision, sum(deliveries)::bigint AS deliveries FROM paidonce.delivery_hours GROUP BY 1, 2 ORDER BY 1, 2
