/* The poller's chores, in the order of a pass. */
#ifndef CLI_ROUTINE_H
#define CLI_ROUTINE_H

#include "intake/chores.h"

struct routine {
    const char *name;
    chore *run;
    bool before_jobs;      /* in a single pass: it may make jobs that are due at once */
    bool without_database; /* worth running even when the database is known to be down */
    int64_t every_s;       /* with --follow */
};

/* Ends in a row without a name. */
extern const struct routine routine[];

#endif
