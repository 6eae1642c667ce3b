/* The poller's child processes: workers, started while there are jobs for them, and one for the
 * chores. An idle poller so holds few connections, and a job that kills its worker stops no other.
 */
#ifndef OUTBOX_CREW_H
#define OUTBOX_CREW_H

#include "outbox/worker.h"
#include "store/db.h"

#include <sys/types.h>

/* Starts as {0}. */
struct crew {
    pid_t workers[OUTBOX_MAX_CONCURRENCY];
    int64_t worker_count;
    pid_t chores; /* 0 if it is not running */
    bool failed;  /* any of them, ever */
};

/* Notes which processes have ended. */
void crew_reap(struct crew *crew, void (*complain)(const struct error *err));
/* Starts a worker for each job that could start now, up to the concurrency. */
bool crew_hire(struct crew *crew, struct db *db, struct worker_orders *orders, struct error *err);
/* Tells all to stop. A worker finishes its job first. */
void crew_dismiss(const struct crew *crew);
bool crew_is_gone(const struct crew *crew);

#endif
