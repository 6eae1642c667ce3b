#include "report/export.h"
#include "cli/command.h"
#include "report/listing.h"

static bool run(struct invocation *call, struct error *err) {
    static const char *const names[] = {[LISTING_LEDGER] = "ledger",
                                        [LISTING_MESSAGES] = "messages",
                                        [LISTING_DELIVERIES] = "deliveries"};
    size_t listing;
    if (!settings_choose(command_operand(call, 0), names, COUNT(names), &listing, err))
        return FAIL(err, CAUSE_USAGE, "export takes ledger, messages or deliveries");
    struct listing_filter filter = {.event_id = command_flag(call, "event"),
                                    .account = command_flag(call, "account")};
    struct export export = {command_flag(call, "json") ? EXPORT_JSON_LINES : EXPORT_CSV,
                            export_to_file, stdout};
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    return command_time(call, "from", &filter.from, err) &&
           command_time(call, "to", &filter.to, err) &&
           listing_export(call->db, (enum listing)listing, filter, export, err);
}

static const struct flag flags[] = {
    {"from", "TIME", "from this UTC date or time on"},
    {"to", "TIME", "up to but not including this one"},
    {"event", "ID", "only what this event brought"},
    {"account", "ACCOUNT", "only this prepaid account's"},
    {"json", NULL, "JSON lines in place of CSV"},
    {0},
};

const struct command command_export = {
    .usage = {.name = "export",
              .operands = "ledger|messages|deliveries",
              .least = 1,
              .most = 1,
              .summary = "Write the ledger, the messages or the deliveries as CSV or JSON lines.",
              .flags = flags,
              .examples = "paidonce export ledger --from 2026-01-01 --to 2026-02-01 > january.csv\n"
                          "paidonce export deliveries --event evt_1 --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
