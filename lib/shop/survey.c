#include "shop/survey.h"

#include "base/embedded.h"
#include "store/mapping.h"
#include "store/schema.h"

extern const struct embedded_file sql_survey[], known_shops[];

static const char *sql(const char *name) {
    const struct embedded_file *file = memory_must((void *)embedded_find(sql_survey, name));
    return file->text;
}

struct proposal survey_proposal(struct survey survey, const char *setting) {
    for (size_t i = 0; i < survey.count; i++)
        if (text_equal(survey.items[i].setting, setting))
            return survey.items[i];
    return (struct proposal){.setting = setting};
}

/* A file of known/ has a [shop] section, the [orders] section to write, and perhaps a [source]. */
static bool try_known(struct db *db, struct arena *arena, const struct embedded_file *file,
                      struct survey *survey, struct error *err) {
    struct ini_file ini;
    if (!ini_file_parse(arena, file->name, (struct span){file->text, file->size}, &ini, err))
        return false;
    const struct ini_section *shop = &ini.items[0], *orders = &ini.items[1];
    for (const struct ini_entry *entry = shop->entries.items;
         entry < shop->entries.items + shop->entries.count; entry++) {
        const char *has = text_equal(entry->key, "has")
                              ? db_value(db, arena, sql("has"), DB_ARGS(entry->value), err)
                              : "t";
        if (!text_equal(has, "t"))
            return has != NULL;
    }
    if (ini.count > 2) {
        survey->provider = ini_find(&ini.items[2], "provider")->value;
        survey->order_field = ini_find(&ini.items[2], "order_field")->value;
    }
    survey->title = ini_find(shop, "title")->value;
    survey->advice = ini_find(shop, "advice")->value;
    for (size_t i = 0; i < orders->entries.count; i++) {
        const struct ini_entry *entry = &orders->entries.items[i];
        if (text_to_count(span_of(entry->value), &(int64_t){0}))
            survey->lacks_states = true;
        else
            *ARENA_PUSH(arena, *survey) = (struct proposal){entry->key, entry->value, true};
    }
    return true;
}

/* Frees the rows, which have a value and is_certain, and a setting unless one is given. */
static bool add_rows(struct arena *arena, struct rows *rows, const char *setting,
                     struct survey *survey) {
    for (int i = 0; rows != NULL && i < rows_count(rows); i++)
        *ARENA_PUSH(arena, *survey) = (struct proposal){
            setting ? setting : arena_text(arena, rows_text(rows, i, "setting")),
            arena_text(arena, rows_text(rows, i, "value")), rows_boolean(rows, i, "is_certain")};
    bool ok = rows != NULL;
    rows_free(rows);
    return ok;
}

bool survey_shop(struct db *db, struct arena *arena, struct survey *survey, struct error *err) {
    *survey = (struct survey){0};
    for (const struct embedded_file *file = known_shops;
         file->name != NULL && survey->title == NULL; file++)
        if (!try_known(db, arena, file, survey, err))
            return false;
    return survey->title != NULL ||
           add_rows(arena, db_query(db, sql("tables"), DB_NO_ARGS, err), "table", survey);
}

const char *survey_table_name(struct db *db, struct arena *arena, const char *table,
                              struct error *err) {
    return db_value(db, arena,
                    "SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class"
                    " WHERE oid = to_regclass($1)",
                    DB_ARGS(table), err);
}

bool survey_columns(struct db *db, struct arena *arena, const char *table,
                    const char *amount_column, struct survey *survey, struct error *err) {
    *survey = (struct survey){0};
    return add_rows(arena, db_query(db, sql("settings"), DB_ARGS(table, amount_column), err), NULL,
                    survey);
}

bool survey_states(struct db *db, struct arena *arena, const char *table, const char *column,
                   struct words *states, struct error *err) {
    const char *query = arena_printf(
        arena,
        "WITH type AS (SELECT pg_typeof((SELECT %s FROM %s LIMIT 0))::oid)"
        " SELECT DISTINCT state FROM ("
        "  (SELECT %s::text COLLATE \"C\" FROM %s LIMIT 100000)"
        "  UNION ALL SELECT enumlabel::text FROM pg_enum WHERE enumtypid = (TABLE type)"
        "  UNION ALL SELECT unnest('{true,false}'::text[]) WHERE (TABLE type) = 'bool'::regtype"
        "  UNION ALL SELECT (regexp_matches(pg_get_constraintdef(c.oid), $$'([^']+)'$$, 'g'))[1]"
        "   FROM pg_constraint c JOIN pg_attribute ON attrelid = conrelid AND conkey = "
        "ARRAY[attnum]"
        "   WHERE conrelid = $1::regclass AND contype = 'c' AND attname = (parse_ident($2))[1]"
        " ) AS seen (state) WHERE state <> '' ORDER BY state LIMIT 50",
        column, table, column, table);
    struct rows *rows = db_query(db, query, DB_ARGS(table, column), err);
    if (rows == NULL)
        return false;
    *states = (struct words){0};
    for (int i = 0; i < rows_count(rows); i++)
        *ARENA_PUSH(arena, *states) = arena_text(arena, rows_at(rows, i, 0));
    rows_free(rows);
    return true;
}

bool survey_try(struct db *db, struct arena *arena, const char *table, const char *column,
                const char *value, struct error *err) {
    return value
               ? db_exec(db,
                         arena_printf(arena, "SELECT FROM %s WHERE %s = $1 LIMIT 0", table, column),
                         DB_ARGS(value), err)
               : db_exec(db, arena_printf(arena, "SELECT %s FROM %s LIMIT 0", column, table),
                         DB_NO_ARGS, err);
}

struct rows *survey_preview(const struct config *config, struct error *err) {
    struct database_config scratch = config->database;
    scratch.schema = "pg_temp";
    struct db *db = db_open(&scratch, err);
    if (db == NULL)
        return NULL;
    struct arena arena = {0};
    struct buffer script = {0};
    buffer_add_text(&script, "SET LOCAL check_function_bodies = off;");
    schema_qualify(&script, scratch.schema, sql("mapping"));
    schema_qualify(&script, scratch.schema, sql("preview"));
    db_skip_handshake(db);
    struct rows *rows = db_begin(db, DB_WRITE, err) && db_script(db, script.data, err)
                            ? db_query(db, "SELECT * FROM paidonce.orders_preview($1)",
                                       DB_ARGS(mapping_of_orders(&arena, &config->orders)), err)
                            : NULL;
    if (rows == NULL && err->cause == CAUSE_CONFIG)
        ini_locate(err, config->orders.section, db_blame(db).key);
    db_close(db); /* which rolls back */
    buffer_free(&script);
    arena_free(&arena);
    return rows;
}
