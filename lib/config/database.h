/* The [database] section. */
#ifndef CONFIG_DATABASE_H
#define CONFIG_DATABASE_H

#include "base/settings.h"

struct database_config {
    const struct ini_section *section; /* for errors that only libpq can find */
    const char *url;
    const char *schema; /* an SQL identifier, as written */
    bool test_mode;
    bool auto_migrate; /* the poller installs and upgrades the schema */
};

extern const struct database_config database_defaults;
extern const struct setting database_settings[];

/* That there is one url. */
bool database_check(const struct database_config *database, struct error *err);

/* "live" or "test". */
const char *database_mode(const struct database_config *database);

/* Readers of a const char * that is safe to put into SQL as it is: one identifier, plain or in
 * double quotes, and one that may be qualified by a schema. */
setting_reader setting_identifier, setting_qualified_name;

#endif
