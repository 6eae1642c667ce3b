/* Looks over an installation for what would lose or delay a payment. It changes nothing. */
#ifndef OPERATIONS_CHECK_H
#define OPERATIONS_CHECK_H

#include "config/config.h"
#include "operations/finding.h"
#include "store/db.h"

/* Files, spool, sources and handlers, as the user who runs this sees them. */
void check_host(const struct config *config, struct findings *findings);
void check_database(const struct config *config, struct db *db, struct findings *findings);

#endif
