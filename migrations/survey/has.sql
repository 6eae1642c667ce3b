-- Whether the database has what a line `has = TABLE: COLUMN, COLUMN TYPE` of a known shop lists. $1 the line
SELECT bool_and(EXISTS (
    SELECT FROM pg_attribute
    WHERE attrelid = to_regclass(split_part($1, ':', 1)) AND attname = split_part(wanted, ' ', 1)
      AND split_part(wanted, ' ', 2) IN ('', atttypid::regtype::text)))
FROM unnest(string_to_array(split_part($1, ': ', 2), ', ')) wanted
