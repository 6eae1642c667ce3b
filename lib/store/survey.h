/* A look at a database in which nothing is installed yet. */
#ifndef STORE_SURVEY_H
#define STORE_SURVEY_H

#include "store/db.h"

/* One row, whose columns are named as the [orders] settings that they propose, or none. `table` may
 * be NULL, to look for one. */
struct rows *survey_table(struct db *db, const char *table, struct error *err);

/* The values that the state column can or does hold, in the arena. Both names are SQL identifiers.
 */
bool survey_states(struct db *db, struct arena *arena, const char *table, const char *column,
                   struct words *states, struct error *err);

#endif
