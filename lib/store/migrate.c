#include "store/migrate.h"

#include "base/encoding.h"
#include "store/mapping.h"
#include "store/schema.h"

#include <string.h>

/* The files of migrations/: bootstrap.sql; NNNN_name.sql; functions/ and then views/. */
extern const struct embedded_file sql_bootstrap[], sql_history[], sql_current[];

static void add_files(struct buffer *sql, struct arena *arena) {
    struct buffer current = {0};
    for (const struct embedded_file *file = sql_current; file->name != NULL; file++)
        buffer_printf(&current, "\n%s", file->text);

    buffer_printf(sql, "%s\nCALL paidonce.migration_begin('{", sql_bootstrap->text);
    for (const struct embedded_file *file = sql_history; file->name != NULL; file++)
        buffer_printf(sql, "%s%s", file == sql_history ? "" : ",", file->name);
    buffer_printf(sql, "}', %s, '%s');\n", schema_revision(),
                  sha256_hex(arena, buffer_span(&current)));
    for (const struct embedded_file *file = sql_history; file->name != NULL; file++)
        buffer_printf(sql, "\nCALL paidonce.migration_apply('%s', '%s', $file$\n%s$file$);\n",
                      file->name, sha256_hex(arena, (struct span){file->text, file->size}),
                      file->text);
    buffer_add_text(sql, buffer_text(&current));
    buffer_free(&current);
}

/* No $ is left in the text, so nothing in it can end the quoting. */
static void add_json_literal(struct buffer *out, const char *json) {
    buffer_add_text(out, "$json$");
    for (; *json != '\0'; json++)
        if (*json == '$')
            buffer_add_text(out, "\\u0024");
        else
            buffer_add(out, json, 1);
    buffer_add_text(out, "$json$");
}

void migrate_script(const struct config *config, struct buffer *out) {
    const char *schema = config->database.schema;
    struct arena arena = {0};
    struct buffer files = {0};
    add_files(&files, &arena);
    buffer_add_text(out, "BEGIN ISOLATION LEVEL READ COMMITTED;\n\n");
    schema_qualify(out, schema, buffer_text(&files));
    buffer_printf(out, "\nCALL %s.install('%s', ", schema, database_mode(&config->database));
    add_json_literal(out, mapping_of_orders(&arena, &config->orders));
    buffer_printf(out, ");\nCALL %s.configure(", schema);
    add_json_literal(out, mapping_of_settings(&arena, config));
    buffer_add_text(out, ");\n\nCOMMIT;\n");
    buffer_free(&files);
    arena_free(&arena);
}

bool migrate_run(struct db *db, const struct config *config, struct error *err) {
    struct buffer script = {0};
    migrate_script(config, &script);
    db_skip_handshake(db);
    db_set_timeout(db, DB_LONG_TIMEOUT_MS);
    bool ok = db_script(db, buffer_text(&script), err);
    db_set_timeout(db, DB_TIMEOUT_MS);
    buffer_free(&script);
    if (!ok && err->cause == CAUSE_CONFIG) {
        struct db_blame blame = db_blame(db);
        bool of_orders = strcmp(blame.section, "orders") == 0;
        ini_locate(err, of_orders ? config->orders.section : config->database.section, blame.key);
    }
    return ok;
}
