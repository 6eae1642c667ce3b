/* Fees and payouts on their way into the database. */
#ifndef STORE_BALANCE_LINES_H
#define STORE_BALANCE_LINES_H

#include "config/source.h"
#include "store/db.h"

/* The lines as an array for the SQL function balance_note. One without a time gets `occurred_at`,
 * which may be 0 too. The caller puts it. */
struct json_object *balance_lines_json(struct balance_lines lines, int64_t occurred_at);

/* Stores lines that come with no event, as the provider's word of this moment, in one transaction:
 * a few thousand at most. Adds to `*news`, which may be NULL, how many were new or changed. */
bool balance_lines_store(struct db *db, const struct source *source, struct balance_lines lines,
                         int64_t *news, struct error *err);

#endif
