#include "cli/routine.h"

#include "operations/chores.h"
#include "reconcile/chores.h"
#include "report/summary.h"

const struct routine routine[] = {
    {.name = "heartbeat", .run = chore_heartbeat, .before_jobs = true, .every_s = 10},
    {.name = "spool", .run = chore_drain_spool, .before_jobs = true, .every_s = 1},
    {.name = "matching", .run = chore_match_payments, .before_jobs = true, .every_s = 1},
    {.name = "look-ups", .run = chore_look_up, .before_jobs = true, .every_s = 10},
    {.name = "reconciliation", .run = chore_reconcile, .every_s = 60},
    {.name = "alerts", .run = chore_alerts, .without_database = true, .every_s = 30},
    {.name = "summaries", .run = chore_summarise, .every_s = 10},
    {.name = "retention", .run = chore_retention, .every_s = 300},
    {0},
};
