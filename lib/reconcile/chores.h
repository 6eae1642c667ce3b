/* What the poller asks the providers, for each source that has an api_key. */
#ifndef RECONCILE_CHORES_H
#define RECONCILE_CHORES_H

#include "intake/chores.h"

/* Fetches the objects behind items of `attention` that an event alone could not decide. */
chore chore_look_up;
/* The daily reconciliation, which books what never arrived. */
chore chore_reconcile;

#endif
