#include "cli/outbox.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "cli/arguments.h"
#include "cli/exit.h"
#include "config/locate.h"
#include "poller/poller.h"

enum { PASS_BUDGET_S = 10 * 60 };

static const struct usage usage = {
    .name = "paidonce-outbox",
    .summary = "Run the jobs that are due, drain the spool, and raise alerts.\n"
               "It makes one pass and exits, and prints nothing when all is well.",
    .flags =
        (const struct flag[]){{"follow", NULL, "stay, and start each job at once, until SIGTERM"},
                              {"for", "TIME", "start nothing after this long (a single pass: 10m)"},
                              {0}},
    .examples = "paidonce-outbox\n"
                "paidonce-outbox --follow\n"
                "paidonce-outbox --follow --for 14m\n",
};

static void print(const struct error *err) {
    exit_report(usage.name, err);
}

static bool run(struct arena *arena, const char *program, const struct arguments *arguments,
                struct error *err) {
    struct poller_options options = {.follow = arguments_flag(arguments, "follow") != NULL,
                                     .print = print};
    const char *budget = arguments_flag(arguments, "for");
    int64_t budget_s = PASS_BUDGET_S;
    if (budget != NULL && (!duration_parse(budget, &budget_s) || budget_s == 0))
        return FAIL(err, CAUSE_USAGE, "--for takes a time with its unit, such as 50s or 14m");
    options.deadline_ms =
        options.follow && budget == NULL ? INT64_MAX : clock_ms() + budget_s * 1000;
    options.config_path = config_locate(arena, arguments_flag(arguments, "config"), program, err);
    return options.config_path != NULL && poller_run(options, err);
}

int outbox_main(char **argv) {
    struct arena arena = {0};
    struct arguments arguments;
    struct error err = {0};
    bool ok =
        arguments_parse(&arena, &usage, argv + 1, &arguments, &err) &&
        (arguments_explain(&arguments, NULL, &usage) || run(&arena, argv[0], &arguments, &err));
    arena_free(&arena);
    return (int)exit_status(usage.name, ok, &err);
}
