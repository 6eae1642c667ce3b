/* One call of a handler. */
#ifndef POLLER_HANDLER_CALL_H
#define POLLER_HANDLER_CALL_H

#include "config/handler.h"
#include "store/db.h"

struct job {
    const char *id, *topic, *attempt;
    const char *payload; /* a JSON object */
};

/* Lives in the arena. */
struct outcome {
    bool done;
    const char *status; /* as in "exit 1" or "HTTP 503" */
    const char *output; /* its tail, as UTF-8 */
    int64_t retry_after_s;
};

/* Returns within the handler's timeout. Only a `sql` handler needs the database. */
struct outcome handler_call(struct arena *arena, struct db *db, const struct handler *handler,
                            const struct job *job);

/* Runs one statement that PostgreSQL itself cancels after `timeout_ms`, and commits it. */
struct rows *handler_call_sql(struct db *db, int64_t timeout_ms, const char *sql,
                              struct db_args args, struct error *err);
/* The outcome of a `sql` handler whose statement failed so. */
struct outcome handler_sql_failure(struct arena *arena, const struct error *err);

#endif
