/* Forgetting one buyer. */
#ifndef ACTIONS_ERASE_H
#define ACTIONS_ERASE_H

#include "actions/action.h"

enum { ERASE_KINDS = 4 };
extern const char *const erase_kinds[ERASE_KINDS];

/* Within db_begin. `kind` is one of those, and says what `id` is the id of. Returns what was
 * dropped, in words, or NULL. */
const char *action_erase(struct action action, const char *kind, const char *id, struct error *err);

#endif
