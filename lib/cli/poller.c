#include "cli/poller.h"

#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/exit.h"
#include "cli/routine.h"
#include "config/locate.h"

static const struct usage usage = {
    .name = "paidonce-outbox",
    .summary = "Drain the spool and match waiting payments.",
    .examples = "paidonce-outbox\n",
};

static void complain(const struct error *err) {
    exit_report(usage.name, err);
}

static bool pass(const char *path, struct error *err) {
    struct config *config = config_load(path, CONFIG_WITH_SECRETS, NULL, err);
    struct db *db = config ? db_open(&config->database, err) : NULL;
    struct chore_context context = {config, db, clock_ms() + 600000, complain};
    bool ok = db != NULL;
    for (const struct routine *row = routine; db != NULL && row->name != NULL; row++)
        if (!row->run(&context, err)) {
            complain(err);
            *err = (struct error){0};
            ok = false;
        }
    db_close(db);
    config_free(config);
    return ok;
}

int poller_main(char **argv) {
    struct arena arena = {0};
    struct arguments arguments;
    struct error err = {0};
    bool ok = arguments_parse(&arena, &usage, argv + 1, &arguments, &err);
    if (ok && !arguments_explain(&arguments, NULL, &usage)) {
        const char *path =
            config_locate(&arena, arguments_flag(&arguments, "config"), argv[0], &err);
        ok = path != NULL && pass(path, &err);
    }
    arena_free(&arena);
    return (int)exit_status(usage.name, ok, &err);
}
