/* Where the poller's processes print the faults that do not stop them, without repeating one. */
#ifndef POLLER_FAULT_LOG_H
#define POLLER_FAULT_LOG_H

#include "base/error.h"

/* Call it once, before any child is started: all of them share what has been printed. */
void fault_log_open(void (*print)(const struct error *err));

/* Prints the same fault once an hour. Past a hundred faults, one line says that there are more. */
void fault_log_hourly(const struct error *err);
/* For alerts and warnings, which are never held back. */
void fault_log_always(const struct error *err);

/* Whether this process, and not its parent, has called fault_log_hourly. */
bool fault_log_has_own(void);

#endif
