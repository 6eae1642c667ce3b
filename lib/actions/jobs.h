/* Retrying and cancelling jobs. Both count the jobs that they changed. */
#ifndef ACTIONS_JOBS_H
#define ACTIONS_JOBS_H

#include "actions/action.h"

/* Makes a dead or waiting job due now, with all its attempts; for a NULL `job`, every dead one. */
bool action_retry(struct action action, const char *job, int64_t *count, struct error *err);

/* Either one job, or those of a topic, which may have wildcards, from before a time. */
struct job_choice {
    const char *job;
    const char *topic, *before;
};

/* Ends them for every handler that has neither done them nor is at it. */
bool action_cancel(struct action action, struct job_choice choice, int64_t *count,
                   struct error *err);

#endif
