#include "cli/command.h"
#include "cli/stack.h"
#include "process/child.h"
#include "report/table.h"
#include "store/migrate.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { DEFAULT_WORKERS = 4, MOST_WORKERS = 256 };

static void report(const struct error *err) {
    fputs("paidonce: ", stdout);
    table_print_text(stdout, err->detail);
    putchar('\n');
    (void)fflush(stdout);
}

/* A host that sets PORT sends its requests from outside. */
static const char *address_of(const struct invocation *call) {
    const char *given = command_flag(call, "listen"), *port = getenv("PORT");
    return given           ? given
           : port && *port ? arena_printf(call->arena, "0.0.0.0:%s", port)
                           : "127.0.0.1:8080";
}

static bool read_options(const struct invocation *call, struct stack_options *options,
                         struct error *err) {
    const char *workers = command_flag(call, "workers");
    *options = (struct stack_options){.address = address_of(call),
                                      .workers = DEFAULT_WORKERS,
                                      .has_poller = command_flag(call, "no-poller") == NULL};
    return workers == NULL ||
           (text_to_count(span_of(workers), &options->workers) && options->workers >= 1 &&
            options->workers <= MOST_WORKERS) ||
           FAIL(err, CAUSE_USAGE, "--workers takes a number from 1 to %d", MOST_WORKERS);
}

/* A database that is down or behind is no reason to turn requests away: they are spooled. */
static bool ready_schema(const struct config *config, struct error *err) {
    if (migrate_if_due(config, err))
        return true;
    if (err->cause == CAUSE_CONFIG)
        return false;
    error_wrap(err, "requests will wait in the spool");
    report(err);
    return true;
}

static void announce(const struct config *config, struct stack_options options) {
    printf("Serving in %s mode%s. Ctrl-C stops.\n", database_mode(&config->database),
           options.has_poller ? "" : ", without a poller");
    for (size_t i = 0; i < config->sources.count; i++)
        printf("  webhooks  http://%s/hooks/%s\n", options.address, config->sources.items[i].name);
    printf("  health    http://%s/hooks/health\n", options.address);
    if (config->console.passwords.count > 0)
        printf("  console   http://%s/console\n", options.address);
    (void)fflush(stdout);
}

static bool run(struct invocation *call, struct error *err) {
    struct stack stack = {.arena = call->arena, .config = call->config};
    struct stack_options options;
    process_catch_signals();
    mkdir(call->config->spool.dir, 0700); /* if that fails, the poller says why it matters */
    bool ok = read_options(call, &options, err) && stack_prepare(&stack, options, err) &&
              ready_schema(call->config, err);
    if (ok)
        announce(call->config, options);
    ok = ok && supervisor_run(stack.services, report, err);
    stack_close(&stack);
    return ok;
}

static const struct flag flags[] = {
    {"listen", "ADDRESS",
     "as HOST:PORT (default: 0.0.0.0:$PORT if that is set, else 127.0.0.1:8080)"},
    {"workers", "N", "responders, each with a database connection (default 4)"},
    {"no-poller", NULL, "take webhooks but run no job, as after a restore"},
    {0},
};

const struct command command_serve = {
    .usage = {.name = "serve",
              .summary = "Run lighttpd, the responders and the poller in the foreground.\n"
                         "It logs to standard output, and on SIGTERM finishes its work and exits.",
              .flags = flags,
              .examples = "paidonce serve\n"
                          "paidonce serve --listen 0.0.0.0:9000 --workers 8\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_SECRETS,
    .run = run,
};
