/* Cancelling a ledger entry with an opposite one. */
#ifndef ACTIONS_REVERSE_H
#define ACTIONS_REVERSE_H

#include "actions/action.h"

/* Within db_begin. Gives the new entry's id in `*booked`. A refund that was booked in parts is
 * reversed as a whole. Fails if the entry has been reversed already. */
bool action_reverse(struct action action, const char *entry_id, const char **booked,
                    struct error *err);

#endif
