-- Proposes [orders] settings from the names and types of a table's columns. A proposal is certain unless another column
-- would have done as well. $1 the table; $2 the column of its total, if that has been chosen.
WITH columns AS (
    SELECT quote_ident(attname) AS name, attnum, typcategory, atttypid,
           lower(regexp_replace(attname, '[^[:alnum:]]', '', 'g')) AS plain,
           atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) OR
               format_type(atttypid, atttypmod) LIKE 'numeric(%,0)' AS is_whole,
           CASE WHEN atttypid = 'timestamp'::regtype THEN $$ AT TIME ZONE 'Etc/UTC'$$ ELSE '' END AS zone,
           EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND indnkeyatts = 1
                                          AND indkey[0] = attnum) AS is_key
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
), candidates (setting, value, rank, attnum) AS (
    SELECT 'id_column', name, (NOT is_key)::integer, attnum FROM columns WHERE is_key OR plain IN ('id', 'orderid')
    UNION ALL
    SELECT 'state_column', name, 0, CASE WHEN plain ~ 'pay' THEN -1 ELSE attnum END FROM columns
    WHERE (plain ~ '(state|status)$' AND plain !~ '^(ship|bill)') OR (plain IN ('paid', 'ispaid') AND typcategory = 'B')
    UNION ALL
    SELECT 'amount_column', name, (plain !~ '^(grand|order|amount)?total(amount|price|cents)?$')::integer, attnum
    FROM columns
    WHERE typcategory = 'N' AND plain ~ 'total|amount|price' AND plain !~ 'sub|tax|ship|discount|refund|net|paid'
    UNION ALL
    SELECT 'amount_unit', unit, 0, attnum
    FROM columns, unnest(CASE WHEN plain ~ 'cents|minor|pence' THEN '{minor}' WHEN is_whole THEN '{minor,major}'
                              ELSE '{major}' END::text[]) unit
    WHERE name = quote_ident((parse_ident($2))[1])
    UNION ALL
    SELECT 'currency_column', name, 0, attnum FROM columns WHERE plain ~ 'currency' AND typcategory IN ('S', 'E')
    UNION ALL
    SELECT CASE plain WHEN 'deletedat' THEN 'where' WHEN 'paidat' THEN 'paid_if' ELSE 'payable_if' END,
           format('o.%s IS %sNULL', name, CASE plain WHEN 'paidat' THEN 'NOT ' END), 0, attnum
    FROM columns WHERE plain IN ('deletedat', 'paidat', 'cancelledat', 'canceledat') AND typcategory = 'D'
    UNION ALL
    SELECT 'set_paid', string_agg(format('%s = %s%s', name, CASE plain WHEN 'paidat' THEN 'payment.time'
                                              ELSE 'now()' END,
                                         zone), ', ' ORDER BY attnum), 0, 0
    FROM columns WHERE plain IN ('paidat', 'updatedat') AND typcategory = 'D' HAVING count(*) > 0
)
SELECT DISTINCT ON (setting) setting, value, count(*) OVER (PARTITION BY setting, rank) = 1 AS is_certain
FROM candidates ORDER BY setting, rank, attnum, value DESC
