#include "cli/period_flags.h"
#include "report/query.h"

/* A table leaves out the columns that are NULL throughout, which these are for most shops. */
static const char table_columns[] =
    "nullif(payouts, 0) AS payouts, nullif(top_ups, 0) AS top_ups, nullif(credits, 0) AS credits,"
    " nullif(debits, 0) AS debits, nullif(unknown_amounts, 0) AS unknown_amounts,"
    " nullif(unexplained_payouts, 0) AS unexplained_payouts, nullif(other_shops, 0) AS other_shops";
static const char json_columns[] =
    "payouts, top_ups, credits, debits, unknown_amounts, unexplained_payouts, other_shops";

static bool print_totals(struct invocation *call, struct error *err) {
    struct period period;
    const char *zone = period_flags_read(call, &period, err);
    if (zone == NULL)
        return false;
    bool is_json = command_flag(call, "json") != NULL;
    if (!is_json)
        printf("%s in %s, by when the money moved\n\n",
               *period.label != '\0' ? period.label : "All time", zone);
    const char *sql = arena_printf(
        call->arena,
        "SELECT currency, payments, refunds, chargebacks, fees, net, %s FROM (%s) totals",
        is_json ? json_columns : table_columns, query_text("totals"));
    return command_list(call, sql, DB_ARGS(period.from, period.to, NULL), "No money moved.", err);
}

static bool run(struct invocation *call, struct error *err) {
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    return db_begin(call->db, DB_SNAPSHOT, err) && db_end(call->db, print_totals(call, err), err);
}

const struct command command_report = {
    .usage = {.name = "report",
              .operands = "",
              .summary = "Sum up a month's payments, refunds, chargebacks and fees, per currency.\n"
                         "It goes by when the money moved. Without a period it sums up all time.",
              .flags = (const struct flag[]){PERIOD_FLAGS,
                                             {"json", NULL, "a line of JSON for each currency"},
                                             {0}},
              .examples = "paidonce report --month 2026-01 --zone Europe/Helsinki\n"
                          "paidonce report --from 2026-01-01 --to 2026-04-01 --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
