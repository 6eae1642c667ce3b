/* The outbox as one poller sees it. */
#ifndef OUTBOX_QUEUE_H
#define OUTBOX_QUEUE_H

#include "config/config.h"
#include "store/db.h"

/* A lease outlasts its handler's timeout by this much, so the handler is dead before it ends. */
enum { QUEUE_LEASE_MARGIN_S = 15 };

/* The SQL type paidonce.poller, as JSON in the arena. Jobs that failed before are taken only if
 * they were due by `retries_until`, a timestamp of the database's. */
const char *queue_describe(struct arena *arena, const struct config *config,
                           const char *retries_until);

/* The database's time, in the arena, or NULL. */
const char *queue_now(struct arena *arena, struct db *db, struct error *err);

/* Takes back lost jobs, and counts those that could start now; past `most`, not exactly. */
bool queue_survey(struct db *db, const char *poller, int64_t most, int64_t *ready,
                  struct error *err);

#endif
