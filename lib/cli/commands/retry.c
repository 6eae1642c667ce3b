#include "actions/jobs.h"
#include "cli/action.h"

#include <inttypes.h>

static bool run(struct invocation *call, struct error *err) {
    const char *job = command_operand(call, 0);
    struct action action;
    int64_t count;
    if ((job != NULL) == (command_flag(call, "dead") != NULL))
        return FAIL(err, CAUSE_USAGE, "name one job, or give --dead for all dead ones");
    return action_read(call, "retry", &action, err) && action_retry(action, job, &count, err) &&
           printf("Jobs due again: %" PRId64 "\n", count) >= 0;
}

const struct command command_retry = {
    .usage = {.name = "retry",
              .operands = "[JOB]",
              .most = 1,
              .summary = "Make a dead or waiting job due now.\n"
                         "It keeps its id, and gets its full number of attempts again.",
              .flags = (const struct flag[]){{"dead", NULL, "every dead job"}, ACTION_FLAGS, {0}},
              .examples = "paidonce retry job_5c1f0e6d2b7a4c3e9f8a1b2c3d4e5f60\n"
                          "paidonce retry --dead --reason 'the warehouse is back'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
