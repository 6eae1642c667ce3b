#include "operations/check.h"
#include "cli/command.h"

static bool run(struct invocation *call, struct error *err) {
    (void)err;
    struct findings findings = {.arena = call->arena};
    check_host(call->config, &findings);
    check_database(call->config, call->db, &findings);
    return findings_print(&findings);
}

const struct command command_check = {
    .usage = {.name = "check",
              .summary =
                  "Look for what would lose or delay a payment, and say how to mend it.\n"
                  "Run it as the user of the responder and the poller. Exits 1 on a failure.",
              .examples = "paidonce check\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_SECRETS,
    .run = run,
};
