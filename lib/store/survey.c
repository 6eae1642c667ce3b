#include "store/survey.h"

#include "base/embedded.h"

extern const struct embedded_file sql_survey[];

struct rows *survey_table(struct db *db, const char *table, struct error *err) {
    return db_query(db, sql_survey->text, DB_ARGS(table), err);
}

bool survey_states(struct db *db, struct arena *arena, const char *table, const char *column,
                   struct words *states, struct error *err) {
    const char *sql = arena_printf(
        arena,
        "WITH type AS (SELECT pg_typeof((SELECT %s FROM %s LIMIT 0))::oid)"
        " SELECT DISTINCT state FROM ("
        "  (SELECT %s::text COLLATE \"C\" FROM %s LIMIT 100000)"
        "  UNION ALL SELECT enumlabel::text FROM pg_enum WHERE enumtypid = (TABLE type)"
        "  UNION ALL SELECT unnest('{true,false}'::text[]) WHERE (TABLE type) = 'bool'::regtype"
        " ) AS seen (state) WHERE state <> '' ORDER BY state LIMIT 50",
        column, table, column, table);
    struct rows *rows = db_query(db, sql, DB_NO_ARGS, err);
    if (rows == NULL)
        return false;
    *states = (struct words){0};
    for (int i = 0; i < rows_count(rows); i++)
        *ARENA_PUSH(arena, *states) = arena_text(arena, rows_at(rows, i, 0));
    rows_free(rows);
    return true;
}
