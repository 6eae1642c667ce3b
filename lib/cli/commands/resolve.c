#include "cli/action.h"

static bool resolve(struct invocation *call, struct action action, const char *id, size_t *closed,
                    struct error *err) {
    if (!text_to_count(span_of(id), &(int64_t){0}))
        return FAIL(err, CAUSE_USAGE, "an item is a number from `paidonce attention`");
    if (!db_begin(call->db, DB_WRITE, err))
        return false;
    struct rows *rows =
        db_query(call->db, "SELECT paidonce.attention_resolve($1)", DB_ARGS(id), err);
    const char *subject = rows ? rows_at(rows, 0, 0) : NULL;
    *closed += subject != NULL;
    bool ok = rows != NULL &&
              (subject == NULL || action_log(call->db, action, "resolve", subject,
                                             arena_printf(call->arena, "item %s", id), err));
    rows_free(rows);
    return db_end(call->db, ok, err);
}

static bool run(struct invocation *call, struct error *err) {
    struct words ids = call->arguments.operands;
    struct action action;
    size_t closed = 0;
    if (!action_read(call, NULL, &action, err))
        return false;
    for (size_t i = 0; i < ids.count; i++)
        if (!resolve(call, action, ids.items[i], &closed, err))
            return false;
    printf(closed == ids.count ? "Resolved: %zu.\n" : "Resolved: %zu; the rest were already.\n",
           closed);
    return true;
}

const struct command command_resolve = {
    .usage = {.name = "resolve",
              .operands = "ITEM...",
              .least = 1,
              .most = SIZE_MAX,
              .summary = "Close items of `paidonce attention`, with a note. Moves no money.\n"
                         "A payment that waited for its order stops waiting.",
              .flags = (const struct flag[]){ACTION_FLAGS, {0}},
              .examples =
                  "paidonce resolve 12 --reason 'the buyer keeps the difference as a voucher'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
