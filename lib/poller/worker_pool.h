/* The poller's workers, started while there are jobs for them. An idle poller so holds one
 * connection, and a job that kills its worker stops no other.
 *
 * A handler with a `concurrency` has that many workers to itself. The others share [outbox]
 * concurrency evenly, and each of them may always have one, so that none can starve another. */
#ifndef POLLER_WORKER_POOL_H
#define POLLER_WORKER_POOL_H

#include "poller/children.h"
#include "poller/worker.h"
#include "store/db.h"

/* Takes back lost jobs, routes new ones, and starts a worker for each that could start now, as far
 * as there is room. `settings` needs no handler. `*has_unrouted` says whether more jobs wait to be
 * routed, so that the next call should come at once. */
bool worker_pool_fill(struct children *children, struct db *db, struct worker_settings settings,
                      bool *has_unrouted, struct error *err);

#endif
