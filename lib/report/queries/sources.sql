-- Each source that is configured ($1, a JSON array) or has ever delivered.
SELECT source, paidonce.utc(max(last_at)) AS last_delivery_at,
       floor(extract(epoch FROM now() - max(last_at)))::bigint AS last_delivery_age_s,
       coalesce(sum(deliveries) FILTER (WHERE hour > now() - interval '24 hours'), 0)::bigint AS deliveries_24h,
       coalesce(sum(deliveries) FILTER (WHERE hour > now() - interval '24 hours' AND decision = 'duplicate'), 0)::bigint
           AS duplicates_24h
FROM paidonce.delivery_hours FULL JOIN jsonb_array_elements_text($1) AS configured (source) USING (source)
GROUP BY source ORDER BY source
