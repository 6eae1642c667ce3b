#include "poller/upkeep.h"

#include "base/clock.h"
#include "poller/fault_log.h"
#include "process/child.h"

enum {
    SLICE_MS = 10000, /* with --follow, the longest that a task goes on at a stretch */
    /* A task that only looks and tries again rests this many times as long as it took, so that it
     * uses little of the machine however many payments wait. */
    REST_FACTOR = 10,
    LONGEST_REST_MS = 30000,
};

static const struct schedule {
    const char *name;
    upkeep_task *run;
    int64_t every_s;       /* with --follow */
    const char *needed_if; /* a query that gives a row if there is anything to do */
    enum upkeep_phase phase;
    bool rests;
} schedules[UPKEEP_TASKS] = {
    {UPKEEP_SPOOL, task_drain_spool, .every_s = 1},
    {"matching", task_match_payments, .every_s = 1, .rests = true,
     .needed_if = "SELECT FROM paidonce.payments_awaiting() ORDER BY waiting_since LIMIT 1"},
    {"refused orders", task_retry_refused, .every_s = 1, .rests = true,
     .needed_if = "SELECT FROM paidonce.payments_refused() LIMIT 1"},
    {"changed orders", task_follow_orders, .every_s = 10, .rests = true,
     .needed_if = "SELECT FROM paidonce.attention_items WHERE resolved_at IS NULL"
                  " AND reason IN ('amount_mismatch', 'left_unpaid') LIMIT 1"},
    {"watchdog", task_watch, .every_s = 2, .needed_if = "SELECT WHERE paidonce.watch_only()"},
    {"look-ups", task_look_up, .every_s = 5},
    {"reconciliation", task_reconcile, .every_s = 10},
    {"alerts", task_alert, .every_s = 15, .phase = UPKEEP_AFTER_JOBS},
    {"summaries", task_summarise, .every_s = 60, .phase = UPKEEP_AFTER_JOBS},
    {"retention", task_forget, .every_s = 60, .phase = UPKEEP_AFTER_JOBS},
};

struct assignment {
    const struct schedule *schedule;
    struct task_context context;
};

static bool run_task(void *user) {
    struct assignment *assignment = user;
    struct task_context *context = &assignment->context;
    struct error err;
    process_stop_abruptly();
    context->db = db_open(&context->config->database, &err);
    db_cancel_when_late(context->db, true);
    bool ok = assignment->schedule->run(context, &err);
    db_close(context->db);
    /* An outage is told once, by the process that looks for jobs, and not by every task. */
    if (!ok && !error_is_outage(&err)) {
        error_wrap(&err, "%s", assignment->schedule->name);
        fault_log_hourly(&err);
    }
    return ok && !fault_log_has_own();
}

/* If the question fails, the task meets the same fault and tells of it. */
static bool is_needed(const struct schedule *schedule, struct db *db) {
    if (schedule->needed_if == NULL || db == NULL)
        return schedule->needed_if == NULL;
    struct rows *rows = db_call(db, schedule->needed_if, DB_NO_ARGS, &(struct error){0});
    bool needed = rows == NULL || rows_count(rows) > 0;
    rows_free(rows);
    return needed;
}

bool upkeep_start(struct upkeep *upkeep, struct children *children, enum upkeep_phase phase,
                  struct task_context context, struct error *err) {
    if (phase == UPKEEP_FOLLOW)
        context.deadline_ms = clock_ms() + SLICE_MS;
    for (size_t i = 0; i < UPKEEP_TASKS; i++) {
        const struct schedule *schedule = &schedules[i];
        struct task_state *task = &upkeep->tasks[i];
        bool due = phase == UPKEEP_FOLLOW ? clock_ms() >= task->due_ms
                                          : schedule->phase == phase && !task->has_run;
        if (!due || children_count(children, CHILD_UPKEEP, schedule->name) > 0)
            continue;
        struct assignment assignment = {schedule, context};
        if (is_needed(schedule, context.db) &&
            !children_start(children, CHILD_UPKEEP, schedule->name, run_task, &assignment, err))
            return children_count(children, CHILD_UPKEEP, NULL) > 0;
        task->has_run = true;
        task->began_ms = clock_ms();
        task->due_ms = task->began_ms + schedule->every_s * 1000;
    }
    return true;
}

void upkeep_reschedule(struct upkeep *upkeep, const struct child *ended) {
    for (size_t i = 0; i < UPKEEP_TASKS; i++) {
        struct task_state *task = &upkeep->tasks[i];
        if (!child_serves(ended, CHILD_UPKEEP, schedules[i].name))
            continue;
        /* The shorter of its last two times, since one may have been spent waiting for a lock. */
        int64_t before_ms = task->took_ms;
        task->took_ms = clock_ms() - task->began_ms;
        int64_t rest_ms = REST_FACTOR * (before_ms < task->took_ms ? before_ms : task->took_ms);
        int64_t rested_ms = clock_ms() + (rest_ms < LONGEST_REST_MS ? rest_ms : LONGEST_REST_MS);
        if (schedules[i].rests && rested_ms > task->due_ms)
            task->due_ms = rested_ms;
    }
}
