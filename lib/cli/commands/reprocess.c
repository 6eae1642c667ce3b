#include "actions/reprocess.h"
#include "actions/recheck.h"
#include "cli/action.h"
#include "report/table.h"

static void print_event(void *unused, const char *event_id, const char *decision, const char *why) {
    (void)unused;
    table_print_text(stdout, event_id);
    printf(": %s%s%s\n", decision, why ? ": " : "", why ? why : "");
}

static bool reprocess(struct invocation *call, struct error *err) {
    struct reprocessing run = {.event_id = command_operand(call, 1), .tell = print_event};
    struct action action;
    if (!action_read(call, NULL, &action, err) ||
        (run.source = action_provider(action, command_operand(call, 0), err)) == NULL ||
        !command_time(call, "from", &run.from, err) || !action_reprocess(action, &run, err))
        return false;
    if (run.applied + run.ignored + run.stuck == 0)
        puts("Nothing to reprocess: no such event is still unapplied and has its body.");
    else
        printf("Applied: %zu; still ignored: %zu; still needing a person: %zu.\n", run.applied,
               run.ignored, run.stuck);
    return run.stuck == 0;
}

static void print_finding(void *unused, const struct recheck_finding *finding) {
    (void)unused;
    printf("%s ", finding->source);
    table_print_text(stdout, finding->payment);
    fputs(": ", stdout);
    table_print_text(stdout, finding->obstacle ? "not checked" : finding->was);
    fputs(finding->obstacle ? ": " : " -> ", stdout);
    table_print_text(stdout, finding->obstacle ? finding->obstacle : finding->becomes);
    putchar('\n');
}

static bool recheck(struct invocation *call, struct error *err) {
    struct rechecking run = {.event_id = command_operand(call, 1),
                             .apply = command_flag(call, "apply") != NULL,
                             .tell = print_finding};
    const struct source *named = NULL;
    struct action action;
    if ((command_operand(call, 0) != NULL && (named = command_source(call, err)) == NULL) ||
        !action_read(call, "today's rules", &action, err) ||
        !command_time(call, "from", &run.from, err))
        return false;
    for (size_t i = 0; i < call->config->sources.count; i++) {
        run.source = &call->config->sources.items[i];
        bool wanted =
            run.source == (named ? named : config_source_of_scope(call->config, run.source->scope));
        if (wanted && !action_recheck(action, &run, err))
            return false;
    }
    printf("%s: %zu; could not be checked: %zu.\n", run.apply ? "Corrected" : "Would change",
           run.differing, run.unchecked);
    if (run.differing > 0 && !run.apply)
        puts("Nothing was changed. Add --apply to book the differences.");
    return run.apply || run.differing == 0;
}

static bool run(struct invocation *call, struct error *err) {
    if (command_flag(call, "recheck") != NULL)
        return recheck(call, err);
    if (command_flag(call, "apply") != NULL)
        return FAIL(err, CAUSE_USAGE, "--apply goes with --recheck");
    if (command_operand(call, 0) == NULL)
        return FAIL(err, CAUSE_USAGE, "name the SOURCE whose events to read again");
    return reprocess(call, err);
}

static const struct flag flags[] = {
    {"from", "TIME", "only those received from this UTC date or time on"},
    {"recheck", NULL, "read applied events too, and list the payments that would change"},
    {"apply", NULL, "with --recheck: correct them, by new ledger entries"},
    ACTION_FLAGS,
    {0}};

const struct command command_reprocess = {
    .usage = {.name = "reprocess",
              .operands = "[SOURCE [EVENT]]",
              .most = 2,
              .summary =
                  "Read stored events that came to nothing again, with today's rules.\n"
                  "Safe to repeat. Exits 1 if any still needs a person or, with --recheck,\n"
                  "would change. Only --recheck may go without a SOURCE, and then takes all.",
              .flags = flags,
              .examples = "paidonce reprocess shop --reason 'fixed the amount pointer'\n"
                          "paidonce reprocess shop evt_123 --reason 'added a rule for it'\n"
                          "paidonce reprocess --recheck\n"
                          "paidonce reprocess shop --recheck --apply --reason upgrade\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
