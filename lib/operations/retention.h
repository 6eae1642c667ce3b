/* Forgetting what [retention] says to. */
#ifndef OPERATIONS_RETENTION_H
#define OPERATIONS_RETENTION_H

#include "intake/chores.h"

/* In small batches, each its own transaction. */
chore chore_retention;

#endif
