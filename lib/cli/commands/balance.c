#include "base/json.h"
#include "cli/command.h"
#include "report/output.h"
#include "report/query.h"
#include "report/table.h"

static bool run(struct invocation *call, struct error *err) {
    const char *account = command_operand(call, 0);
    struct rows *rows = db_query(call->db, query_text("balances"), DB_ARGS(account), err);
    bool ok = rows != NULL &&
              (rows_count(rows) > 0 || account == NULL ||
               FAIL(err, CAUSE_NOT_FOUND, "nothing was ever booked for account %s", account));
    if (ok && command_flag(call, "json") != NULL)
        for (int row = 0; row < rows_count(rows); row++)
            puts(json_finish(call->arena, row_as_json(rows, row)));
    else if (ok && rows_count(rows) == 0)
        puts("There are no accounts yet.");
    else if (ok)
        table_print(stdout, rows);
    rows_free(rows);
    return ok;
}

const struct command command_balance = {
    .usage = {.name = "balance",
              .operands = "[ACCOUNT]",
              .most = 1,
              .summary = "Print the balance of a prepaid account, or of all, per currency.",
              .flags = (const struct flag[]){{"json", NULL, "a line of JSON per balance"}, {0}},
              .examples = "paidonce balance\npaidonce balance acme --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
