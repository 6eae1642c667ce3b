#include "report/status.h"
#include "cli/command.h"

enum { TIMEOUT_MS = 10000 };

static bool run(struct invocation *call, struct error *err) {
    struct json_object *status = memory_must(json_object_new_object());
    db_set_timeout(call->db, TIMEOUT_MS);
    bool ok = status_read(call->db, call->config, NULL, status, err) &&
              json_member_integer(status, "healthy");
    command_report(call, "status", status);
    json_object_put(status);
    return ok;
}

const struct command command_status = {
    .usage = {.name = "status",
              .summary = "Say how the poller, the jobs, the spool and each source are doing.\n"
                         "Exits 1 if the health check would fail.",
              .flags = (const struct flag[]){{"json", NULL, "one JSON object"}, {0}},
              .examples = "paidonce status\npaidonce status --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
