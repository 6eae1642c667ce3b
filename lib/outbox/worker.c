#include "outbox/worker.h"

#include "base/clock.h"
#include "outbox/call.h"
#include "outbox/queue.h"
#include "process/child.h"

#include <inttypes.h>

enum {
    /* PostgreSQL keeps 64 subtransactions per backend in memory, and slows for everyone beyond. */
    BATCH_MOST = 60,
    BATCH_QUICK_MS = 50,    /* a batch that takes less may grow */
    BATCH_TIMEOUT_MS = 250, /* the longest that a slow job can hold up the others of its batch */
    FINISH_PAUSE_MS = 500,
};

struct worker {
    const struct worker_orders *orders;
    struct db *db;
    struct arena arena; /* of one step */
    /* While `sql` jobs of one topic prove quick, they are run in growing batches. */
    const struct handler *batch_handler;
    const char *batch_topic;
    int64_t batch_size;
};

struct job {
    const char *seq;
    struct task task;
    const struct handler *handler;
};

static void complain_of(struct worker *worker, const struct job *job, struct outcome outcome,
                        const char *state) {
    const char *sequel = state == NULL ? "its lease is lost, so this attempt does not count"
                         : text_equal(state, "pending")
                             ? "it will be tried again"
                             : arena_printf(&worker->arena, "it is now %s", state);
    struct error err;
    error_set(&err, CAUSE_SYSTEM, "%s (%s), attempt %s: %s; %s; see `paidonce jobs %s`",
              job->task.id, job->task.topic, job->task.attempt, outcome.status, sequel,
              job->task.id);
    worker->orders->complain(&err);
}

/* Waits out a short outage: an attempt that is not recorded will be made again. */
static bool finish(struct worker *worker, const struct job *job, struct outcome outcome,
                   struct error *err) {
    struct arena *arena = &worker->arena;
    struct db_args args =
        DB_ARGS(job->seq, job->task.attempt,
                text_of_integer(arena, worker->orders->config->outbox.max_attempts),
                outcome.done ? "done" : "failed", outcome.status, outcome.output,
                text_of_integer(arena, outcome.retry_after_s));
    int64_t deadline_ms = clock_ms() + QUEUE_LEASE_MARGIN_S * INT64_C(1000);
    struct rows *rows;
    while ((rows = db_call(worker->db, "SELECT paidonce.job_finish($1, $2, $3, $4, $5, $6, $7)",
                           args, err)) == NULL &&
           clock_ms() < deadline_ms && !process_stopping())
        clock_sleep_ms(FINISH_PAUSE_MS);
    if (rows == NULL)
        return false;
    if (!text_equal(rows_at(rows, 0, 0), "done"))
        complain_of(worker, job, outcome, rows_at(rows, 0, 0));
    rows_free(rows);
    return true;
}

static bool run_sql(struct worker *worker, const struct job *job, struct error *err) {
    int64_t began_ms = clock_ms();
    struct rows *rows = call_sql(
        worker->db, job->handler->timeout_s * 1000, "SELECT paidonce.job_run($1, $2, $3, $4)",
        DB_ARGS(job->seq, job->task.attempt, job->handler->function, job->task.payload), err);
    if (rows == NULL) /* had it committed after all, the lease would be gone and this do nothing */
        return finish(worker, job, call_sql_failure(&worker->arena, err), err);
    rows_free(rows);
    if (clock_ms() - began_ms < BATCH_QUICK_MS / 2) {
        worker->batch_handler = job->handler;
        worker->batch_topic = handler_topic(job->task.topic);
        worker->batch_size = worker->batch_size > 2 ? worker->batch_size : 2;
    }
    return true;
}

static bool run_one(struct worker *worker, bool *found, struct error *err) {
    struct rows *rows = db_call(worker->db, "SELECT * FROM paidonce.job_claim($1)",
                                DB_ARGS(worker->orders->poller), err);
    bool ok = rows != NULL;
    *found = ok && rows_count(rows) > 0;
    if (*found) {
        struct job job = {.seq = rows_text(rows, 0, "seq"),
                          .task = {rows_text(rows, 0, "id"), rows_text(rows, 0, "topic"),
                                   rows_text(rows, 0, "attempt"), rows_text(rows, 0, "payload")}};
        job.handler = config_handler(worker->orders->config, job.task.topic);
        ok = job.handler->kind == HANDLER_SQL
                 ? run_sql(worker, &job, err)
                 : finish(worker, &job, call_handler(&worker->arena, NULL, job.handler, &job.task),
                          err);
    }
    rows_free(rows);
    return ok;
}

/* Returns whether it was full and quick. If it fails as a whole, nothing of it has happened, and
 * its jobs meet their fate one by one. */
static bool run_batch(struct worker *worker) {
    struct error err;
    int64_t began_ms = clock_ms();
    struct rows *rows = call_sql(
        worker->db, BATCH_TIMEOUT_MS, "SELECT * FROM paidonce.jobs_run_batch($1, $2, $3, $4)",
        DB_ARGS(worker->orders->poller, worker->batch_topic, worker->batch_handler->function,
                text_of_integer(&worker->arena, worker->batch_size)),
        &err);
    int64_t done = rows ? rows_integer(rows, 0, "done") : 0,
            failed = rows ? rows_integer(rows, 0, "failed") : 0;
    rows_free(rows);
    if (failed > 0) {
        error_set(&err, CAUSE_SYSTEM,
                  "%" PRId64 " of %" PRId64 " %s jobs failed; see `paidonce jobs`", failed,
                  done + failed, worker->batch_topic);
        worker->orders->complain(&err);
    }
    return done + failed == worker->batch_size && clock_ms() - began_ms < BATCH_QUICK_MS;
}

/* For a limited time, so that other topics get their turn. */
static void run_batches(struct worker *worker) {
    int64_t until_ms = clock_ms() + WORKER_POLL_MS;
    while (worker->batch_size > 0 && clock_ms() < until_ms && !process_stopping()) {
        int64_t grown = run_batch(worker) ? worker->batch_size * 2 : 0;
        worker->batch_size = grown < BATCH_MOST ? grown : BATCH_MOST;
    }
}

bool worker_run(void *orders) {
    struct worker worker = {.orders = orders};
    struct error err;
    worker.db = db_open(&worker.orders->config->database, &err);
    bool ok = worker.db != NULL, found = false;
    for (int64_t busy_ms = clock_ms(); ok && !process_stopping();) {
        ok = run_one(&worker, &found, &err);
        if (found) {
            run_batches(&worker);
            busy_ms = clock_ms();
        }
        arena_free(&worker.arena);
        if (!found && clock_ms() - busy_ms >= worker.orders->linger_ms)
            break;
        if (!found)
            clock_sleep_ms(WORKER_POLL_MS);
    }
    if (!ok)
        worker.orders->complain(&err);
    db_close(worker.db);
    return ok;
}
