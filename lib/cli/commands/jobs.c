#include "cli/command.h"
#include "report/query.h"

static bool check_filter(const struct invocation *call, const char *flag, const char *const *names,
                         size_t count, const char **value, struct error *err) {
    size_t index;
    *value = command_flag(call, flag);
    if (*value == NULL)
        return true;
    if (settings_choose(*value, names, count, &index, err)) {
        *value = names[index];
        return true;
    }
    error_wrap(err, "--%s", flag);
    err->cause = CAUSE_USAGE;
    return false;
}

static bool show_attempts(struct invocation *call, const char *id, struct error *err) {
    const char *state =
        db_value(call->db, call->arena, "SELECT max(state) FROM paidonce.outbox WHERE id = $1",
                 DB_ARGS(id), err);
    if (state == NULL)
        return false;
    if (*state == '\0')
        return FAIL(err, CAUSE_NOT_FOUND, "there is no such job; see `paidonce jobs`");
    return command_list(call, query_text("attempts"), DB_ARGS(id), "No attempt has been made yet.",
                        err);
}

static bool run(struct invocation *call, struct error *err) {
    static const char *const states[] = {"pending", "done", "dead", "cancelled", "unhandled"};
    if (command_operand(call, 0) != NULL)
        return show_attempts(call, command_operand(call, 0), err);
    const char *state, *topic, *limit = command_flag(call, "limit");
    if (limit != NULL && !text_to_count(span_of(limit), &(int64_t){0}))
        return FAIL(err, CAUSE_USAGE, "--limit takes a number");
    if (limit == NULL && command_flag(call, "json") == NULL)
        limit = "50";
    return check_filter(call, "state", states, COUNT(states), &state, err) &&
           check_filter(call, "topic", handler_topics, TOPIC_COUNT, &topic, err) &&
           command_list(call, query_text("jobs"),
                        DB_ARGS(state, topic, command_flag(call, "order"), NULL, limit),
                        "No job matches.", err);
}

static const struct flag flags[] = {
    {"state", "STATE", "pending, done, dead, cancelled or unhandled"},
    {"topic", "TOPIC", "such as order.paid"},
    {"order", "ORDER", "only this order's"},
    {"limit", "N", "the newest N (default 50; with --json, all)"},
    {"json", NULL, "a line of JSON each"},
    {0},
};

const struct command command_jobs = {
    .usage = {.name = "jobs",
              .operands = "[JOB]",
              .most = 1,
              .summary = "List jobs, the newest first, or one job's attempts with their output.",
              .flags = flags,
              .examples = "paidonce jobs --state dead\n"
                          "paidonce jobs job_5c1f0e6d2b7a4c3e9f8a1b2c3d4e5f60\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
