/* The poller's processes that fetch what notices name. Each source has its own, started while it
 * has notices that are due, so that an API that hangs holds up no other. */
#ifndef POLLER_FETCHERS_H
#define POLLER_FETCHERS_H

#include "poller/children.h"
#include "poller/task.h"

/* Starts one more for each source that has room for it, and a notice that was due by `until`, a
 * timestamp of the database's. `context` has the poller's own connection. */
bool fetchers_fill(struct children *children, struct task_context context, const char *until,
                   struct error *err);

#endif
