#include "poller/worker.h"

#include "base/clock.h"
#include "poller/fault_log.h"
#include "poller/handler_call.h"
#include "process/child.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* A lease outlasts its handler's timeout by this much, so the handler is dead before it ends.
     */
    LEASE_MARGIN_S = 15,
    /* PostgreSQL keeps 64 subtransactions per backend in memory, and slows for everyone beyond. */
    BATCH_MOST = 60,
    BATCH_QUICK_MS = 50,    /* a batch that takes less may grow */
    BATCH_TIMEOUT_MS = 250, /* the longest that a slow job can hold up the others of its batch */
    FINISH_PAUSE_MS = 500,
};

struct worker {
    const struct worker_settings *settings;
    const struct handler *handler;
    struct db *db;
    struct arena arena; /* of one step */
    int64_t batch_size; /* while `sql` jobs prove quick, they are run in growing batches */
};

struct run {
    const char *seq;
    struct job job;
};

static const char *max_attempts(struct worker *worker) {
    return text_of_integer(&worker->arena, worker->settings->config->outbox.max_attempts);
}

static void log_failure(struct worker *worker, struct job job, struct outcome outcome,
                        const char *state) {
    const char *sequel = state == NULL ? "its lease is lost, so this attempt does not count"
                         : text_equal(state, "pending")
                             ? "it will be tried again"
                             : arena_printf(&worker->arena, "it is now %s", state);
    struct error err;
    error_set(&err, CAUSE_SYSTEM, "%s (%s), handler %s, attempt %s: %s; %s; see `paidonce jobs %s`",
              job.id, job.topic, worker->handler->name, job.attempt, outcome.status, sequel,
              job.id);
    fault_log_hourly(&err);
}

/* Waits out a short outage: an attempt that is not recorded will be made again. */
static bool finish(struct worker *worker, struct run run, struct outcome outcome,
                   struct error *err) {
    struct span output = span_of(outcome.output);
    struct db_args args =
        DB_ARGS(run.seq, worker->handler->name, run.job.attempt, max_attempts(worker),
                outcome.done ? "done" : "failed", outcome.status,
                text_of_integer(&worker->arena, outcome.retry_after_s));
    args.bytes = &output;
    int64_t deadline_ms = clock_ms() + LEASE_MARGIN_S * INT64_C(1000);
    struct rows *rows;
    while ((rows = db_call(worker->db, "SELECT paidonce.run_finish($1, $2, $3, $4, $5, $6, $7, $8)",
                           args, err)) == NULL &&
           clock_ms() < deadline_ms && !process_stopping())
        clock_sleep_ms(FINISH_PAUSE_MS);
    if (rows == NULL)
        return false;
    if (!text_equal(rows_at(rows, 0, 0), "done"))
        log_failure(worker, run.job, outcome, rows_at(rows, 0, 0));
    rows_free(rows);
    return true;
}

static bool run_sql(struct worker *worker, struct run run, struct error *err) {
    const struct handler *handler = worker->handler;
    int64_t began_ms = clock_ms();
    struct rows *rows = handler_call_sql(
        worker->db, handler->timeout_s * 1000, "SELECT paidonce.run_call($1, $2, $3, $4)",
        DB_ARGS(run.seq, handler->name, run.job.attempt, handler->function), err);
    if (rows == NULL) /* had it committed after all, the lease would be gone and this do nothing */
        return finish(worker, run, handler_sql_failure(&worker->arena, err), err);
    rows_free(rows);
    worker->batch_size = clock_ms() - began_ms < BATCH_QUICK_MS / 2 ? 2 : 0;
    return true;
}

/* A forwarded event goes in as the provider wrote it. As jsonb, not all JSON would survive. */
static const char *payload_of(struct arena *arena, const struct rows *claim) {
    const char *payload = rows_text(claim, 0, "payload");
    if (rows_text(claim, 0, "body") == NULL)
        return payload;
    return arena_printf(arena, "%.*s, \"body\": %s}", (int)strlen(payload) - 1, payload,
                        rows_bytes(arena, claim, 0, "body").data);
}

static bool run_one(struct worker *worker, bool *found, struct error *err) {
    const struct handler *handler = worker->handler;
    struct db_args args =
        DB_ARGS(handler->name, text_of_integer(&worker->arena, handler->timeout_s + LEASE_MARGIN_S),
                worker->settings->retries_until);
    struct rows *claim =
        db_call(worker->db, "SELECT * FROM paidonce.run_claim($1, $2, $3)", args, err);
    bool ok = claim != NULL;
    *found = ok && rows_count(claim) > 0;
    if (*found) {
        struct run run = {rows_text(claim, 0, "seq"),
                          {rows_text(claim, 0, "id"), rows_text(claim, 0, "topic"),
                           rows_text(claim, 0, "attempt"), payload_of(&worker->arena, claim)}};
        ok = handler->kind == HANDLER_SQL
                 ? run_sql(worker, run, err)
                 : finish(worker, run, handler_call(&worker->arena, NULL, handler, &run.job), err);
    }
    rows_free(claim);
    return ok;
}

/* Returns whether it was full and quick. If it fails as a whole, nothing of it has happened, and
 * its jobs meet their fate one by one. */
static bool run_batch(struct worker *worker) {
    struct error err;
    int64_t began_ms = clock_ms();
    struct rows *rows = handler_call_sql(
        worker->db, BATCH_TIMEOUT_MS, "SELECT * FROM paidonce.runs_call_batch($1, $2, $3, $4, $5)",
        DB_ARGS(worker->handler->name, worker->handler->function,
                text_of_integer(&worker->arena, worker->batch_size), max_attempts(worker),
                worker->settings->retries_until),
        &err);
    int64_t done = rows ? rows_integer(rows, 0, "done") : 0,
            failed = rows ? rows_integer(rows, 0, "failed") : 0;
    rows_free(rows);
    if (failed > 0) {
        error_set(&err, CAUSE_SYSTEM,
                  "%" PRId64 " of %" PRId64 " jobs failed in handler %s; see `paidonce jobs`",
                  failed, done + failed, worker->handler->name);
        fault_log_hourly(&err);
    }
    return done + failed == worker->batch_size && clock_ms() - began_ms < BATCH_QUICK_MS;
}

static void run_batches(struct worker *worker) {
    while (worker->batch_size > 0 && !process_stopping()) {
        int64_t grown = run_batch(worker) ? worker->batch_size * 2 : 0;
        worker->batch_size = grown < BATCH_MOST ? grown : BATCH_MOST;
        arena_free(&worker->arena);
    }
}

bool worker_run(void *settings) {
    struct worker worker = {.settings = settings};
    struct error err;
    worker.handler = worker.settings->handler;
    worker.db = db_open(&worker.settings->config->database, &err);
    bool ok = worker.db != NULL, found = false;
    for (int64_t busy_ms = clock_ms(); ok && !process_stopping();) {
        ok = run_one(&worker, &found, &err);
        arena_free(&worker.arena);
        if (found) {
            run_batches(&worker);
            busy_ms = clock_ms();
        } else if (clock_ms() - busy_ms >= worker.settings->linger_ms) {
            break;
        } else {
            clock_sleep_ms(WORKER_POLL_MS);
        }
    }
    if (!ok)
        fault_log_hourly(&err);
    db_close(worker.db);
    return ok;
}
