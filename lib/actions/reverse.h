/* Cancelling a ledger entry with an opposite one. */
#ifndef ACTIONS_REVERSE_H
#define ACTIONS_REVERSE_H

#include "actions/action.h"

/* Gives the new entry's id in `*booked`. Fails if the entry has been reversed already. It has a
 * transaction of its own. */
bool action_reverse(struct action action, const char *entry_id, const char **booked,
                    struct error *err);

#endif
