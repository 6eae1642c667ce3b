/* The database. It connects on first use and again after any failure, never waits past its time
 * limit, and runs everything READ COMMITTED unless db_begin says otherwise. In SQL text,
 * "paidonce." stands for the configured schema. Works through a pooler in transaction mode. */
#ifndef STORE_DB_H
#define STORE_DB_H

#include "config/config.h"
#include "store/failure.h"
#include "store/rows.h"

struct db;

/* Parameters: text, or NULL for SQL's NULL. */
struct db_args {
    int count;
    const char *const *values;
    const struct span *bytes; /* if set, one more parameter, sent as a binary bytea */
};
#define DB_ARGS(...)                                                                               \
    ((struct db_args){(int)COUNT(((const char *[]){__VA_ARGS__})),                                 \
                      (const char *const[]){__VA_ARGS__}, NULL})
#define DB_NO_ARGS ((struct db_args){0})

enum { DB_MAX_ARGS = 15, DB_TIMEOUT_MS = 60 * 1000, DB_LONG_TIMEOUT_MS = 3600 * 1000 };

/* Borrows `config` until db_close. Fails only for a malformed url, with CAUSE_CONFIG. */
struct db *db_open(const struct database_config *config, struct error *err);
/* config_load and db_open in one. On failure `*config` is NULL, and `tried` as config_load has it.
 */
struct db *db_open_configured(const char *path, enum config_use use, struct config **config,
                              struct watch *tried, struct error *err);
void db_close(struct db *db); /* takes NULL */

/* For `migrate` and what comes before it: do not require an installed schema. */
void db_skip_handshake(struct db *db);

/* Each call may take this long; DB_TIMEOUT_MS at first. */
void db_set_timeout(struct db *db, int64_t timeout_ms);

/* No call goes on past this clock_ms time; 0 lifts that. */
void db_set_deadline(struct db *db, int64_t deadline_ms);

/* Has PostgreSQL itself cancel a statement before its time is up, so that none runs on after we
 * have left. That costs each statement two more round trips. */
void db_cancel_when_late(struct db *db, bool cancels);

/* Runs one statement. Outside db_begin, success means that it has committed. The caller frees the
 * rows. NULL with `err` set otherwise. */
struct rows *db_query(struct db *db, const char *sql, struct db_args args, struct error *err);
/* The first value of the first row, in the arena; "" for SQL's NULL and for no row. */
const char *db_value(struct db *db, struct arena *arena, const char *sql, struct db_args args,
                     struct error *err);
bool db_exec(struct db *db, const char *sql, struct db_args args, struct error *err);

/* As db_query, for a statement that is run often and is safe to repeat: `sql`, which must be a
 * literal, is prepared, and outside db_begin it is tried again after a lost race or on a stale
 * connection. */
struct rows *db_call(struct db *db, const char *sql, struct db_args args, struct error *err);

/* Hands over a result of any size in constant memory: one row at a time, then once no row. `each`
 * stops it by returning false with `err` set. The timeout applies to each row. */
typedef bool db_row_reader(void *user, const struct rows *rows, struct error *err);
bool db_stream(struct db *db, const char *sql, struct db_args args, db_row_reader *each, void *user,
               struct error *err);

/* Runs several statements that bring their own BEGIN and COMMIT, exactly as they are. */
bool db_script(struct db *db, const char *script, struct error *err);

enum db_access {
    DB_WRITE,    /* READ COMMITTED */
    DB_SNAPSHOT, /* read-only, and every statement sees the same moment */
};

/* Every db_begin that succeeds needs a db_end. Until then, a lost connection is not reopened. */
bool db_begin(struct db *db, enum db_access access, struct error *err);

/* Commits if `ok`, and returns whether that worked. Else rolls back, and leaves `err` alone. */
bool db_end(struct db *db, bool ok, struct error *err);

/* Of the last CAUSE_CONFIG from SQL. */
struct db_blame db_blame(const struct db *db);

#endif
