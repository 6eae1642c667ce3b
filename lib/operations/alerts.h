/* Tells the operator once when a condition starts, and once when it clears. What has been told is
 * kept in a file in the spool folder, so all of this works while PostgreSQL is down. */
#ifndef OPERATIONS_ALERTS_H
#define OPERATIONS_ALERTS_H

#include "intake/chores.h"

chore chore_alerts;

#endif
