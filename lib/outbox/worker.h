/* One of the poller's processes: runs jobs one after another, on a connection of its own. */
#ifndef OUTBOX_WORKER_H
#define OUTBOX_WORKER_H

#include "config/config.h"

struct worker_orders {
    const struct config *config;
    const char *poller; /* from queue_describe */
    int64_t linger_ms;  /* how long to keep looking once there is no job */
    void (*complain)(const struct error *err);
};

/* For child_start, with a struct worker_orders. Ends when idle or told to stop, but never within a
 * job. False if the database failed it; a job that fails is only complained of. */
bool worker_run(void *orders);

/* Between two looks at an idle queue. */
enum { WORKER_POLL_MS = 100 };

#endif
