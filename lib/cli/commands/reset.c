#include "cli/command.h"
#include "spool/spool.h"
#include "store/schema.h"

#include <string.h>

static bool is_ours(const struct invocation *call, const char *path) {
    struct spooled request;
    return spool_read(call->arena, path, &request, &(struct error){0}) && request.tag != NULL &&
           (text_equal(request.tag, call->config->spool.tag) ||
            (text_after(request.tag, "test-") && text_equal(request.config, call->config->path)));
}

/* Another installation may share the folder. The counts and alerts have our tag in their names. */
static bool empty_spool(const struct invocation *call, struct error *err) {
    const struct spool_config *spool = &call->config->spool;
    struct spool_files requests, notes;
    bool ok = spool_list(spool, call->arena, &requests, err) &&
              spool_list_like(spool, arena_printf(call->arena, ".*-%s*", spool->tag), call->arena,
                              &notes, err);
    for (size_t i = 0; ok && i < requests.count; i++)
        ok = !is_ours(call, requests.items[i].path) || spool_remove(requests.items[i].path, err);
    for (size_t i = 0; ok && i < notes.count; i++)
        ok = spool_remove(notes.items[i].path, err);
    spool_tidy(spool);
    return ok;
}

static bool call_sql(const struct invocation *call, const char *sql, struct db_args args,
                     struct error *err) {
    struct rows *rows = db_call(call->db, sql, args, err);
    bool ok = rows != NULL;
    rows_free(rows);
    return ok;
}

/* The spool goes before the tables, so that a poller cannot fill them from it again. */
static bool run(struct invocation *call, struct error *err) {
    if (!call->config->database.test_mode)
        return FAIL(err, CAUSE_CONFIG, "%s is in live mode, and only a test installation is reset",
                    call->config->path);
    if (command_flag(call, "yes") == NULL)
        return FAIL(err, CAUSE_USAGE,
                    "this deletes every event, ledger entry and job; add --yes if you mean that");
    db_skip_handshake(call->db); /* which would refuse a live schema in other words */
    return call_sql(call, "SELECT paidonce.reset_check(), paidonce.handshake($1, 'test')",
                    DB_ARGS(schema_revision()), err) &&
           empty_spool(call, err) && call_sql(call, "SELECT paidonce.reset()", DB_NO_ARGS, err) &&
           printf("Schema %s and its spool are empty.\n", call->config->database.schema) >= 0;
}

const struct command command_reset = {
    .usage = {.name = "reset",
              .summary = "Empty a test installation and its spool, and give it new job ids.\n"
                         "Your own orders table is left alone. A live schema refuses.",
              .flags = (const struct flag[]){{"yes", NULL, "confirm it"}, {0}},
              .examples = "paidonce reset --yes\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_CONFIG,
    .run = run,
};
