/* Who does something by hand, and why, as the command line says it. */
#ifndef CLI_ACTION_H
#define CLI_ACTION_H

#include "actions/action.h"
#include "cli/command.h"

/* For the flags of a command that changes something. */
/* clang-format off */
#define ACTION_FLAGS                                                                               \
    {"reason", "WHY", "why; kept in the log of actions"},                                          \
    {"by", "NAME", "who, if not the user who runs this"}
/* clang-format on */

/* Without a `default_reason`, --reason is required. */
bool action_read(const struct invocation *call, const char *default_reason, struct action *action,
                 struct error *err);

#endif
