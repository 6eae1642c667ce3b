#include "operations/check.h"

#include "base/clock.h"
#include "store/mapping.h"
#include "store/schema.h"

enum { TIMEOUT_MS = 15000 };

static void add_rows(struct db *db, const char *sql, struct db_args args,
                     struct findings *findings) {
    struct error err;
    struct rows *rows = db_query(db, sql, args, &err);
    if (rows == NULL)
        findings_add(findings, LEVEL_FAILURE, "database",
                     "run this as the role that ran `paidonce migrate`, and that again", "%s",
                     err.detail);
    for (int i = 0; rows != NULL && i < rows_count(rows); i++) {
        enum level level = rows_boolean(rows, i, "holds")      ? LEVEL_OK
                           : rows_boolean(rows, i, "is_vital") ? LEVEL_FAILURE
                                                               : LEVEL_WARNING;
        findings_add(findings, level, rows_text(rows, i, "name"), rows_text(rows, i, "remedy"),
                     "%s", rows_text(rows, i, "finding"));
    }
    rows_free(rows);
}

void check_database(const struct config *config, struct db *db, struct findings *findings) {
    struct arena *arena = findings->arena;
    struct error err;
    db_set_timeout(db, TIMEOUT_MS);
    if (!db_begin(db, DB_WRITE, &err)) {
        bool of_schema = err.cause == CAUSE_DB_SCHEMA;
        findings_add(findings, LEVEL_FAILURE, of_schema ? "schema" : "database",
                     of_schema ? "run `paidonce migrate`, or correct mode or schema in [database]"
                               : "start PostgreSQL, or correct [database] url",
                     "%s", err.detail);
        return;
    }
    add_rows(
        db,
        "SELECT * FROM paidonce.check_orders($1) WHERE NOT $2 OR paidonce.orders_are_in_doubt($1)",
        DB_ARGS(mapping_of_orders(arena, &config->orders), findings->spares_orders ? "t" : "f"),
        findings);
    db_end(db, false, &err); /* with the trial update */

    add_rows(db, "SELECT * FROM paidonce.check_server($1, $2, $3)",
             DB_ARGS(schema_revision(), text_of_integer(arena, clock_unix()),
                     text_of_integer(arena, config->alerts.poller_silence_s)),
             findings);
    add_rows(db, "SELECT * FROM paidonce.check_scopes($1)",
             DB_ARGS(mapping_of_settings(arena, config)), findings);
    add_rows(db, "SELECT * FROM paidonce.check_backlog()", DB_NO_ARGS, findings);
    for (const struct handler *handler = config->handlers.items;
         handler < config->handlers.items + config->handlers.count; handler++)
        if (handler->kind == HANDLER_SQL)
            add_rows(db, "SELECT * FROM paidonce.check_handler($1, $2)",
                     DB_ARGS(handler->name, handler->function), findings);
}
