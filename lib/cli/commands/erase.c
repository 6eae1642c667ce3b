#include "actions/erase.h"
#include "cli/action.h"

static bool run(struct invocation *call, struct error *err) {
    const char *kind = NULL;
    size_t given = 0;
    for (size_t i = 0; i < ERASE_KINDS; i++)
        if (command_flag(call, erase_kinds[i]) != NULL) {
            kind = erase_kinds[i];
            given++;
        }
    if (given != 1)
        return FAIL(err, CAUSE_USAGE,
                    "give either --order, --payment, --subscription or --account");
    struct action action;
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    if (!action_read(call, "erasure", &action, err) || !db_begin(call->db, DB_WRITE, err))
        return false;
    const char *summary = action_erase(action, kind, command_flag(call, kind), err);
    return db_end(call->db, summary != NULL, err) && printf("Erased %s.\n", summary) >= 0;
}

const struct command command_erase = {
    .usage = {.name = "erase",
              .summary =
                  "Drop the raw bodies, message text and job output of one buyer.\n"
                  "Keys and the ledger stay, so a replay books nothing and brings nothing back.",
              .flags = (const struct flag[]){{"order", "ORDER", "the order"},
                                             {"payment", "ID", "the payment"},
                                             {"subscription", "ID",
                                              "the subscription, its customer or its reference"},
                                             {"account", "ACCOUNT", "the prepaid account"},
                                             ACTION_FLAGS,
                                             {0}},
              .examples = "paidonce erase --order A-1001 --reason 'the buyer asked'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};
