/* One of the poller's processes: runs one handler's jobs, one after another, on a connection of its
 * own. */
#ifndef POLLER_WORKER_H
#define POLLER_WORKER_H

#include "config/config.h"

struct worker_settings {
    const struct config *config;
    const struct handler *handler;
    /* A timestamp of the database's. A job that has failed before must have been due by then. */
    const char *retries_until;
    int64_t linger_ms; /* how long to keep looking once there is no job */
};

/* For child_start, with a struct worker_settings. Ends when idle or told to stop, but never within
 * a job. False if the database failed it; a job that fails is only logged. */
bool worker_run(void *settings);

/* Between two looks at an idle queue. */
enum { WORKER_POLL_MS = 100 };

#endif
