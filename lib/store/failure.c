#include "store/failure.h"

#include "base/text.h"

#include <libpq-fe.h>
#include <stdio.h>
#include <string.h>

static const struct meaning {
    const char *sqlstate; /* or its start */
    enum cause cause;
    enum failure failure;
} meanings[] = {
    /* Raised by the functions in migrations/, with messages that stand on their own. */
    {"PO001", CAUSE_DB_SCHEMA, FAILURE_OF_STATEMENT},
    {"PO002", CAUSE_INPUT, FAILURE_OF_STATEMENT},
    {"PO003", CAUSE_CONFIG, FAILURE_OF_STATEMENT},
    {"PO004", CAUSE_DB_REFUSED, FAILURE_OF_STATEMENT},

    {"08", CAUSE_DB_DOWN, FAILURE_OF_STATEMENT},        /* connection exceptions */
    {"57P", CAUSE_DB_DOWN, FAILURE_OF_STATEMENT},       /* shutting down or starting up */
    {"25006", CAUSE_DB_DOWN, FAILURE_OF_STATEMENT},     /* read-only: no longer the primary */
    {"55P03", CAUSE_DB_TIMEOUT, FAILURE_OF_STATEMENT},  /* lock_timeout */
    {"57014", CAUSE_DB_TIMEOUT, FAILURE_OF_STATEMENT},  /* statement_timeout */
    {"40", CAUSE_DB_CONFLICT, FAILURE_OF_STATEMENT},    /* a deadlock */
    {"23505", CAUSE_DB_CONFLICT, FAILURE_OF_STATEMENT}, /* a unique key stopped the second of two */
    {"26000", CAUSE_DB_CONFLICT, FAILURE_OF_PREPARED},  /* no such prepared statement */
    {"42P05", CAUSE_DB_CONFLICT, FAILURE_OF_PREPARED},  /* it exists already */
    {"", CAUSE_DB_REFUSED, FAILURE_OF_STATEMENT},
};

static const char *field(const PGresult *result, int code, const char *otherwise) {
    const char *text = PQresultErrorField(result, code);
    return text ? text : otherwise;
}

enum failure failure_read(const PGresult *result, struct db_blame *blame, struct error *err) {
    /* libpq's own errors, such as a closed connection, have no SQLSTATE. */
    const char *sqlstate = field(result, PG_DIAG_SQLSTATE, "08006");
    /* Only the primary message: the detail may quote a whole row. */
    const char *message = field(result, PG_DIAG_MESSAGE_PRIMARY, PQresultErrorMessage(result));
    const struct meaning *meaning = meanings;
    while (text_after(sqlstate, meaning->sqlstate) == NULL)
        meaning++;

    if (text_after(sqlstate, "PO") != NULL)
        error_set(err, meaning->cause, "%s", message);
    else
        error_set(err, meaning->cause, "PostgreSQL: %.*s (%s)", (int)strcspn(message, "\n"),
                  message, sqlstate);
    if (meaning->cause == CAUSE_CONFIG) {
        snprintf(blame->section, sizeof blame->section, "%s",
                 field(result, PG_DIAG_TABLE_NAME, ""));
        snprintf(blame->key, sizeof blame->key, "%s", field(result, PG_DIAG_COLUMN_NAME, ""));
    }
    return meaning->failure;
}
