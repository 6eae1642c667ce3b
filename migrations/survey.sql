-- For `paidonce init`, before anything is installed: proposes the [orders] settings from the
-- catalogue. $1 is the table, or NULL to look for one. No row means that none looks like orders.
WITH columns AS (
    SELECT c.oid, c.relname, a.attname, a.attnum, t.typcategory, a.atttypid,
           lower(regexp_replace(a.attname, '[^[:alnum:]]', '', 'g')) AS plain,
           EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary AND i.indnkeyatts = 1 AND i.indkey[0] = a.attnum) AS is_key
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    WHERE CASE WHEN $1::text IS NOT NULL THEN c.oid = to_regclass($1)
               ELSE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relname ~* '(order|purchase|invoice|booking)s?$'
                    AND n.nspname <> 'information_schema' AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'event_log')
                    AND has_table_privilege(c.oid, 'SELECT') END
), tables AS (
    SELECT oid, relname,
           (array_agg(attname ORDER BY is_key DESC, attnum) FILTER (WHERE is_key OR plain IN ('id', 'orderid')))[1] AS id,
           (array_agg(attname ORDER BY plain !~ 'pay', plain NOT IN ('state', 'status'), attnum)
                FILTER (WHERE plain ~ '(state|status)$' AND plain !~ '^(ship|bill)' OR plain IN ('paid', 'ispaid')))[1] AS state,
           (array_agg(attname ORDER BY plain !~ '^(grand|order)?total(amount|price|cents)?$', attnum)
                FILTER (WHERE typcategory = 'N' AND plain ~ 'total|amount|price' AND plain !~ 'sub|tax|ship|discount|refund|net'))[1] AS amount,
           (array_agg(attname ORDER BY attnum) FILTER (WHERE plain ~ 'currency' AND typcategory IN ('S', 'E')))[1] AS currency
    FROM columns GROUP BY oid, relname
)
SELECT format('%s.%I', (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = t.oid), relname) AS table,
       quote_ident(id) AS id_column, quote_ident(state) AS state_column, quote_ident(amount) AS amount_column,
       (SELECT CASE WHEN atttypid IN ('int4'::regtype, 'int8'::regtype) THEN 'minor' ELSE 'major' END
        FROM columns WHERE oid = t.oid AND attname = amount) AS amount_unit,
       quote_ident(currency) AS currency_column
FROM tables t
WHERE $1 IS NOT NULL OR state IS NOT NULL
ORDER BY relname !~* '^orders?$', relname !~* 'order', length(relname), relname LIMIT 1
