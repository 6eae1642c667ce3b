/* Tests the whole way that a webhook takes, with a signed event that moves no money. */
#ifndef OPERATIONS_PROBE_H
#define OPERATIONS_PROBE_H

#include "config/config.h"
#include "operations/finding.h"
#include "store/db.h"

/* Fails only if the test itself cannot be made; what is wrong with the way is in `findings`. */
bool probe_run(const struct config *config, struct db *db, const struct source *source,
               const char *url, struct findings *findings, struct error *err);

#endif
