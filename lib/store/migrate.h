/* Installing and upgrading the schema. */
#ifndef STORE_MIGRATE_H
#define STORE_MIGRATE_H

#include "config/config.h"
#include "store/db.h"

/* Appends the one transaction that brings a database in any earlier state up to this build and
 * this configuration. It holds no secret, and is safe to run again or twice at once. Fails
 * for a configuration under which any sum would pay an order. */
bool migrate_script(const struct config *config, struct buffer *out, struct error *err);

/* Runs that script. A setting that does not suit the database is a located CAUSE_CONFIG. */
bool migrate_run(struct db *db, const struct config *config, struct error *err);

/* Succeeds once the schema suits this build and this configuration. If it does not yet, this
 * migrates where [database] auto_migrate allows that, and else fails with CAUSE_DB_SCHEMA. */
bool migrate_if_due(const struct config *config, struct error *err);

/* Why migrate_if_due last failed on this host, in the arena; NULL if it has succeeded since. */
const char *migrate_last_failure(const struct config *config, struct arena *arena);

#endif
