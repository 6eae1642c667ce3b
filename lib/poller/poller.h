/* The poller: one process that looks for work, and starts workers and upkeep to do it. */
#ifndef POLLER_POLLER_H
#define POLLER_POLLER_H

#include "base/error.h"

#include <stdint.h>

struct poller_options {
    const char *config_path;
    bool follow;         /* else one pass */
    int64_t deadline_ms; /* after which nothing is started */
    /* Tells the operator of a fault that does not stop the poller. */
    void (*print)(const struct error *err);
};

/* False if it could not do its own work; `err` has no cause if that has been printed already. */
bool poller_run(struct poller_options options, struct error *err);

#endif
