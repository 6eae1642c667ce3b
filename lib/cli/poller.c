#include "cli/poller.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "cli/arguments.h"
#include "cli/exit.h"
#include "cli/routine.h"
#include "config/locate.h"
#include "outbox/crew.h"
#include "outbox/queue.h"
#include "process/child.h"

#include <string.h>

enum {
    PASS_BUDGET_S = 10 * 60,
    AFTER_JOBS_MS = 30000, /* for the chores that end a pass */
    LINGER_MS = 10000,
    SURVEY_TIMEOUT_MS = 10000,
    OUTAGE_PAUSE_MS = 1000,
    COMPLAINTS_REMEMBERED = 16,
    REPEAT_AFTER_MS = 3600 * 1000,
};

static const struct usage usage = {
    .name = "paidonce-outbox",
    .summary = "Run the jobs that are due, drain the spool, and raise alerts.\n"
               "It makes one pass and exits, and prints nothing when all is well.",
    .flags =
        (const struct flag[]){{"follow", NULL, "stay, and start each job at once, until SIGTERM"},
                              {"for", "TIME", "start nothing after this long (a single pass: 10m)"},
                              {0}},
    .examples = "paidonce-outbox\n"
                "paidonce-outbox --follow\n"
                "paidonce-outbox --follow --for 14m\n",
};

struct poller {
    const char *path;
    bool follow;
    int64_t deadline_ms;
    struct config *config;
    struct db *db;
    struct watch refused; /* the files of a changed configuration that was no good */
    struct crew crew;
};

static bool has_complained; /* this process */

/* A lasting fault is told once an hour, and not at every turn. */
static void complain(const struct error *err) {
    static struct {
        struct error err;
        int64_t quiet_until_ms;
    } told[COMPLAINTS_REMEMBERED];
    static size_t next;
    has_complained = true;
    for (size_t i = 0; i < COUNT(told); i++)
        if (clock_ms() < told[i].quiet_until_ms && strcmp(told[i].err.detail, err->detail) == 0)
            return;
    told[next].err = *err;
    told[next].quiet_until_ms = clock_ms() + REPEAT_AFTER_MS;
    next = (next + 1) % COUNT(told);
    exit_report(usage.name, err);
}

/* Keeps the configuration that it has, unless the new one is good. */
static bool load(struct poller *poller, struct error *err) {
    watch_free(&poller->refused);
    struct config *config = NULL;
    struct db *db =
        db_open_configured(poller->path, CONFIG_WITH_SECRETS, &config, &poller->refused, err);
    if (db == NULL)
        return false;
    db_close(poller->db);
    config_free(poller->config);
    poller->config = config;
    poller->db = db;
    db_set_timeout(db, SURVEY_TIMEOUT_MS);
    return true;
}

static void reload_if_changed(struct poller *poller) {
    struct error err;
    if (!watch_changed(poller->refused.count > 0 ? &poller->refused : &poller->config->watch))
        return;
    if (load(poller, &err)) {
        crew_dismiss(&poller->crew); /* their successors have the new one */
        return;
    }
    error_wrap(&err, "keeping the last good configuration");
    complain(&err);
}

static bool do_chores(void *user) {
    const struct poller *poller = user;
    struct error err;
    process_stop_abruptly();
    has_complained = false;
    struct chore_context context = {poller->config, db_open(&poller->config->database, &err),
                                    poller->deadline_ms, complain};
    bool ok = true;
    if (poller->follow)
        routine_follow(context);
    else
        ok = routine_beside_jobs(&context) && !has_complained;
    db_close(context.db);
    return ok;
}

static bool start_chores(struct poller *poller, struct error *err) {
    if (poller->crew.chores == 0)
        poller->crew.chores = child_start(do_chores, poller, err);
    return poller->crew.chores != 0;
}

static bool hire(struct poller *poller, const char *retries_until, struct error *err) {
    struct arena arena = {0};
    struct worker_orders orders = {poller->config,
                                   queue_describe(&arena, poller->config, retries_until),
                                   poller->follow ? LINGER_MS : 0, complain};
    bool ok = crew_hire(&poller->crew, poller->db, &orders, err);
    arena_free(&arena);
    return ok;
}

static bool in_time(const struct poller *poller) {
    return !process_stopping() && clock_ms() < poller->deadline_ms;
}

static void await_crew(struct poller *poller, int64_t timeout_ms) {
    child_await(timeout_ms);
    crew_reap(&poller->crew, complain);
}

static void wind_down(struct poller *poller) {
    crew_dismiss(&poller->crew);
    while (!crew_is_gone(&poller->crew))
        await_crew(poller, WORKER_POLL_MS);
}

static bool follow(struct poller *poller) {
    while (in_time(poller)) {
        struct error err;
        reload_if_changed(poller);
        bool ok = start_chores(poller, &err) && hire(poller, "infinity", &err);
        if (!ok)
            complain(&err);
        await_crew(poller, ok ? WORKER_POLL_MS : OUTAGE_PAUSE_MS);
        if (poller->crew.failed) /* what made it fail may do the same to the next */
            clock_sleep_ms(WORKER_POLL_MS);
        poller->crew.failed = false;
    }
    wind_down(poller);
    return true;
}

/* Until the chores are done and no job is left. One that fails meanwhile waits for the next pass.
 */
static bool run_due_jobs(struct poller *poller, struct error *err) {
    enum { FAILURES_BORNE = 20 };
    struct arena arena = {0};
    const char *began = queue_now(&arena, poller->db, err);
    bool ok = began != NULL && start_chores(poller, err);
    int failures = 0;
    while (ok && in_time(poller) && failures < FAILURES_BORNE && (ok = hire(poller, began, err)) &&
           !crew_is_gone(&poller->crew)) {
        await_crew(poller, WORKER_POLL_MS);
        failures += poller->crew.failed;
        poller->crew.failed = false;
    }
    arena_free(&arena);
    if (!ok)
        complain(err);
    wind_down(poller);
    return ok && failures == 0;
}

static bool pass(struct poller *poller) {
    struct error err;
    bool ok = run_due_jobs(poller, &err);
    process_stop_abruptly();
    db_set_timeout(poller->db, ok ? DB_TIMEOUT_MS : SURVEY_TIMEOUT_MS);
    struct chore_context context = {poller->config, poller->db, clock_ms() + AFTER_JOBS_MS,
                                    complain};
    return (process_stopping() || routine_after_jobs(&context)) && ok;
}

static bool run(struct arena *arena, const char *program, const struct arguments *arguments,
                struct error *err) {
    struct poller poller = {.follow = arguments_flag(arguments, "follow") != NULL};
    const char *budget = arguments_flag(arguments, "for");
    int64_t budget_s = PASS_BUDGET_S;
    if (budget != NULL && (!duration_parse(budget, &budget_s) || budget_s == 0))
        return FAIL(err, CAUSE_USAGE, "--for takes a time with its unit, such as 50s or 14m");
    poller.deadline_ms = poller.follow && budget == NULL ? INT64_MAX : clock_ms() + budget_s * 1000;
    poller.path = config_locate(arena, arguments_flag(arguments, "config"), program, err);

    process_catch_signals();
    bool ok = poller.path != NULL && load(&poller, err) &&
              (poller.follow ? follow(&poller) : pass(&poller));
    db_close(poller.db);
    config_free(poller.config);
    watch_free(&poller.refused);
    return ok;
}

int poller_main(char **argv) {
    struct arena arena = {0};
    struct arguments arguments;
    struct error err = {0};
    bool ok =
        arguments_parse(&arena, &usage, argv + 1, &arguments, &err) &&
        (arguments_explain(&arguments, NULL, &usage) || run(&arena, argv[0], &arguments, &err));
    arena_free(&arena);
    return (int)exit_status(usage.name, ok, &err);
}
