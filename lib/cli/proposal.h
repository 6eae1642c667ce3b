/* The [orders] section that `init` proposes from the real table, and has confirmed. */
#ifndef CLI_PROPOSAL_H
#define CLI_PROPOSAL_H

#include "base/json.h"
#include "cli/command.h"

/* Adds each setting to `answers` under its name, and nothing for the built-in table. */
bool proposal_make(const struct invocation *call, struct db *db, struct json_object *answers,
                   struct error *err);

#endif
