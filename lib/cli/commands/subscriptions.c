#include "cli/list_flags.h"
#include "report/query.h"

static bool run(struct invocation *call, struct error *err) {
    const char *status, *limit;
    return command_choice(call, "status", subscription_statuses, SUBSCRIPTION_STATUSES, &status,
                          err) &&
           command_limit(call, &limit, err) &&
           command_list(call, query_text("subscriptions"),
                        DB_ARGS(status, command_operand(call, 0), NULL, limit),
                        "No subscription matches.", err);
}

static const struct flag flags[] = {
    {"status", "STATUS", "incomplete, trialing, active, past_due, paused or ended"},
    {"limit", "N", "the N that changed last (default 50; with --json, all)"},
    {"json", NULL, "a line of JSON each"},
    {0},
};

const struct command command_subscriptions = {
    .usage = {.name = "subscriptions",
              .operands = "[ID]",
              .most = 1,
              .summary = "List subscriptions, with how far each is paid, and who has access.\n"
                         "ID is a subscription's, a customer's, or the shop's own reference.",
              .flags = flags,
              .examples = "paidonce subscriptions --status past_due\n"
                          "paidonce subscriptions user_42 --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
