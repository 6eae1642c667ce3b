/* How the poller's processes tell the operator of what went wrong without stopping them. */
#ifndef POLLER_COMPLAINT_H
#define POLLER_COMPLAINT_H

#include "base/error.h"

/* Call it once, before any child is started: all of them share what has been told. */
void complaints_open(void (*print)(const struct error *err));

/* A lasting fault is told once an hour. Past a hundred in an hour, one line says that there are
 * more.
 */
void complain(const struct error *err);
/* Always told, as an alert must be. */
void announce(const struct error *err);

/* Whether this process has complained since the last call. */
bool complaints_made(void);

#endif
