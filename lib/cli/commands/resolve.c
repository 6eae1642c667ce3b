#include "actions/attention.h"
#include "cli/action.h"

static bool run(struct invocation *call, struct error *err) {
    struct words items = call->arguments.operands;
    struct action action;
    size_t count = 0;
    if (!action_read(call, NULL, &action, err))
        return false;
    for (size_t i = 0; i < items.count; i++) {
        bool closed;
        if (!action_resolve(action, items.items[i], &closed, err))
            return false;
        count += closed;
    }
    printf(count == items.count ? "Resolved: %zu.\n" : "Resolved: %zu; the rest were already.\n",
           count);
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
