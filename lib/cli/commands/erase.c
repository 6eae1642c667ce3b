#include "cli/action.h"

static bool run(struct invocation *call, struct error *err) {
    const char *order = command_flag(call, "order"), *account = command_flag(call, "account");
    if ((order == NULL) == (account == NULL))
        return FAIL(err, CAUSE_USAGE, "give either --order or --account");
    const char *kind = order ? "order" : "account", *id = order ? order : account;
    struct action action;
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    if (!action_read(call, "erasure", &action, err) || !db_begin(call->db, DB_WRITE, err))
        return false;
    const char *summary = db_value(
        call->db, call->arena,
        "SELECT format('bodies: %s, messages: %s, outputs of jobs: %s', bodies, messages, outputs)"
        " FROM paidonce.erase($1, coalesce(CASE $1 WHEN 'order' THEN (paidonce.order_read($2)).id "
        "END, $2))",
        DB_ARGS(kind, id), err);
    bool ok = summary != NULL && action_log(action, "erase", id, summary, err);
    return db_end(call->db, ok, err) && printf("Erased %s.\n", summary) >= 0;
}

const struct command command_erase = {
    .usage = {.name = "erase",
              .summary =
                  "Drop the raw bodies, message text and job output of an order or an account.\n"
                  "Keys and the ledger stay, so a replay books nothing and brings nothing back.",
              .flags = (const struct flag[]){{"order", "ORDER", "the order"},
                                             {"account", "ACCOUNT", "the prepaid account"},
                                             ACTION_FLAGS,
                                             {0}},
              .examples = "paidonce erase --order A-1001 --reason 'the buyer asked'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
