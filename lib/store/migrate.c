#include "store/migrate.h"

#include "base/encoding.h"
#include "base/file.h"
#include "store/mapping.h"
#include "store/schema.h"

#include <string.h>
#include <unistd.h>

enum { LOOK_TIMEOUT_MS = 10000 };

/* In the spool folder, for the console of someone who does not get cron's mail. */
static const char failure_file[] = ".migrate-failure";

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

/* The first source that reports debits, or "". Its name needs no escaping. */
static const char *spend_source(const struct config *config) {
    for (size_t i = 0; i < config->sources.count; i++)
        if (provider_rule_for(&config->sources.items[i].provider, FACT_DEBIT) != NULL)
            return config->sources.items[i].name;
    return "";
}

bool migrate_script(const struct config *config, struct buffer *out, struct error *err) {
    if (!orders_require_checks(&config->orders, err))
        return false;
    const char *schema = config->database.schema;
    struct arena arena = {0};
    struct buffer files = {0};
    add_files(&files, &arena);
    buffer_add_text(out, "BEGIN ISOLATION LEVEL READ COMMITTED;\n\n");
    schema_qualify(out, schema, buffer_text(&files));
    buffer_printf(out, "\nCALL %s.install('%s', ", schema, database_mode(&config->database));
    add_json_literal(out, mapping_of_orders(&arena, &config->orders));
    buffer_printf(out, ");\nCALL %s.install_settings(", schema);
    add_json_literal(out, mapping_of_settings(&arena, config));
    buffer_printf(out, ", '%s');\n\nCOMMIT;\n", spend_source(config));
    buffer_free(&files);
    arena_free(&arena);
    return true;
}

static const struct ini_section *blamed_section(const struct config *config, const char *name) {
    const char *source_name = text_after(name, "source ");
    const struct source *source = source_name ? config_source(config, source_name) : NULL;
    return source                       ? source->section
           : text_equal(name, "orders") ? config->orders.section
                                        : config->database.section;
}

bool migrate_run(struct db *db, const struct config *config, struct error *err) {
    struct buffer script = {0};
    if (!migrate_script(config, &script, err))
        return false;
    db_skip_handshake(db);
    db_set_timeout(db, DB_LONG_TIMEOUT_MS);
    bool ok = db_script(db, buffer_text(&script), err);
    db_set_timeout(db, DB_TIMEOUT_MS);
    buffer_free(&script);
    if (!ok && err->cause == CAUSE_CONFIG) {
        struct db_blame blame = db_blame(db);
        ini_locate(err, blamed_section(config, blame.section), blame.key);
    }
    return ok;
}

/* The handshake refuses a schema that is absent or too old. */
static bool is_current(struct db *db, const struct config *config, struct arena *arena,
                       struct error *err) {
    db_set_timeout(db, LOOK_TIMEOUT_MS);
    const char *is_bound = db_value(db, arena,
                                    "SELECT orders = $1 AND paidonce.orders_table_change() IS NULL"
                                    " FROM paidonce.installation",
                                    DB_ARGS(mapping_of_orders(arena, &config->orders)), err);
    return is_bound != NULL && (text_equal(is_bound, "t") ||
                                FAIL(err, CAUSE_DB_SCHEMA,
                                     "[orders] or its table has changed; run `paidonce migrate`"));
}

static const char *failure_path(const struct config *config, struct arena *arena) {
    return arena_printf(arena, "%s/%s", config->spool.dir, failure_file);
}

bool migrate_if_due(const struct config *config, struct error *err) {
    struct db *db = db_open(&config->database, err);
    if (db == NULL)
        return false;
    struct arena arena = {0};
    bool ok = is_current(db, config, &arena, err);
    if (!ok && err->cause == CAUSE_DB_SCHEMA && config->database.auto_migrate) {
        ok = migrate_run(db, config, err);
        if (!ok)
            file_replace(config->spool.dir, failure_file, span_of(err->detail), &(struct error){0});
    }
    if (ok) {
        unlink(failure_path(config, &arena));
        *err = (struct error){0};
    }
    arena_free(&arena);
    db_close(db);
    return ok;
}

const char *migrate_last_failure(const struct config *config, struct arena *arena) {
    struct buffer text = {0};
    struct error err;
    bool exists = config->database.auto_migrate &&
                  file_read(failure_path(config, arena), sizeof err.detail, &text, &err);
    const char *failure = exists ? text_as_utf8(arena, buffer_span(&text)) : NULL;
    buffer_free(&text);
    return failure;
}
