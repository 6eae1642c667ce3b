-- The table that looks most like orders, if any does. It is certain if it is the only one, or plainly named.
SELECT format('%s.%I', relnamespace::regnamespace, relname) AS value,
       count(*) OVER () = 1 OR (is_plain AND count(*) FILTER (WHERE is_plain) OVER () = 1) AS is_certain
FROM pg_class c, LATERAL (SELECT relname ~* '^orders?$') AS _ (is_plain)
WHERE relkind IN ('r', 'p') AND NOT relispartition AND relname ~* '(order|purchase|invoice|booking)s?$'
  AND relnamespace <> 'information_schema'::regnamespace AND has_table_privilege(c.oid, 'SELECT')
  AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = c.relnamespace AND relname = 'event_log')
ORDER BY is_plain DESC, relname !~* 'order', length(relname), relname LIMIT 1
