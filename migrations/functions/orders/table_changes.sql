-- Whether the shop's table is still what the mapping was bound to. It reads only the catalogue, without a lock.

-- The table's name, and those of its columns that the mapping mentions, each with its type.
CREATE OR REPLACE FUNCTION paidonce.orders_columns_used(p_mapping jsonb) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('table', name, 'types', (
        SELECT jsonb_object_agg(attname, typname) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = name::regclass AND attnum > 0 AND NOT attisdropped AND attname IN (
            SELECT coalesce(replace(word[1], '""', '"'), lower(word[2]))
            FROM jsonb_each_text(p_mapping), regexp_matches(value, $re$'[^']*'|"((?:[^"]|"")+)"|(\w+)$re$, 'g') word
            WHERE key ~ '(_column|_sql|_if)$|^set_|^where$')))
    FROM paidonce.orders_table(p_mapping) name
$$;

-- What has changed, in a sentence; NULL if nothing has.
CREATE OR REPLACE FUNCTION paidonce.orders_table_change() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN to_regclass(name) IS NULL THEN format('the table %s is gone', name)
                WHEN atttypid IS NULL THEN format('%s has no column %I any more', name, bound.key)
                ELSE format('the column %I of %s has changed from %s to %s', bound.key, name, bound.value, typname) END
    FROM paidonce.installation, LATERAL (SELECT order_columns->>'table') AS _ (name)
    CROSS JOIN LATERAL jsonb_each_text(order_columns->'types') bound
    LEFT JOIN pg_attribute ON attrelid = to_regclass(name) AND attname = bound.key AND NOT attisdropped
    LEFT JOIN pg_type t ON t.oid = atttypid
    WHERE typname IS DISTINCT FROM bound.value
    ORDER BY bound.key LIMIT 1
$$;
