#include "cli/command.h"
#include "report/table.h"

#include <inttypes.h>

static bool print_violation(void *count, const struct rows *rows, struct error *err) {
    (void)err;
    if (rows_count(rows) == 0)
        return true;
    ++*(int64_t *)count;
    printf("%s: ", rows_text(rows, 0, "violation"));
    table_print_text(stdout, rows_text(rows, 0, "subject") ? rows_text(rows, 0, "subject") : "-");
    fputs(": ", stdout);
    table_print_text(stdout, rows_text(rows, 0, "detail"));
    putchar('\n');
    return true;
}

static bool print_summary(struct db *db, int64_t violations, struct error *err) {
    struct rows *rows = db_query(db,
                                 "SELECT (SELECT count(*) FROM paidonce.event_log),"
                                 " (SELECT count(*) FROM paidonce.ledger_entries),"
                                 " (SELECT count(*) FROM paidonce.outbox_jobs)",
                                 DB_NO_ARGS, err);
    if (rows == NULL)
        return false;
    printf("Violations: %" PRId64 " (events: %s, ledger entries: %s, jobs: %s)\n", violations,
           rows_at(rows, 0, 0), rows_at(rows, 0, 1), rows_at(rows, 0, 2));
    rows_free(rows);
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    struct db *db = call->db;
    db_set_timeout(db, DB_LONG_TIMEOUT_MS);
    if (!db_begin(db, DB_SNAPSHOT, err))
        return false;
    int64_t violations = 0;
    /* Whole tables are compared, which a nested loop would do in quadratic time. */
    bool ok =
        db_exec(db,
                "SELECT set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true)",
                DB_NO_ARGS, err) &&
        db_stream(db, "SELECT * FROM paidonce.audit()", DB_NO_ARGS, print_violation, &violations,
                  err) &&
        print_summary(db, violations, err);
    return db_end(db, ok, err) && violations == 0;
}

const struct command command_audit = {
    .usage = {.name = "audit",
              .summary = "Check the promises against the stored rows, and name each violation.\n"
                         "Safe while payments arrive. Exits 1 if there is any.",
              .examples = "paidonce audit\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
