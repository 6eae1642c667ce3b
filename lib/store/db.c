#include "store/db.h"

#include "base/clock.h"
#include "config/database_url.h"
#include "store/connect.h"
#include "store/schema.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLS_REMEMBERED = 16, CALL_ATTEMPTS = 3 };

struct db {
    struct arena arena;
    const struct database_config *config;
    struct servers servers;
    int64_t timeout_ms, deadline_ms;
    bool skip_handshake, in_transaction, cancels_when_late;
    bool never_prepare; /* a pooler hands each transaction to another backend */
    struct db_blame blame;

    /* Of the present connection. */
    PGconn *connection;
    int64_t ends_ms;  /* of the call under way */
    bool needs_begin; /* its default isolation is not READ COMMITTED */
    struct call {
        const char *sql;
        char name[32]; /* empty until it is prepared */
    } calls[CALLS_REMEMBERED];
};

struct db *db_open(const struct database_config *config, struct error *err) {
    struct db *db = memory_must(calloc(1, sizeof *db));
    db->config = config;
    db->timeout_ms = DB_TIMEOUT_MS;
    if (servers_parse(&db->arena, database_url_for_libpq(&db->arena, config->url), &db->servers))
        return db;
    error_set(
        err, CAUSE_CONFIG,
        "is not a PostgreSQL URL; write postgresql://user:password@host/database, with any "
        "@, /, %% or space in the password percent-encoded, and after a ? only libpq's parameters");
    ini_locate(err, config->section, ini_find(config->section, "url_env") ? "url_env" : "url");
    db_close(db);
    return NULL;
}

static const char *spool_tag(struct arena *arena, const struct db *db) {
    const char *names = arena_printf(arena, "%s %s", db->servers.database, db->config->schema);
    return arena_printf(arena, "%s-%016jx", database_mode(db->config),
                        (uintmax_t)text_hash(span_of(names)));
}

struct db *db_open_configured(const char *path, enum config_use use, struct config **config,
                              struct watch *tried, struct error *err) {
    *config = config_load(path, use, tried, err);
    struct db *db = *config ? db_open(&(*config)->database, err) : NULL;
    if (db != NULL) {
        (*config)->spool.tag = spool_tag(&(*config)->arena, db);
    } else if (*config != NULL) {
        config_reject(*config, tried);
        *config = NULL;
    }
    return db;
}

static void disconnect(struct db *db) {
    PQfinish(db->connection);
    db->connection = NULL;
    memset(db->calls, 0, sizeof db->calls);
}

void db_close(struct db *db) {
    if (db == NULL)
        return;
    disconnect(db);
    arena_free(&db->arena);
    free(db);
}

void db_skip_handshake(struct db *db) {
    db->skip_handshake = true;
}

void db_set_timeout(struct db *db, int64_t timeout_ms) {
    db->timeout_ms = timeout_ms;
}

void db_set_deadline(struct db *db, int64_t deadline_ms) {
    db->deadline_ms = deadline_ms;
}

void db_cancel_when_late(struct db *db, bool cancels) {
    db->cancels_when_late = cancels;
}

struct db_blame db_blame(const struct db *db) {
    return db->blame;
}

static void start_clock(struct db *db) {
    db->ends_ms = clock_ms() + db->timeout_ms;
    if (db->deadline_ms != 0 && db->deadline_ms < db->ends_ms)
        db->ends_ms = db->deadline_ms;
}

static bool lose(struct db *db, struct error *err) {
    connection_error(db->connection, err);
    disconnect(db);
    return false;
}

/* Until PQgetResult will not block. A frozen server cannot be cancelled, only left. */
static bool await_result(struct db *db, struct error *err) {
    for (;;) {
        int unsent = PQflush(db->connection);
        if (unsent < 0)
            return lose(db, err);
        if (unsent == 0 && !PQisBusy(db->connection))
            return true;
        if (!connection_wait(db->connection, unsent ? POLLIN | POLLOUT : POLLIN, db->ends_ms)) {
            disconnect(db);
            return FAIL(err, CAUSE_DB_TIMEOUT, "PostgreSQL did not answer in time");
        }
        if (!PQconsumeInput(db->connection))
            return lose(db, err);
    }
}

struct stream {
    db_row_reader *each;
    void *user;
};

/* Reads every result, since rows can be followed by an error from the commit. Returns the last. */
static PGresult *collect(struct db *db, bool sent, const struct stream *stream, struct error *err) {
    PGresult *last = NULL, *result;
    bool ok = sent || lose(db, err);
    while (db->connection != NULL && (await_result(db, err) || (ok = false)) &&
           (result = PQgetResult(db->connection)) != NULL) {
        PQclear(last);
        last = result;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
            if (ok && failure_read(result, &db->blame, err) == FAILURE_OF_PREPARED)
                db->never_prepare = true;
            ok = false;
        } else if (stream != NULL) {
            ok = stream->each(stream->user, (const struct rows *)result, err);
            if (!ok)
                disconnect(db);
            start_clock(db);
        }
    }
    if (ok)
        return last;
    if (err->cause == CAUSE_DB_DOWN)
        disconnect(db);
    PQclear(last);
    return NULL;
}

static bool finished(PGresult *result) {
    bool ok = result != NULL;
    PQclear(result);
    return ok;
}

static bool run_plain(struct db *db, const char *sql, struct error *err) {
    return finished(collect(db, PQsendQuery(db->connection, sql), NULL, err));
}

/* Sends `sql`, or the prepared statement `name` if there is one. */
static bool send_statement(struct db *db, const char *sql, const char *name, struct db_args args) {
    const char *values[DB_MAX_ARGS + 1];
    int sizes[DB_MAX_ARGS + 1] = {0}, binary[DB_MAX_ARGS + 1] = {0}, count = args.count;
    if (count > DB_MAX_ARGS)
        abort();
    for (int i = 0; i < count; i++)
        values[i] = args.values[i];
    if (args.bytes != NULL) {
        values[count] = args.bytes->data;
        sizes[count] = (int)args.bytes->size;
        binary[count++] = true;
    }
    if (name != NULL)
        return PQsendQueryPrepared(db->connection, name, count, values, sizes, binary, false);
    struct buffer text = {0};
    schema_qualify(&text, db->config->schema, sql);
    bool sent =
        PQsendQueryParams(db->connection, text.data, count, NULL, values, sizes, binary, false);
    buffer_free(&text);
    return sent;
}

static bool greet(struct db *db, struct error *err) {
    const char *sql =
        db->skip_handshake
            ? "SELECT current_setting('transaction_isolation'), $1::text, $2::text"
            : "SELECT current_setting('transaction_isolation'), paidonce.handshake($1, $2)";
    struct db_args args = DB_ARGS(schema_revision(), database_mode(db->config));
    PGresult *result = collect(db, send_statement(db, sql, NULL, args), NULL, err);
    if (result == NULL && err->cause == CAUSE_DB_REFUSED) {
        error_wrap(err, "the schema cannot be used; has `paidonce migrate` been run?");
        err->cause = CAUSE_DB_SCHEMA;
    }
    if (result == NULL)
        disconnect(db);
    else
        db->needs_begin = strcmp(PQgetvalue(result, 0, 0), "read committed") != 0;
    return finished(result);
}

static bool ready(struct db *db, struct error *err) {
    start_clock(db);
    if (db->connection != NULL)
        return true;
    if (db->in_transaction)
        return FAIL(err, CAUSE_DB_DOWN, "the connection was lost within a transaction");
    db->connection = servers_connect(&db->servers, db->ends_ms, err);
    return db->connection != NULL && greet(db, err);
}

static bool begin(struct db *db, enum db_access access, struct error *err) {
    char sql[128];
    int size = snprintf(sql, sizeof sql, "BEGIN ISOLATION LEVEL %s",
                        access == DB_WRITE ? "READ COMMITTED" : "REPEATABLE READ, READ ONLY");
    if (db->cancels_when_late) /* soon enough for an answer to come in time */
        snprintf(sql + size, sizeof sql - (size_t)size, "; SET LOCAL statement_timeout = %d",
                 clock_left_ms(db->ends_ms) / 4 * 3 + 1);
    db->in_transaction = run_plain(db, sql, err);
    return db->in_transaction;
}

bool db_begin(struct db *db, enum db_access access, struct error *err) {
    bool was_open = db->connection != NULL;
    return (ready(db, err) && begin(db, access, err)) ||
           (was_open && err->cause == CAUSE_DB_DOWN && ready(db, err) && begin(db, access, err));
}

bool db_end(struct db *db, bool ok, struct error *err) {
    /* COMMIT after an error would "succeed" as a rollback. */
    ok = ok && ready(db, err) &&
         (PQtransactionStatus(db->connection) == PQTRANS_INTRANS ||
          FAIL(err, CAUSE_DB_REFUSED, "the transaction had failed")) &&
         run_plain(db, "COMMIT", err);
    db->in_transaction = false;
    struct error ignored;
    if (!ok && db->connection != NULL && ready(db, &ignored))
        run_plain(db, "ROLLBACK", &ignored);
    return ok;
}

static struct rows *run(struct db *db, const char *sql, const char *name, struct db_args args,
                        const struct stream *stream, struct error *err) {
    bool wrapped = (db->needs_begin || db->cancels_when_late) && !db->in_transaction;
    if (wrapped && !begin(db, DB_WRITE, err))
        return NULL;
    bool sent = send_statement(db, sql, name, args) &&
                (stream == NULL || PQsetSingleRowMode(db->connection));
    PGresult *result = collect(db, sent, stream, err);
    if (wrapped && !db_end(db, result != NULL, err)) {
        PQclear(result);
        return NULL;
    }
    return (struct rows *)result;
}

struct rows *db_query(struct db *db, const char *sql, struct db_args args, struct error *err) {
    return ready(db, err) ? run(db, sql, NULL, args, NULL, err) : NULL;
}

bool db_exec(struct db *db, const char *sql, struct db_args args, struct error *err) {
    return finished((PGresult *)db_query(db, sql, args, err));
}

const char *db_value(struct db *db, struct arena *arena, const char *sql, struct db_args args,
                     struct error *err) {
    struct rows *rows = db_query(db, sql, args, err);
    if (rows == NULL)
        return NULL;
    const char *value = rows_count(rows) > 0 ? rows_at(rows, 0, 0) : NULL;
    value = arena_text(arena, value ? value : "");
    rows_free(rows);
    return value;
}

bool db_stream(struct db *db, const char *sql, struct db_args args, db_row_reader *each, void *user,
               struct error *err) {
    return ready(db, err) &&
           finished((PGresult *)run(db, sql, NULL, args, &(struct stream){each, user}, err));
}

bool db_script(struct db *db, const char *script, struct error *err) {
    bool ok = ready(db, err) && run_plain(db, script, err);
    if (!ok)
        disconnect(db); /* which rolls back */
    return ok;
}

/* Behind a pooler the name may meet another client's, so it is derived from the text. */
static void name_call(struct call *call, struct span text) {
    snprintf(call->name, sizeof call->name, "paidonce_%016jx", (uintmax_t)text_hash(text));
}

/* Prepares at a statement's second use, so that a CGI request pays nothing for it. Within a
 * transaction it does not, since a pooler's refusal there could not be retried. */
static struct rows *call_once(struct db *db, const char *sql, struct db_args args,
                              struct error *err) {
    struct call *call = db->calls;
    while (call < db->calls + CALLS_REMEMBERED - 1 && call->sql != NULL && call->sql != sql)
        call++;
    if (db->never_prepare || db->in_transaction)
        return run(db, sql, NULL, args, NULL, err);
    if (call->sql != sql) {
        *call = (struct call){.sql = sql};
        return run(db, sql, NULL, args, NULL, err);
    }
    if (call->name[0] == '\0') {
        struct buffer text = {0};
        schema_qualify(&text, db->config->schema, sql);
        name_call(call, buffer_span(&text));
        bool sent = PQsendPrepare(db->connection, call->name, text.data, 0, NULL);
        buffer_free(&text);
        if (!finished(collect(db, sent, NULL, err))) {
            call->name[0] = '\0';
            return NULL;
        }
    }
    return run(db, sql, call->name, args, NULL, err);
}

struct rows *db_call(struct db *db, const char *sql, struct db_args args, struct error *err) {
    for (int attempt = 1;; attempt++) {
        bool was_open = db->connection != NULL;
        struct rows *rows = ready(db, err) ? call_once(db, sql, args, err) : NULL;
        if (rows != NULL || db->in_transaction || attempt == CALL_ATTEMPTS ||
            !(err->cause == CAUSE_DB_CONFLICT || (err->cause == CAUSE_DB_DOWN && was_open)))
            return rows;
    }
}
