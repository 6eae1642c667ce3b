/* Who does something by hand, and why. */
#ifndef CLI_ACTION_H
#define CLI_ACTION_H

#include "cli/command.h"

struct action {
    const char *actor, *reason;
};

/* For the flags of a command that changes something. */
/* clang-format off */
#define ACTION_FLAGS                                                                               \
    {"reason", "WHY", "why; kept in the log of actions"},                                          \
    {"by", "NAME", "who, if not the user who runs this"}
/* clang-format on */

/* Without a `default_reason`, --reason is required. */
bool action_read(const struct invocation *call, const char *default_reason, struct action *action,
                 struct error *err);

/* As command_source, but "manual" is a source too: that of money which passed through no provider.
 */
const struct source *action_source(const struct invocation *call, struct error *err);

/* Logs it, within the transaction that does it. `detail` may be NULL. */
bool action_log(struct db *db, struct action action, const char *command, const char *subject,
                const char *detail, struct error *err);

#endif
