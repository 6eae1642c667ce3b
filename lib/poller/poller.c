#include "poller/poller.h"

#include "base/clock.h"
#include "poller/fault_log.h"
#include "poller/fetchers.h"
#include "poller/upkeep.h"
#include "poller/worker_pool.h"
#include "process/child.h"
#include "store/mapping.h"
#include "store/migrate.h"
#include "store/schema.h"

#include <stdlib.h>
#include <sys/utsname.h>

enum {
    AFTER_JOBS_MS = 30000, /* for the upkeep that ends a pass */
    LINGER_MS = 10000,
    HEARTBEAT_MS = 10000,
    MIGRATION_RETRY_MS = 60000,
    SURVEY_TIMEOUT_MS = 10000,
    OUTAGE_PAUSE_MS = 1000,
    SPOOL_FIRST_MS = 5000,
    FAILURES_BORNE = 20, /* of its processes, in a single pass */
};

struct poller {
    struct poller_options options;
    struct config *config;
    struct db *db;
    struct watch refused; /* the files of a changed configuration that was no good */
    struct children children;
    struct upkeep upkeep;
    bool has_unrouted_jobs;
    int64_t heartbeat_due_ms;
    int64_t spool_first_until_ms;
    int64_t migration_due_ms; /* INT64_MAX once the schema suits this configuration */
    int failures;             /* of its processes */
};

/* Keeps the configuration that it has, unless the new one is good. */
static bool load(struct poller *poller, struct error *err) {
    watch_free(&poller->refused);
    struct config *config = NULL;
    struct db *db = db_open_configured(poller->options.config_path, CONFIG_WITH_SECRETS, &config,
                                       &poller->refused, err);
    if (db == NULL)
        return false;
    db_close(poller->db);
    config_free(poller->config);
    poller->config = config;
    poller->db = db;
    poller->heartbeat_due_ms = 0;
    poller->migration_due_ms = config->database.auto_migrate ? 0 : INT64_MAX;
    db_set_timeout(db, SURVEY_TIMEOUT_MS);
    return true;
}

static void stop_children(struct poller *poller) {
    for (size_t i = 0; i < poller->children.count; i++)
        child_dismiss(&poller->children.items[i]);
}

static void reload_if_changed(struct poller *poller) {
    struct error err;
    if (!watch_changed(poller->refused.count > 0 ? &poller->refused : &poller->config->watch))
        return;
    if (load(poller, &err)) {
        stop_children(poller); /* their successors have the new one */
        return;
    }
    error_wrap(&err, "keeping the last good configuration");
    fault_log_hourly(&err);
}

/* A schema that cannot be brought up to date may still serve, so the poller goes on. */
static void migrate(struct poller *poller) {
    struct error err;
    if (clock_ms() < poller->migration_due_ms)
        return;
    bool ok = migrate_if_due(poller->config, &err);
    poller->migration_due_ms = ok ? INT64_MAX : clock_ms() + MIGRATION_RETRY_MS;
    poller->failures += !ok;
    if (!ok)
        fault_log_hourly(&err);
}

/* Says how soon this poller will be heard from again, so that `status` can miss it. One with a
 * deadline is cron's, and cannot tell. */
static bool promise(struct poller *poller, const char *interval, struct error *err) {
    struct utsname host = {0};
    uname(&host);
    return db_exec(
        poller->db,
        "UPDATE paidonce.heartbeats SET next_within = $2"
        " WHERE host = $1 AND next_within IS DISTINCT FROM $2",
        DB_ARGS(host.nodename, poller->options.deadline_ms == INT64_MAX ? interval : NULL), err);
}

/* Tells of what a new configuration is about to do, or will not do, that its owner may not expect.
 */
static bool warn(struct poller *poller, struct arena *arena, struct error *err) {
    struct rows *rows = db_query(poller->db, "SELECT paidonce.poller_warnings($1)",
                                 DB_ARGS(mapping_of_orders(arena, &poller->config->orders)), err);
    for (int i = 0; rows != NULL && i < rows_count(rows); i++) {
        struct error warning;
        error_set(&warning, CAUSE_CONFIG, "%s", rows_at(rows, i, 0));
        fault_log_always(&warning);
    }
    bool ok = rows != NULL;
    rows_free(rows);
    return ok;
}

/* Hands the database the settings that it needs, such as who handles what, and records that a
 * poller is alive. */
static bool heartbeat(struct poller *poller, struct error *err) {
    if (clock_ms() < poller->heartbeat_due_ms)
        return true;
    struct utsname host = {0};
    uname(&host);
    struct arena arena = {0};
    bool ok = db_exec(poller->db, "CALL paidonce.heartbeat($1, $2, $3)",
                      DB_ARGS(schema_revision(), host.nodename,
                              mapping_of_settings(&arena, poller->config)),
                      err) &&
              promise(poller, "1 minute", err) &&
              (poller->heartbeat_due_ms != 0 || warn(poller, &arena, err));
    arena_free(&arena);
    if (ok)
        poller->heartbeat_due_ms = clock_ms() + HEARTBEAT_MS;
    return ok;
}

static bool start_upkeep(struct poller *poller, enum upkeep_phase phase, bool database_up,
                         int64_t deadline_ms, struct error *err) {
    struct task_context context = {poller->config, database_up ? poller->db : NULL, deadline_ms};
    return upkeep_start(&poller->upkeep, &poller->children, phase, context, err);
}

/* After an outage, a refund or a chargeback may wait in the spool. So that it can still stop its
 * order's fulfilment, the spool gets a head start. */
static bool look_for_jobs(struct poller *poller, const char *retries_until, struct error *err) {
    if (clock_ms() < poller->spool_first_until_ms &&
        children_count(&poller->children, CHILD_UPKEEP, UPKEEP_SPOOL) > 0)
        return true;
    struct worker_settings settings = {.config = poller->config,
                                       .retries_until = retries_until,
                                       .linger_ms = poller->options.follow ? LINGER_MS : 0};
    struct task_context context = {poller->config, poller->db, poller->options.deadline_ms};
    return worker_pool_fill(&poller->children, poller->db, settings, &poller->has_unrouted_jobs,
                            err) &&
           fetchers_fill(&poller->children, context, retries_until, err);
}

static void await_children(struct poller *poller, int64_t timeout_ms) {
    struct error err;
    bool ok;
    child_await(timeout_ms);
    for (pid_t ended; (ended = child_reap(&ok, &err)) != 0;) {
        poller->failures += !ok;
        if (err.cause != CAUSE_NONE)
            fault_log_hourly(&err);
        struct child child = children_remove(&poller->children, ended);
        upkeep_reschedule(&poller->upkeep, &child);
    }
}

static bool in_time(const struct poller *poller) {
    return !process_stopping() && clock_ms() < poller->options.deadline_ms;
}

static int64_t pause_ms(const struct poller *poller) {
    return poller->has_unrouted_jobs ? 1 : WORKER_POLL_MS;
}

static void wind_down(struct poller *poller) {
    stop_children(poller);
    while (poller->children.count > 0)
        await_children(poller, WORKER_POLL_MS);
}

static bool follow(struct poller *poller) {
    for (bool ok = true; in_time(poller);) {
        struct error err, upkeep_err;
        reload_if_changed(poller);
        migrate(poller);
        bool was_ok = ok;
        ok = heartbeat(poller, &err);
        if (!start_upkeep(poller, UPKEEP_FOLLOW, ok && was_ok, 0, &upkeep_err))
            fault_log_hourly(&upkeep_err);
        ok = ok && look_for_jobs(poller, "infinity", &err);
        if (!ok) {
            fault_log_hourly(&err);
            poller->spool_first_until_ms = clock_ms() + OUTAGE_PAUSE_MS + SPOOL_FIRST_MS;
        }
        poller->failures = 0;
        await_children(poller, ok ? pause_ms(poller) : OUTAGE_PAUSE_MS);
        if (poller->failures > 0) /* what made it fail may do the same to the next */
            clock_sleep_ms(WORKER_POLL_MS);
    }
    wind_down(poller);
    db_set_timeout(poller->db, OUTAGE_PAUSE_MS);
    promise(poller, "0", &(struct error){0}); /* in an outage it is missed a minute later */
    return true;
}

/* Until no job is left, and no task that could make one. A job that fails waits for the next pass.
 */
static bool run_due_jobs(struct poller *poller, struct error *err) {
    struct arena arena = {0};
    /* After the first heartbeat, which may make things due. */
    const char *began =
        heartbeat(poller, err)
            ? db_value(poller->db, &arena, "SELECT to_jsonb(now()) #>> '{}'", DB_NO_ARGS, err)
            : NULL;
    bool ok = began != NULL;
    while (ok && in_time(poller) && poller->failures < FAILURES_BORNE) {
        ok = heartbeat(poller, err) &&
             start_upkeep(poller, UPKEEP_BESIDE_JOBS, true, poller->options.deadline_ms, err) &&
             look_for_jobs(poller, began, err);
        if (poller->children.count == 0 && !poller->has_unrouted_jobs)
            break;
        await_children(poller, pause_ms(poller));
    }
    arena_free(&arena);
    wind_down(poller);
    return ok;
}

static bool finish_pass(struct poller *poller, struct error *err) {
    int64_t deadline_ms = clock_ms() + AFTER_JOBS_MS;
    bool ok = true;
    while (!process_stopping() &&
           (ok = start_upkeep(poller, UPKEEP_AFTER_JOBS, true, deadline_ms, err)) &&
           poller->children.count > 0)
        await_children(poller, WORKER_POLL_MS);
    wind_down(poller);
    return ok;
}

static bool pass(struct poller *poller) {
    struct error err;
    migrate(poller);
    bool ran = run_due_jobs(poller, &err);
    if (!ran)
        fault_log_hourly(&err);
    bool finished = finish_pass(poller, &err);
    if (!finished)
        fault_log_hourly(&err);
    return ran && finished && poller->failures == 0;
}

bool poller_run(struct poller_options options, struct error *err) {
    struct poller poller = {.options = options,
                            .spool_first_until_ms = clock_ms() + SPOOL_FIRST_MS};
    process_catch_signals();
    fault_log_open(options.print);
    bool ok = load(&poller, err) && (options.follow ? follow(&poller) : pass(&poller));
    free(poller.children.items);
    db_close(poller.db);
    config_free(poller.config);
    watch_free(&poller.refused);
    return ok;
}
