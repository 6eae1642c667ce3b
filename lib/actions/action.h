/* What a person does by hand, from the command line or the console. Each action is logged with who
 * did it and why, in the transaction that does it, and does nothing more if it is repeated. Unless
 * its header says otherwise, it may be called within db_begin, to be tried out and rolled back. */
#ifndef ACTIONS_ACTION_H
#define ACTIONS_ACTION_H

#include "config/config.h"
#include "store/db.h"

struct action {
    const struct config *config;
    struct db *db;
    struct arena *arena; /* for what an action returns */
    const char *actor, *reason;
};

/* The configured source of that name or, for "manual", that of money which passed through no
 * provider. A former name leads to today's source of its scope, or to a bare name and scope. NULL
 * with CAUSE_USAGE if there is none. */
const struct source *action_source(struct action action, const char *name, struct error *err);
/* Likewise, but only a configured one, which has rules to read a body or an export with. */
const struct source *action_provider(struct action action, const char *name, struct error *err);

/* For an action whose subject has no known scope. `detail` may be NULL. */
bool action_log(struct action action, const char *command, const char *subject, const char *detail,
                struct error *err);

#endif
