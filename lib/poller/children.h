/* The poller's child processes that have not been reaped yet. */
#ifndef POLLER_CHILDREN_H
#define POLLER_CHILDREN_H

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* A child serves one handler, source or task of upkeep respectively, which is known by its name. */
enum child_role { CHILD_WORKER, CHILD_FETCHER, CHILD_UPKEEP };

struct child {
    pid_t process;
    enum child_role role;
    uint64_t name_hash; /* which outlives a configuration */
    bool is_shared;     /* a worker that counts against [outbox] concurrency */
    bool is_leaving;
};

/* Starts as {0}. The owner frees `items`. */
struct children {
    struct child *items;
    size_t count;
};

/* Calls child_start. Returns the new row, which lasts until the table next changes, or NULL. A host
 * may limit the number of processes, so a later try may work once another child has ended. */
struct child *children_start(struct children *children, enum child_role role, const char *name,
                             bool (*work)(void *user), void *user, struct error *err);
/* Takes out the row of a process that has ended, and returns it; all zero if there is none. */
struct child children_remove(struct children *children, pid_t ended);

/* In both, a `name` of NULL stands for any. */
bool child_serves(const struct child *child, enum child_role role, const char *name);
int64_t children_count(const struct children *children, enum child_role role, const char *name);

/* Tells it to stop. A worker finishes its job first, and a fetcher its fetch. */
void child_dismiss(struct child *child);

#endif
