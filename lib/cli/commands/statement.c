#include "cli/period_flags.h"
#include "report/table.h"

/* The closing balance is summed by itself, so a reader can check it against the other three. */
static const char totals_query[] =
    "SELECT currency,"
    "  coalesce(sum(amount) FILTER (WHERE booked_at < $2), 0) AS opening,"
    "  coalesce(sum(amount) FILTER (WHERE booked_at >= $2 AND booked_at < $3 AND amount > 0), 0) "
    "AS credits,"
    "  coalesce(-sum(amount) FILTER (WHERE booked_at >= $2 AND booked_at < $3 AND amount < 0), 0) "
    "AS debits,"
    "  coalesce(sum(amount) FILTER (WHERE booked_at < $3), 0) AS closing"
    " FROM paidonce.ledger WHERE account = $1 GROUP BY currency ORDER BY currency";

static const char entries_query[] =
    "SELECT id, paidonce.zone_write(booked_at, false) AS booked, kind, amount, currency, event_id "
    "FROM "
    "paidonce.ledger"
    " WHERE account = $1 AND booked_at >= $2 AND booked_at < $3 ORDER BY booked_at, id";

/* Fixed widths, since the entries are streamed. */
#define LINE "%10s  %-25s  %-19s  %14s  %-8s  "

static bool print_entry(void *unused, const struct rows *rows, struct error *err) {
    (void)unused, (void)err;
    if (rows_count(rows) > 0) {
        printf(LINE, rows_at(rows, 0, 0), rows_at(rows, 0, 1), rows_at(rows, 0, 2),
               rows_at(rows, 0, 3), rows_at(rows, 0, 4));
        table_print_text(stdout, rows_at(rows, 0, 5));
        putchar('\n');
    }
    return true;
}

static bool print_statement(struct invocation *call, struct error *err) {
    const char *account = command_operand(call, 0);
    struct period period;
    const char *zone = period_flags_read(call, &period, err);
    if (zone == NULL)
        return false;
    if (text_equal(period.from, period.to))
        return FAIL(err, CAUSE_USAGE,
                    "--to is left out of the period, so it must come after --from");
    struct db_args args = DB_ARGS(account, period.from, period.to);
    struct rows *totals = db_query(call->db, totals_query, args, err);
    bool ok = totals != NULL &&
              (rows_count(totals) > 0 ||
               FAIL(err, CAUSE_NOT_FOUND, "nothing was ever booked for account %s", account));
    if (ok) {
        fputs("Account ", stdout);
        table_print_text(stdout, account);
        printf(", %s in %s\n\n", *period.label != '\0' ? period.label : "all time", zone);
        table_print(stdout, totals);
        printf("\n" LINE "event_id\n", "id", "booked_at", "kind", "amount", "currency");
        ok = db_stream(call->db, entries_query, args, print_entry, NULL, err);
    }
    rows_free(totals);
    return ok;
}

static bool run(struct invocation *call, struct error *err) {
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    return db_begin(call->db, DB_SNAPSHOT, err) &&
           db_end(call->db, print_statement(call, err), err);
}

const struct command command_statement = {
    .usage = {.name = "statement",
              .operands = "ACCOUNT",
              .least = 1,
              .most = 1,
              .summary =
                  "Print an account's opening, credits, debits and closing, and its entries.",
              .flags = (const struct flag[]){PERIOD_FLAGS, {0}},
              .examples = "paidonce statement acme --month 2026-01\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
