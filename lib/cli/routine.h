/* The poller's chores, and when each is done. */
#ifndef CLI_ROUTINE_H
#define CLI_ROUTINE_H

#include "intake/chores.h"

/* The two halves of a single pass. Each does its chores once, and complains of what fails. */
bool routine_beside_jobs(const struct chore_context *context);
bool routine_after_jobs(const struct chore_context *context);

/* Does every chore at its own interval, until the process is told to stop. */
void routine_follow(struct chore_context context);

#endif
