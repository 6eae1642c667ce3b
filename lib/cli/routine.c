#include "cli/routine.h"

#include "base/clock.h"
#include "operations/alerts.h"
#include "operations/retention.h"
#include "process/child.h"
#include "reconcile/chores.h"
#include "report/summary.h"

enum { SLICE_MS = 10000, PAUSE_MS = 250 };

static const struct routine {
    const char *name;
    chore *run;
    int64_t every_s;       /* with --follow */
    bool after_jobs;       /* in a single pass; the others may make jobs for it */
    bool without_database; /* worth running even when that is known to be down */
} routine[] = {
    {.name = "heartbeat", .run = chore_heartbeat, .every_s = 10},
    {.name = "spool", .run = chore_drain_spool, .every_s = 1},
    {.name = "matching", .run = chore_match_payments, .every_s = 1},
    {.name = "look-ups", .run = chore_look_up, .every_s = 5},
    {.name = "reconciliation", .run = chore_reconcile, .every_s = 10},
    {.name = "alerts",
     .run = chore_alerts,
     .every_s = 15,
     .after_jobs = true,
     .without_database = true},
    {.name = "summaries", .run = chore_summarise, .every_s = 60, .after_jobs = true},
    {.name = "retention", .run = chore_retention, .every_s = 60, .after_jobs = true},
};

/* An outage is told once, by the process that looks for jobs, and not by every chore. */
static bool run(const struct routine *row, const struct chore_context *context, bool *down) {
    struct error err;
    if (*down && !row->without_database)
        return false;
    if (row->run(context, &err))
        return true;
    *down = *down || error_is_outage(&err);
    error_wrap(&err, "%s", row->name);
    if (!error_is_outage(&err))
        context->complain(&err);
    return false;
}

static bool run_half(const struct chore_context *context, bool after_jobs) {
    bool ok = true, down = false;
    for (size_t i = 0; i < COUNT(routine); i++)
        if (routine[i].after_jobs == after_jobs)
            ok = run(&routine[i], context, &down) && ok;
    return ok;
}

bool routine_beside_jobs(const struct chore_context *context) {
    return run_half(context, false);
}

bool routine_after_jobs(const struct chore_context *context) {
    return run_half(context, true);
}

void routine_follow(struct chore_context context) {
    int64_t due_ms[COUNT(routine)] = {0};
    while (!process_stopping()) {
        bool down = false;
        for (size_t i = 0; i < COUNT(routine) && !process_stopping(); i++)
            if (clock_ms() >= due_ms[i]) {
                context.deadline_ms = clock_ms() + SLICE_MS;
                run(&routine[i], &context, &down);
                due_ms[i] = clock_ms() + routine[i].every_s * 1000;
            }
        clock_sleep_ms(PAUSE_MS);
    }
}
