/* Chores of the poller. */
#ifndef OPERATIONS_CHORES_H
#define OPERATIONS_CHORES_H

#include "intake/chores.h"

chore chore_alerts;
chore chore_retention;

#endif
