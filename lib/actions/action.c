#include "actions/action.h"

#include "store/sources.h"

const struct source *action_source(struct action action, const char *name, struct error *err) {
    static const struct source manual = {.name = "manual", .scope = "manual"};
    const struct source *source = config_source(action.config, name);
    if (source != NULL || text_equal(name, manual.name))
        return source ? source : &manual;
    const char *scope = sources_former_scope(action.db, action.arena, name, err);
    if (text_equal(scope, ""))
        error_set(err, CAUSE_USAGE, "%s has no [source %s]", action.config->path, name);
    if (scope == NULL || *scope == '\0')
        return NULL;
    struct source *former = arena_alloc(action.arena, sizeof *former);
    *former = (struct source){.name = name, .scope = scope};
    source = config_source_of_scope(action.config, scope);
    return source ? source : former;
}

const struct source *action_provider(struct action action, const char *name, struct error *err) {
    const struct source *source = action_source(action, name, err);
    if (source == NULL || source->section != NULL)
        return source;
    error_set(err, CAUSE_USAGE, "%s has no [source %s]", action.config->path, name);
    return NULL;
}

bool action_log(struct action action, const char *command, const char *subject, const char *detail,
                struct error *err) {
    return db_exec(action.db, "SELECT paidonce.action_log($1, $2, $3, $4, $5)",
                   DB_ARGS(action.actor, action.reason, command, subject, detail), err);
}
