#include "poller/fetchers.h"

#include "base/clock.h"
#include "poller/fault_log.h"
#include "poller/fetch.h"
#include "process/child.h"

enum {
    FETCHES_PER_FETCHER = 5, /* in a second, from an API that takes 200 ms */
    MOST_PER_SOURCE = 8,
};

struct assignment {
    struct task_context context;
    const struct source *source;
    const char *until;
};

/* `*more` says whether there was one. */
static bool fetch_next(const struct assignment *assignment, bool *more, struct error *err) {
    const struct task_context *context = &assignment->context;
    struct arena arena = {0};
    struct notice_claim claim;
    bool ok =
        notices_claim(context->db, &arena, assignment->source, assignment->until, &claim, err);
    *more = claim.notice.id != NULL;
    if (*more) {
        clock_sleep_ms(claim.wait_ms);
        struct fetch_result result = fetch_notice(context, assignment->source, &claim.notice);
        if (result.outcome == FETCH_FAILED)
            task_carry_on(&result.error);
        ok = notices_finish(context->db, assignment->source, &claim, &result, err);
    }
    arena_free(&arena);
    return ok;
}

static bool run(void *user) {
    struct assignment *assignment = user;
    struct task_context *context = &assignment->context;
    struct error err;
    bool ok = true, more = true;
    context->db = db_open(&context->config->database, &err);
    while (ok && more && !process_stopping() && clock_ms() < context->deadline_ms)
        ok = fetch_next(assignment, &more, &err);
    db_close(context->db);
    if (!ok)
        task_carry_on(&err);
    return ok && !fault_log_has_own();
}

/* Whether the source has notices at all, and its pace could keep one more fetcher busy. */
static bool has_room(const struct children *children, const struct source *source) {
    int64_t running = children_count(children, CHILD_FETCHER, source->name);
    return (source->provider.notices.count > 0 ||
            schemes_use_certificates(source->provider.schemes)) &&
           running <= source->fetches_per_second / FETCHES_PER_FETCHER && running < MOST_PER_SOURCE;
}

bool fetchers_fill(struct children *children, struct task_context context, const char *until,
                   struct error *err) {
    for (size_t i = 0; i < context.config->sources.count; i++) {
        const struct source *source = &context.config->sources.items[i];
        struct assignment assignment = {context, source, until};
        bool any = false;
        if (has_room(children, source) && !notices_wait(context.db, source, until, &any, err))
            return false;
        if (any && !children_start(children, CHILD_FETCHER, source->name, run, &assignment, err))
            return children_count(children, CHILD_FETCHER, NULL) > 0;
    }
    return true;
}
