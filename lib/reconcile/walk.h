/* Reconciliation by API, for a source that has one and an api_key. A run that applies keeps its
 * place in the database after each step, so the next goes on from there. */
#ifndef RECONCILE_WALK_H
#define RECONCILE_WALK_H

#include "reconcile/reconciliation.h"

/* For a person: from run->from, or as far back as the API reaches, to the end. */
bool walk_now(struct reconciliation *run, struct error *err);

/* For the poller: once a day, from a day before the last run, and for now only up to the deadline.
 */
bool walk_if_due(struct reconciliation *run, int64_t deadline_ms, struct error *err);

#endif
