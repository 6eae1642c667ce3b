/* The poller's workers, started while there are jobs for them. An idle poller so holds one
 * connection, and a job that kills its worker stops no other.
 *
 * A handler with a `concurrency` has that many workers to itself. The others share [outbox]
 * concurrency evenly, and each of them may always have one, so that none can starve another. */
#ifndef POLLER_WORKER_POOL_H
#define POLLER_WORKER_POOL_H

#include "poller/worker.h"
#include "store/db.h"

#include <sys/types.h>

/* Starts as {0}, and needs worker_pool_free. */
struct worker_pool {
    struct arena arena;
    struct pool_worker {
        pid_t process;    /* 0: the place is free */
        uint64_t handler; /* a hash of its name, which outlives a configuration */
        bool is_shared, is_leaving;
    } * items;
    size_t count;
    bool has_more; /* jobs wait to be routed, so the next call need not wait */
};

/* Takes back lost jobs, routes new ones, and starts a worker for each that could start now, as far
 * as there is room. `settings` needs no handler. */
bool worker_pool_fill(struct worker_pool *pool, struct db *db, struct worker_settings settings,
                      struct error *err);

/* Notes that a process has ended, if it is one of these. */
void worker_pool_forget(struct worker_pool *pool, pid_t ended);
/* Tells all to stop. Each finishes its job first. */
void worker_pool_stop(struct worker_pool *pool);
bool worker_pool_is_idle(const struct worker_pool *pool);
void worker_pool_free(struct worker_pool *pool);

#endif
