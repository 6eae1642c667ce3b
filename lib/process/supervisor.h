/* Keeps programs running in the foreground, and stops them in good order. */
#ifndef PROCESS_SUPERVISOR_H
#define PROCESS_SUPERVISOR_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Set the first four, and zero the rest. Its standard error goes to standard output. */
struct service {
    const char *const *argv; /* an absolute path first, NULL last */
    int listener;            /* a socket for its descriptor 0, or -1 */
    int stop_signal;
    bool stops_last; /* since the others need it until they have ended */

    pid_t pid; /* 0 while it does not run */
    int starts;
    int64_t started_ms;
};

struct services {
    struct service *items;
    size_t count;
};

/* Starts them, and replaces any that ends, telling `report`, until process_stopping. Returns once
 * all have ended. Fails only if one cannot get going at all. Call process_catch_signals first. */
bool supervisor_run(struct services services, void (*report)(const struct error *err),
                    struct error *err);

#endif
