#include "cli/command.h"
#include "report/table.h"

#include <string.h>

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
    "SELECT id, paidonce.utc(booked_at) AS booked, kind, amount, currency, event_id FROM "
    "paidonce.ledger"
    " WHERE account = $1 AND booked_at >= $2 AND booked_at < $3 ORDER BY booked_at, id";

/* Fixed widths, since the entries are streamed. */
#define LINE "%10s  %-20s  %-19s  %14s  %-8s  "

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

static bool run(struct invocation *call, struct error *err) {
    const char *account = command_operand(call, 0), *from, *to;
    if (!command_time(call, "from", &from, err) || !command_time(call, "to", &to, err))
        return false;
    if (from != NULL && to != NULL && strcmp(from, to) >= 0)
        return FAIL(err, CAUSE_USAGE,
                    "--to is left out of the period, so it must come after --from");
    struct db_args args = DB_ARGS(account, from ? from : "-infinity", to ? to : "infinity");
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    if (!db_begin(call->db, DB_SNAPSHOT, err))
        return false;
    struct rows *totals = db_query(call->db, totals_query, args, err);
    bool ok = totals != NULL &&
              (rows_count(totals) > 0 ||
               FAIL(err, CAUSE_NOT_FOUND, "nothing was ever booked for account %s", account));
    if (ok) {
        fputs("Account ", stdout);
        table_print_text(stdout, account);
        printf(", from %s until %s\n\n", from ? from : "the beginning", to ? to : "now");
        table_print(stdout, totals);
        printf("\n" LINE "event_id\n", "id", "booked_at", "kind", "amount", "currency");
        ok = db_stream(call->db, entries_query, args, print_entry, NULL, err);
    }
    rows_free(totals);
    return db_end(call->db, ok, err);
}

const struct command command_statement = {
    .usage = {.name = "statement",
              .operands = "ACCOUNT",
              .least = 1,
              .most = 1,
              .summary =
                  "Print an account's opening, credits, debits and closing, and its entries.",
              .flags = (const struct flag[]){{"from", "TIME", "from this UTC date or time on"},
                                             {"to", "TIME", "up to but not including this one"},
                                             {0}},
              .examples = "paidonce statement acme --from 2026-01-01 --to 2026-02-01\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
