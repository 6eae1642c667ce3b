/* Chores of the poller. */
#ifndef RECONCILE_CHORES_H
#define RECONCILE_CHORES_H

#include "intake/chores.h"

chore chore_look_up;
chore chore_reconcile;

#endif
