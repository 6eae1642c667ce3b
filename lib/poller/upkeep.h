/* When each task of upkeep is done. Every task has a process of its own for as long as it takes, so
 * none waits for another, or for a handler. */
#ifndef POLLER_UPKEEP_H
#define POLLER_UPKEEP_H

#include "poller/children.h"
#include "poller/task.h"

enum { UPKEEP_TASKS = 10 };

/* The name of the child that drains the spool. */
#define UPKEEP_SPOOL "spool"

/* A single pass has the first two, one after the other: tasks of the first may make jobs, and those
 * of the second look at how the jobs went. */
enum upkeep_phase { UPKEEP_BESIDE_JOBS, UPKEEP_AFTER_JOBS, UPKEEP_FOLLOW };

/* Starts as {0}. */
struct upkeep {
    struct task_state {
        int64_t began_ms, took_ms, due_ms;
        bool has_run;
    } tasks[UPKEEP_TASKS];
};

/* Starts the tasks of the phase that are due: in a single pass, each once. `context` has the
 * poller's own connection, which is asked whether a task has anything to do; NULL in an outage. */
bool upkeep_start(struct upkeep *upkeep, struct children *children, enum upkeep_phase phase,
                  struct task_context context, struct error *err);

/* If the child that has ended was a task's, sets when that task is next due. */
void upkeep_reschedule(struct upkeep *upkeep, const struct child *ended);

#endif
