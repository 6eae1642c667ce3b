/* Copies of this process that do one thing each, and the signals that stop them. */
#ifndef PROCESS_CHILD_H
#define PROCESS_CHILD_H

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* From now on SIGTERM, SIGINT and SIGHUP only make process_stopping true, and SIGPIPE is ignored.
 */
void process_catch_signals(void);
/* Whether such a signal came or, in a child, the parent has gone. */
bool process_stopping(void);
/* For work that is safe to cut off at any point: SIGTERM ends the process again. */
void process_stop_abruptly(void);

/* The child exits with 0 if `work` returns true. It must leave the parent's connections alone.
 * Returns its id, or 0 with `err` set. */
pid_t child_start(bool (*work)(void *user), void *user, struct error *err);

/* Returns the id of a child that has ended, or 0. `err` gets a cause only if a signal other than
 * SIGTERM ended it, as it then could not speak for itself. */
pid_t child_reap(bool *ok, struct error *err);

/* Sleeps, but returns as soon as a child ends or a signal comes. */
void child_await(int64_t timeout_ms);

#endif
