#include "console/setup.h"

#include "operations/check.h"
#include "store/migrate.h"

static void add_endpoints(struct visit *visit) {
    const char *host = exchange_variable(visit->exchange, "HTTP_HOST");
    for (size_t i = 0; i < visit->config->sources.count; i++) {
        const struct source *source = &visit->config->sources.items[i];
        struct json_object *row = json_add_row(visit->data, "endpoints");
        json_add_text(row, "source", source->name);
        json_add_boolean(row, "is_guessed", source->public_url == NULL);
        json_add_text(row, "url",
                      source->public_url ? source->public_url
                                         : arena_printf(&visit->arena, "https://%s/hooks/%s",
                                                        host ? host : "YOUR-SITE", source->name));
    }
}

/* A console with its own role also has its own configuration, so checking that would say nothing
 * about the responder's. */
static bool has_own_role(struct visit *visit) {
    return text_equal(db_value(visit->db, &visit->arena,
                               "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class"
                               " WHERE oid = to_regclass('paidonce.installation')",
                               DB_NO_ARGS, &(struct error){0}),
                      "f");
}

/* With the file as it is now, and its secrets, as the responder would read it. */
static void check(struct visit *visit, struct findings *findings) {
    struct error err;
    struct config *config;
    struct db *db =
        db_open_configured(visit->config->path, CONFIG_WITH_SECRETS, &config, NULL, &err);
    if (db == NULL) {
        findings_add(findings, LEVEL_FAILURE, "configuration", "correct that file", "%s",
                     err.detail);
        return;
    }
    const char *failure = migrate_last_failure(config, findings->arena);
    if (failure != NULL)
        findings_add(findings, LEVEL_FAILURE, "migrate",
                     "mend that, and wait for the poller's next run", "%s", failure);
    check_host(config, findings);
    check_database(config, db, findings);
    db_close(db);
    config_free(config);
}

/* Adds `findings` of that level or worse, the worst first. */
static void add_findings(struct visit *visit, enum level least) {
    static const char *const levels[] = {"ok", "warning", "failure"};
    struct findings findings = {.arena = &visit->arena, .spares_orders = least == LEVEL_FAILURE};
    if (!has_own_role(visit))
        check(visit, &findings);
    for (int level = LEVEL_FAILURE; level >= (int)least; level--)
        for (size_t i = 0; i < findings.count; i++) {
            struct finding finding = findings.items[i];
            if ((int)finding.level != level)
                continue;
            struct json_object *row = json_add_row(visit->data, "findings");
            json_add_text(row, "level", levels[level]);
            json_add_text(row, "name", finding.name);
            json_add_text(row, "text", finding.text);
            json_add_text(row, "remedy", finding.remedy);
        }
}

void setup_add_failures(struct visit *visit) {
    add_findings(visit, LEVEL_FAILURE);
}

bool setup_read(struct visit *visit, struct error *err) {
    (void)err;
    add_endpoints(visit);
    json_add_boolean(visit->data, "auto_migrate", visit->config->database.auto_migrate);
    add_findings(visit, LEVEL_OK);
    return true;
}
