#include "actions/jobs.h"
#include "cli/action.h"

#include <inttypes.h>

static bool run(struct invocation *call, struct error *err) {
    struct job_choice choice = {.job = command_operand(call, 0)};
    struct action action;
    int64_t count;
    if (!command_topic(call, &choice.topic, err) ||
        !command_time(call, "before", &choice.before, err))
        return false;
    if ((choice.topic == NULL) != (choice.job != NULL) ||
        (choice.before == NULL) != (choice.job != NULL))
        return FAIL(err, CAUSE_USAGE, "name one job, or give both --topic and --before");
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    return action_read(call, NULL, &action, err) && action_cancel(action, choice, &count, err) &&
           printf("Jobs cancelled: %" PRId64 "\n", count) >= 0;
}

static const struct flag flags[] = {
    {"topic", "TOPIC", "every job of this topic, such as order.paid or 'payment.*'"},
    {"before", "TIME", "that was made before this UTC date or time"},
    ACTION_FLAGS,
    {0},
};

const struct command command_cancel = {
    .usage =
        {.name = "cancel",
         .operands = "[JOB]",
         .most = 1,
         .summary = "End jobs that have not run, for good.\n"
                    "What a handler has done, or is doing just now, is left alone. Safe to repeat.",
         .flags = flags,
         .examples =
             "paidonce cancel job_5c1f0e6d2b7a4c3e9f8a1b2c3d4e5f60 --reason 'shipped by hand'\n"
             "paidonce cancel --topic order.paid --before 2026-03-01 --reason 'the old shop "
             "shipped these'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
