#include "actions/action.h"

const struct source *action_source(const struct config *config, const char *name,
                                   struct error *err) {
    static const struct source manual = {.name = "manual", .scope = "manual"};
    const struct source *source = config_source(config, name);
    if (source == NULL && !text_equal(name, manual.name)) {
        error_set(err, CAUSE_USAGE, "%s has no [source %s]", config->path, name);
        return NULL;
    }
    return source ? source : &manual;
}

bool action_log(struct action action, const char *command, const char *subject, const char *detail,
                struct error *err) {
    return db_exec(action.db, "SELECT paidonce.action_log($1, $2, $3, $4, $5)",
                   DB_ARGS(action.actor, action.reason, command, subject, detail), err);
}
