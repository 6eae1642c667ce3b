/* Sources that the database knows, and the configuration perhaps no longer. */
#ifndef STORE_SOURCES_H
#define STORE_SOURCES_H

#include "store/db.h"

/* The scope of the latest event of the source with that name, in the arena; "" if it has none. */
const char *sources_former_scope(struct db *db, struct arena *arena, const char *name,
                                 struct error *err);

#endif
