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
        (struct action){call->config, call->db, call->arena, actor ? actor : user_name(call->arena),
                        reason ? reason : default_reason};
    return (action->reason != NULL && text_trim(span_of(action->reason)).size > 0) ||
           FAIL(err, CAUSE_USAGE, "say why, with --reason");
}
