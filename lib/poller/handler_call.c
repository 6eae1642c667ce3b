#include "poller/handler_call.h"

#include "base/clock.h"
#include "net/client.h"
#include "process/program.h"

#include <stdlib.h>

enum { TAIL_BYTES = 2048, REPLY_BYTES = 64 * 1024, CANCEL_GRACE_MS = 5000 };

/* Text that PostgreSQL will take, whatever the bytes were. */
static const char *tail_text(struct arena *arena, struct span bytes) {
    size_t start = bytes.size > TAIL_BYTES ? bytes.size - TAIL_BYTES : 0;
    while (start < bytes.size && (bytes.data[start] & 0xc0) == 0x80) /* cut within a character */
        start++;
    return text_as_utf8(arena, text_trim((struct span){bytes.data + start, bytes.size - start}));
}

static struct outcome failure(struct arena *arena, const char *status, const struct error *err) {
    return (struct outcome){.status = status, .output = tail_text(arena, span_of(err->detail))};
}

static void set_variable(struct arena *arena, struct words *environment, const char *name,
                         const char *value) {
    const char *start = arena_printf(arena, "%s=", name);
    for (size_t i = 0; i < environment->count; i++)
        if (text_after(environment->items[i], start) != NULL)
            return;
    if (value != NULL)
        *ARENA_PUSH(arena, *environment) = arena_printf(arena, "%s%s", start, value);
}

/* The first value of each stands: the job's own, those that the handler names, the defaults. */
static const char *const *environment_of(struct arena *arena, const struct handler *handler,
                                         const struct job *job) {
    struct words environment = {0}, named = handler->variables;
    set_variable(arena, &environment, "PAIDONCE_JOB_ID", job->id);
    set_variable(arena, &environment, "PAIDONCE_TOPIC", job->topic);
    set_variable(arena, &environment, "PAIDONCE_ATTEMPT", job->attempt);
    for (size_t i = 0; i < named.count; i++)
        set_variable(arena, &environment, named.items[i], getenv(named.items[i]));
    set_variable(arena, &environment, "PATH", "/usr/local/bin:/usr/bin:/bin");
    set_variable(arena, &environment, "LANG", "C.UTF-8");
    set_variable(arena, &environment, "HOME", getenv("HOME") ? getenv("HOME") : "/");
    *ARENA_PUSH(arena, environment) = NULL;
    return environment.items;
}

static struct outcome call_program(struct arena *arena, const struct handler *handler,
                                   const struct job *job) {
    struct program program = {.argv = handler->argv.items,
                              .environment = environment_of(arena, handler, job),
                              .input = span_of(arena_printf(arena, "%s\n", job->payload)),
                              .timeout_ms = handler->timeout_s * 1000,
                              .tail_bytes = TAIL_BYTES};
    struct program_result result;
    struct error err;
    struct outcome outcome = {0};
    if (program_run(&program, &result, &err)) {
        outcome.done = result.end == PROGRAM_EXITED && result.code == 0;
        outcome.status =
            result.end == PROGRAM_TIMED_OUT
                ? "timeout"
                : arena_printf(arena, "%s %d", result.end == PROGRAM_EXITED ? "exit" : "signal",
                               result.code);
        outcome.output = tail_text(arena, buffer_span(&result.tail));
    } else {
        outcome = failure(arena, "not started", &err);
    }
    buffer_free(&result.tail);
    return outcome;
}

static struct outcome call_url(struct arena *arena, const struct handler *handler,
                               const struct job *job) {
    struct scheme scheme = scheme_standard_webhooks();
    struct signed_message message = {.body = span_of(job->payload)};
    *ARENA_PUSH(arena, message.headers) = (struct header){"Content-Type", "application/json"};
    struct error err;
    if (signature_make(arena, &scheme, handler->keys, &message, job->id, clock_unix(), &err) ==
        NULL)
        return failure(arena, "not signed", &err);
    struct client_request request = {.url = handler->url,
                                     .headers = message.headers,
                                     .body = message.body,
                                     .timeout_ms = handler->timeout_s * 1000,
                                     .limit_bytes = REPLY_BYTES};
    struct client_answer answer;
    if (!client_call(arena, &request, &answer, &err))
        return failure(arena, answer.failure == CLIENT_TIMEOUT ? "timeout" : "no answer", &err);
    return (struct outcome){.done = answer.status / 100 == 2,
                            .status = arena_printf(arena, "HTTP %d", answer.status),
                            .output = tail_text(arena, answer.body),
                            .retry_after_s = answer.retry_after_s};
}

struct rows *handler_call_sql(struct db *db, int64_t timeout_ms, const char *sql,
                              struct db_args args, struct error *err) {
    if (!db_begin(db, DB_WRITE, err))
        return NULL;
    struct arena arena = {0};
    db_set_timeout(db, timeout_ms + CANCEL_GRACE_MS);
    bool limited = db_exec(db, "SELECT set_config('statement_timeout', $1, true)",
                           DB_ARGS(text_of_integer(&arena, timeout_ms)), err);
    struct rows *rows = limited ? db_query(db, sql, args, err) : NULL;
    bool ok = db_end(db, rows != NULL, err);
    db_set_timeout(db, DB_TIMEOUT_MS);
    arena_free(&arena);
    if (!ok)
        rows_free(rows);
    return ok ? rows : NULL;
}

struct outcome handler_sql_failure(struct arena *arena, const struct error *err) {
    return failure(arena, "SQL error", err);
}

static struct outcome call_function(struct arena *arena, struct db *db,
                                    const struct handler *handler, const struct job *job) {
    struct error err;
    struct rows *rows =
        handler_call_sql(db, handler->timeout_s * 1000, "SELECT paidonce.job_call($1, $2)",
                         DB_ARGS(handler->function, job->payload), &err);
    if (rows == NULL)
        return handler_sql_failure(arena, &err);
    rows_free(rows);
    return (struct outcome){.done = true, .status = "returned", .output = ""};
}

struct outcome handler_call(struct arena *arena, struct db *db, const struct handler *handler,
                            const struct job *job) {
    switch (handler->kind) {
    case HANDLER_EXEC:
        return call_program(arena, handler, job);
    case HANDLER_URL:
        return call_url(arena, handler, job);
    default:
        return call_function(arena, db, handler, job);
    }
}
