#include "cli/action.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static const char *user_name(struct arena *arena) {
    static const char *const variables[] = {"SUDO_USER", "LOGNAME", "USER"};
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name != NULL && *name != '\0')
            return name;
    }
    const struct passwd *user = getpwuid(getuid());
    return user ? arena_text(arena, user->pw_name)
                : arena_printf(arena, "uid %ju", (uintmax_t)getuid());
}

bool action_read(const struct invocation *call, const char *default_reason, struct action *action,
                 struct error *err) {
    const char *actor = command_flag(call, "by"), *reason = command_flag(call, "reason");
    *action =
        (struct action){actor ? actor : user_name(call->arena), reason ? reason : default_reason};
    return (action->reason != NULL && text_trim(span_of(action->reason)).size > 0) ||
           FAIL(err, CAUSE_USAGE, "say why, with --reason");
}

const struct source *action_source(const struct invocation *call, struct error *err) {
    static const struct source manual = {.name = "manual", .scope = "manual"};
    const char *name = command_operand(call, 0);
    bool by_hand = text_equal(name, manual.name) && config_source(call->config, name) == NULL;
    return by_hand ? &manual : command_source(call, err);
}

bool action_log(struct db *db, struct action action, const char *command, const char *subject,
                const char *detail, struct error *err) {
    return db_exec(db, "SELECT paidonce.action_log($1, $2, $3, $4, $5)",
                   DB_ARGS(action.actor, action.reason, command, subject, detail), err);
}
