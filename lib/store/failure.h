/* What an error from PostgreSQL means. */
#ifndef STORE_FAILURE_H
#define STORE_FAILURE_H

#include "base/error.h"

struct pg_result;

/* The setting that a CAUSE_CONFIG from SQL blames. Both are "" if there is none. */
struct db_blame {
    char section[80], key[32];
};

enum failure { FAILURE_OF_STATEMENT, FAILURE_OF_PREPARED };

/* Sets `err` from a failed result, and `blame` if it names a setting. */
enum failure failure_read(const struct pg_result *result, struct db_blame *blame,
                          struct error *err);

#endif
