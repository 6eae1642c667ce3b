#include "actions/reprocess.h"
#include "cli/action.h"
#include "report/table.h"

static void print_event(void *unused, const char *event_id, const char *decision, const char *why) {
    (void)unused;
    table_print_text(stdout, event_id);
    printf(": %s%s%s\n", decision, why ? ": " : "", why ? why : "");
}

static bool run(struct invocation *call, struct error *err) {
    struct reprocessing run = {.source = command_source(call, err),
                               .event_id = command_operand(call, 1),
                               .tell = print_event};
    struct action action;
    if (run.source == NULL || !action_read(call, NULL, &action, err) ||
        !command_time(call, "from", &run.from, err) || !action_reprocess(action, &run, err))
        return false;
    if (run.applied + run.ignored + run.stuck == 0)
        puts("Nothing to reprocess: no such event is still unapplied and has its body.");
    else
        printf("Applied: %zu; still ignored: %zu; still needing a person: %zu.\n", run.applied,
               run.ignored, run.stuck);
    return run.stuck == 0;
}

const struct command command_reprocess = {
    .usage = {.name = "reprocess",
              .operands = "SOURCE [EVENT]",
              .least = 1,
              .most = 2,
              .summary = "Read stored events that came to nothing again, with today's rules.\n"
                         "Safe to repeat. Exits 1 if any still needs a person.",
              .flags = (const struct flag[]){{"from", "TIME",
                                              "only those received from this UTC date or time on"},
                                             ACTION_FLAGS,
                                             {0}},
              .examples = "paidonce reprocess shop --reason 'fixed the amount pointer'\n"
                          "paidonce reprocess shop evt_123 --reason 'added a rule for it'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
