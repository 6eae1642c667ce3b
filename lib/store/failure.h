/* What an error from PostgreSQL means. For lib/store only. */
#ifndef STORE_FAILURE_H
#define STORE_FAILURE_H

#include "store/db.h"

#include <libpq-fe.h>

enum failure { FAILURE_OF_STATEMENT, FAILURE_OF_PREPARED };

/* Sets `err` from a failed result, and `blame` if it names a setting. */
enum failure failure_read(const PGresult *result, struct db_blame *blame, struct error *err);

#endif
