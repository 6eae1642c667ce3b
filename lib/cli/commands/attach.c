#include "actions/attention.h"
#include "cli/action.h"

static bool run(struct invocation *call, struct error *err) {
    struct action action;
    struct attachment attachment;
    if (!action_read(call, NULL, &action, err))
        return false;
    const struct source *source = action_source(action, command_operand(call, 0), err);
    return source != NULL &&
           action_attach(action, source, command_operand(call, 1), command_operand(call, 2),
                         &attachment, err) &&
           puts(attachment.message) >= 0 && attachment.settled;
}

const struct command command_attach = {
    .usage = {.name = "attach",
              .operands = "SOURCE PAYMENT ORDER",
              .least = 3,
              .most = 3,
              .summary = "Let a payment pay an order, even if it is short or names another.\n"
                         "Safe to repeat. Exits 1 if the order is not settled by this payment.",
              .flags = (const struct flag[]){ACTION_FLAGS, {0}},
              .examples =
                  "paidonce attach shop pi_123 A-1001 --reason 'bank fee of 0.50 waived'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
