/* A database's URL as frameworks write it. */
#ifndef CONFIG_DATABASE_URL_H
#define CONFIG_DATABASE_URL_H

#include "base/memory.h"

/* The URL for libpq, in the arena: without the parameters that only a framework's own driver knows.
 * Anything that is no URL is returned as it is. */
const char *database_url_for_libpq(struct arena *arena, const char *url);

#endif
