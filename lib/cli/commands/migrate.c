#include "store/migrate.h"
#include "cli/command.h"

static bool run(struct invocation *call, struct error *err) {
    if (command_flag(call, "print") != NULL) {
        struct buffer script = {0};
        bool ok = migrate_script(call->config, &script, err);
        fputs(buffer_text(&script), stdout);
        buffer_free(&script);
        return ok;
    }
    if (command_flag(call, "if-due") != NULL)
        return migrate_if_due(call->config, err);
    if (!migrate_run(call->db, call->config, err))
        return false;
    const char *schema = call->config->database.schema, *table = call->config->orders.table;
    printf("Schema %s is up to date, in %s mode; orders are in %s.\n", schema,
           database_mode(&call->config->database),
           table ? table : arena_printf(call->arena, "%s.orders", schema));
    return true;
}

const struct command command_migrate = {
    .usage = {.name = "migrate",
              .summary = "Install or upgrade the schema, and bind the orders table.\n"
                         "Safe to repeat. Run it after an upgrade, and after a change to [orders].",
              .flags =
                  (const struct flag[]){
                      {"print", NULL, "print the SQL, for a web SQL box, and do not connect"},
                      {"if-due", NULL,
                       "for scripts: only if it is due and auto_migrate allows it; fails if it "
                       "stays due"},
                      {0}},
              .examples = "paidonce migrate\n"
                          "paidonce migrate --print > install.sql\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_SECRETS,
    .run = run,
};
