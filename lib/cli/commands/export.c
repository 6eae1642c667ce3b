#include "cli/period_flags.h"
#include "report/listing.h"
#include "report/output.h"

/* Each of these flags goes only with the listings from its first to its last. */
static bool check_flags(const struct invocation *call, enum listing listing, struct error *err) {
    static const struct {
        const char *name;
        enum listing first, last;
    } limits[] = {{"event", LISTING_LEDGER, LISTING_DELIVERIES},
                  {"account", LISTING_LEDGER, LISTING_DELIVERIES},
                  {"json", LISTING_LEDGER, LISTING_PAYOUTS},
                  {"excel", LISTING_LEDGER, LISTING_PAYOUTS},
                  {"decimal-comma", LISTING_LEDGER, LISTING_PAYOUTS},
                  {"declare", LISTING_JOURNAL, LISTING_JOURNAL}};
    for (size_t i = 0; i < COUNT(limits); i++)
        if ((listing < limits[i].first || listing > limits[i].last) &&
            command_flag(call, limits[i].name) != NULL)
            return FAIL(err, CAUSE_USAGE, "--%s does not go with %s", limits[i].name,
                        listing_names[listing]);
    return true;
}

static bool read_by(const struct invocation *call, enum listing listing, bool *by_occurred,
                    struct error *err) {
    const char *by = command_flag(call, "by");
    *by_occurred = by ? text_equal(by, "occurred") : command_flag(call, "month") != NULL;
    if (by != NULL && !*by_occurred && !text_equal(by, "booked"))
        return FAIL(err, CAUSE_USAGE, "--by takes occurred or booked");
    return by == NULL || listing == LISTING_LEDGER || *by_occurred == (listing >= LISTING_FEES) ||
           FAIL(err, CAUSE_USAGE, "--by %s does not go with %s", by, listing_names[listing]);
}

static bool read_format(const struct invocation *call, enum output_format *format,
                        struct error *err) {
    *format = command_flag(call, "decimal-comma") ? OUTPUT_EXCEL_DECIMAL_COMMA
              : command_flag(call, "excel")       ? OUTPUT_EXCEL
                                                  : OUTPUT_CSV;
    if (command_flag(call, "json") == NULL)
        return true;
    if (*format != OUTPUT_CSV)
        return FAIL(err, CAUSE_USAGE, "--json goes with neither --excel nor --decimal-comma");
    *format = OUTPUT_JSON_LINES;
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    size_t index;
    if (!settings_choose(command_operand(call, 0), listing_names, LISTING_COUNT, &index, err))
        return FAIL(err, CAUSE_USAGE,
                    "export takes ledger, messages, deliveries, fees, payouts or journal");
    enum listing listing = (enum listing)index;
    struct listing_filter filter = {.event_id = command_flag(call, "event"),
                                    .account = command_flag(call, "account"),
                                    .declares = command_flag(call, "declare") != NULL};
    struct output output = {.write = output_to_file, .sink = stdout};
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    if (!check_flags(call, listing, err) || !read_by(call, listing, &filter.by_occurred, err) ||
        !read_format(call, &output.format, err) || !db_begin(call->db, DB_SNAPSHOT, err))
        return false;
    bool ok = period_flags_read(call, &filter.period, err) != NULL &&
              listing_write(call->db, listing, filter, output, err);
    return db_end(call->db, ok, err);
}

static const struct flag flags[] = {
    PERIOD_FLAGS,
    {"by", "WHEN", "the ledger by when it occurred (with --month) or was booked (otherwise)"},
    {"event", "ID", "only what this event brought"},
    {"account", "ACCOUNT", "only this prepaid account's"},
    {"json", NULL, "JSON lines in place of CSV"},
    {"excel", NULL, "CSV that Excel opens as it is"},
    {"decimal-comma", NULL, "likewise, for an Excel that writes 1,50"},
    {"declare", NULL, "the journal with its accounts and currencies, for hledger --strict"},
    {0},
};

const struct command command_export = {
    .usage = {.name = "export",
              .operands = "ledger|fees|payouts|journal|messages|deliveries",
              .least = 1,
              .most = 1,
              .summary =
                  "Write a list as CSV or JSON lines, or the books as a journal for hledger.",
              .flags = flags,
              .examples = "paidonce export ledger --month 2026-01 --excel > january.csv\n"
                          "paidonce export journal --month 2026-01 --zone Europe/Helsinki\n"
                          "paidonce export deliveries --event evt_1 --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};
