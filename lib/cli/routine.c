#include "cli/routine.h"

const struct routine routine[] = {
    {.name = "heartbeat", .run = chore_heartbeat, .before_jobs = true, .every_s = 10},

    {.name = "spool", .run = chore_drain_spool, .before_jobs = true, .every_s = 1},

    {.name = "matching", .run = chore_match_payments, .before_jobs = true, .every_s = 1},

    {0},
};
