#include "poller/worker_pool.h"

#include "base/json.h"
#include "process/child.h"

#include <signal.h>

/* What one handler has and wants. */
struct demand {
    const struct handler *handler;
    int64_t workers, ready;
};

struct demands {
    struct demand *items;
    size_t count;
    int64_t shared_room;
};

static uint64_t handler_key(const struct handler *handler) {
    return text_hash(span_of(handler->name));
}

static struct demands count_workers(const struct worker_pool *pool, const struct config *config,
                                    struct arena *arena) {
    struct demands demands = {.shared_room = config->outbox.concurrency};
    for (size_t i = 0; i < config->handlers.count; i++)
        ARENA_PUSH(arena, demands)->handler = &config->handlers.items[i];
    for (const struct pool_worker *worker = pool->items; worker < pool->items + pool->count;
         worker++) {
        demands.shared_room -= worker->process != 0 && worker->is_shared;
        for (size_t i = 0; worker->process != 0 && i < demands.count; i++)
            demands.items[i].workers += worker->handler == handler_key(demands.items[i].handler);
    }
    return demands;
}

static bool survey(struct worker_pool *pool, struct db *db, struct worker_settings settings,
                   struct demands demands, struct arena *arena, struct error *err) {
    const struct outbox_config *outbox = &settings.config->outbox;
    struct json_object *limits = memory_must(json_object_new_object());
    for (const struct demand *demand = demands.items; demand < demands.items + demands.count;
         demand++) {
        int64_t most =
            demand->handler->concurrency ? demand->handler->concurrency : outbox->concurrency;
        if (most > demand->workers)
            json_add_integer(limits, demand->handler->name, most - demand->workers);
    }
    struct rows *rows =
        db_call(db, "SELECT * FROM paidonce.runs_survey($1, $2, $3)",
                DB_ARGS(json_finish(arena, limits), text_of_integer(arena, outbox->max_attempts),
                        settings.retries_until),
                err);
    pool->has_more = false;
    for (int row = 0; rows != NULL && row < rows_count(rows); row++) {
        const char *name = rows_text(rows, row, "handler");
        pool->has_more |= name == NULL;
        for (size_t i = 0; i < demands.count; i++)
            if (text_equal(name, demands.items[i].handler->name))
                demands.items[i].ready = rows_integer(rows, row, "ready");
    }
    bool ok = rows != NULL;
    rows_free(rows);
    return ok;
}

/* Of the handlers that have a job ready, the one with the fewest workers; NULL if there is none. */
static struct demand *neediest(struct demands demands) {
    struct demand *found = NULL;
    for (struct demand *demand = demands.items; demand < demands.items + demands.count; demand++)
        if (demand->ready > 0 && (found == NULL || demand->workers < found->workers))
            found = demand;
    return found;
}

static void dismiss(struct pool_worker *worker) {
    kill(worker->process, SIGTERM);
    worker->is_leaving = true;
}

/* The shared workers are all taken. One of a handler that has at least two more than `needy` leaves
 * after its job, unless one is leaving already. */
static void make_room(struct worker_pool *pool, struct demands demands,
                      const struct demand *needy) {
    struct pool_worker *spare = NULL;
    for (struct pool_worker *worker = pool->items; worker < pool->items + pool->count; worker++)
        for (size_t i = 0; worker->process != 0 && worker->is_shared && i < demands.count; i++)
            if (worker->handler == handler_key(demands.items[i].handler) &&
                demands.items[i].workers > needy->workers + 1 &&
                (spare == NULL || !spare->is_leaving))
                spare = worker;
    if (spare != NULL && !spare->is_leaving)
        dismiss(spare);
}

static bool start_worker(struct worker_pool *pool, struct worker_settings settings,
                         struct error *err) {
    pid_t process = child_start(worker_run, &settings, err);
    size_t place = 0;
    while (place < pool->count && pool->items[place].process != 0)
        place++;
    *(place < pool->count ? &pool->items[place] : ARENA_PUSH(&pool->arena, *pool)) =
        (struct pool_worker){process, handler_key(settings.handler),
                             .is_shared = settings.handler->concurrency == 0};
    return process != 0;
}

bool worker_pool_fill(struct worker_pool *pool, struct db *db, struct worker_settings settings,
                      struct error *err) {
    struct arena arena = {0};
    struct demands demands = count_workers(pool, settings.config, &arena);
    bool ok = survey(pool, db, settings, demands, &arena, err);
    for (struct demand *demand; ok && (demand = neediest(demands)) != NULL;) {
        bool is_shared = demand->handler->concurrency == 0;
        settings.handler = demand->handler;
        if (is_shared && demands.shared_room <= 0 && demand->workers > 0) {
            make_room(pool, demands, demand);
            demand->ready = 0;
        } else if (start_worker(pool, settings, err)) {
            demands.shared_room -= is_shared;
            demand->workers++;
            demand->ready--;
        } else { /* a host's limit on processes: those that run will get through the jobs */
            ok = !worker_pool_is_idle(pool);
            break;
        }
    }
    arena_free(&arena);
    return ok;
}

void worker_pool_forget(struct worker_pool *pool, pid_t ended) {
    for (size_t i = 0; i < pool->count; i++)
        if (pool->items[i].process == ended)
            pool->items[i].process = 0;
}

void worker_pool_stop(struct worker_pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        if (pool->items[i].process != 0)
            dismiss(&pool->items[i]);
}

bool worker_pool_is_idle(const struct worker_pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        if (pool->items[i].process != 0)
            return false;
    return true;
}

void worker_pool_free(struct worker_pool *pool) {
    arena_free(&pool->arena);
    *pool = (struct worker_pool){0};
}
