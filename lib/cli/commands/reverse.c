#include "actions/reverse.h"
#include "cli/action.h"

static bool run(struct invocation *call, struct error *err) {
    const char *id = command_operand(call, 0), *booked = NULL;
    struct action action;
    return action_read(call, NULL, &action, err) && db_begin(call->db, DB_WRITE, err) &&
           db_end(call->db, action_reverse(action, id, &booked, err), err) &&
           printf("Entry %s reverses entry %s.\n", booked, id) >= 0;
}

const struct command command_reverse = {
    .usage = {.name = "reverse",
              .operands = "LEDGER_ID",
              .least = 1,
              .most = 1,
              .summary = "Cancel a ledger entry with a new, opposite one. Works once per entry.\n"
                         "The balance or the order follows, as if the provider had reversed it.",
              .flags = (const struct flag[]){ACTION_FLAGS, {0}},
              .examples = "paidonce reverse 1042 --reason 'charged for a test message'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
