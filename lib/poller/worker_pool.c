#include "poller/worker_pool.h"

#include "base/json.h"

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

static struct demands count_workers(const struct children *children, const struct config *config,
                                    struct arena *arena) {
    struct demands demands = {.shared_room = config->outbox.concurrency};
    for (size_t i = 0; i < config->handlers.count; i++) {
        struct demand *demand = ARENA_PUSH(arena, demands);
        demand->handler = &config->handlers.items[i];
        demand->workers = children_count(children, CHILD_WORKER, demand->handler->name);
    }
    for (size_t i = 0; i < children->count; i++)
        demands.shared_room -= children->items[i].is_shared;
    return demands;
}

static bool survey(struct db *db, struct worker_settings settings, struct demands demands,
                   bool *has_unrouted, struct arena *arena, struct error *err) {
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
    *has_unrouted = false;
    for (int row = 0; rows != NULL && row < rows_count(rows); row++) {
        const char *name = rows_text(rows, row, "handler");
        *has_unrouted |= name == NULL;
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

/* The shared workers are all taken. One of a handler that has at least two more than `needy` leaves
 * after its job, unless one is leaving already. */
static void make_room(struct children *children, struct demands demands,
                      const struct demand *needy) {
    struct child *spare = NULL;
    for (struct child *child = children->items; child < children->items + children->count; child++)
        for (size_t i = 0; child->is_shared && i < demands.count; i++)
            if (child_serves(child, CHILD_WORKER, demands.items[i].handler->name) &&
                demands.items[i].workers > needy->workers + 1 &&
                (spare == NULL || !spare->is_leaving))
                spare = child;
    if (spare != NULL && !spare->is_leaving)
        child_dismiss(spare);
}

bool worker_pool_fill(struct children *children, struct db *db, struct worker_settings settings,
                      bool *has_unrouted, struct error *err) {
    struct arena arena = {0};
    struct demands demands = count_workers(children, settings.config, &arena);
    bool ok = survey(db, settings, demands, has_unrouted, &arena, err);
    for (struct demand *demand; ok && (demand = neediest(demands)) != NULL;) {
        bool is_shared = demand->handler->concurrency == 0;
        if (is_shared && demands.shared_room <= 0 && demand->workers > 0) {
            make_room(children, demands, demand);
            demand->ready = 0;
            continue;
        }
        settings.handler = demand->handler;
        struct child *worker = children_start(children, CHILD_WORKER, demand->handler->name,
                                              worker_run, &settings, err);
        if (worker == NULL) { /* those that run will get through the jobs */
            ok = children_count(children, CHILD_WORKER, NULL) > 0;
            break;
        }
        worker->is_shared = is_shared;
        demands.shared_room -= is_shared;
        demand->workers++;
        demand->ready--;
    }
    arena_free(&arena);
    return ok;
}
