#include "base/file.h"
#include "base/progress.h"
#include "cli/command.h"
#include "provider_api/import.h"
#include "provider_api/lists.h"
#include "provider_export/sheet.h"
#include "reconcile/export_file.h"
#include "report/table.h"

#include <inttypes.h>

static void print_difference(void *user, const struct difference *difference) {
    (void)user;
    printf("%s ", difference->kind);
    table_print_text(stdout, difference->id ? difference->id : "-");
    fputs(": ", stdout);
    table_print_text(stdout, difference->detail);
    if (difference->decision != NULL)
        printf("; booked now (%s)", difference->decision);
    putchar('\n');
}

static void print_skipped(const char *list, int http_status, bool may_miss_money) {
    progress_clear();
    printf("Left out, since the API answers HTTP %d to this api_key: the list of %s.%s\n",
           http_status, list, may_miss_money ? " Money may be missed until it can be read." : "");
}

static const char *flag_of(void *call, const char *name) {
    return command_flag(call, name);
}

static bool by_file(struct invocation *call, struct reconciliation *run, struct error *err) {
    const char *path = command_flag(call, "csv");
    struct buffer bytes = {0};
    bool is_read = file_read(path, SHEET_BYTES, &bytes, err);
    if (!is_read)
        err->cause = CAUSE_USAGE; /* so that a script can tell a refused file from differences */
    struct export_file file = {path, buffer_span(&bytes), flag_of, call};
    bool ok = is_read && export_file_reconcile(run, call->arena, file, err);
    buffer_free(&bytes);
    return ok;
}

static bool by_api(struct reconciliation *run, struct error *err) {
    if (run->source->provider.api.lists.count == 0)
        return FAIL(err, CAUSE_USAGE,
                    "this provider's file describes no list of its API; use --csv");
    if (run->source->api_keys.count == 0)
        return INI_FAIL(err, run->source->section, "api_key",
                        "is missing, and --api needs it; add a key that may read");
    return run->to == NULL
               ? api_lists_reconcile(run, print_skipped, err)
               : FAIL(err, CAUSE_USAGE, "--api always runs up to now, and takes no --to");
}

static bool run(struct invocation *call, struct error *err) {
    struct reconciliation run = {.config = call->config,
                                 .db = call->db,
                                 .source = command_source(call, err),
                                 .apply = command_flag(call, "apply") != NULL,
                                 .is_history = command_flag(call, "history") != NULL,
                                 .tell = print_difference,
                                 .ask_api = api_find_payment};
    if (run.source == NULL || !command_time(call, "from", &run.from, err) ||
        !command_time(call, "to", &run.to, err))
        return false;
    bool from_file = command_flag(call, "csv") != NULL;
    if (from_file == (command_flag(call, "api") != NULL))
        return FAIL(err, CAUSE_USAGE, "give either --csv FILE or --api");
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    db_cancel_when_late(call->db, true);
    bool ok = from_file ? by_file(call, &run, err) : by_api(&run, err);
    progress_clear();
    if (!ok)
        return false;
    if (run.remark != NULL)
        fprintf(stderr, "%s\n", run.remark);
    printf("Compared: %" PRId64 ". Differences: %" PRId64 ".", run.compared, run.found);
    if (run.apply)
        printf(" Booked now: %" PRId64 ".", run.booked);
    if (run.balance_lines_changed > 0)
        printf(" News of fees and payouts: %" PRId64 ".", run.balance_lines_changed);
    puts(run.apply || run.found == 0 ? ""
                                     : " Nothing was booked; --apply books what is missing here.");
    *err = (struct error){0};
    return run.found == run.booked;
}

static const struct flag flags[] = {
    {"csv", "FILE", "compare with the provider's export"},
    {"api", NULL, "compare with the provider's API"},
    {"apply", NULL, "book what is missing here"},
    {"history", NULL,
     "with --apply: as the past, with no job, change to an order or item of attention"},
    {"from", "TIME", "where the period starts (default: the file's first date; the API's reach)"},
    {"to", "TIME", "where it ends, not included (default: after the file's last date)"},
    {"skip-orders", NULL, "do not look for paid orders without a ledger row"},
    EXPORT_FILE_OPTIONS,
    {0},
};

const struct command command_reconcile = {
    .usage = {.name = "reconcile",
              .operands = "SOURCE",
              .least = 1,
              .most = 1,
              .summary =
                  "Compare with the provider's records, and find payments that never arrived.\n"
                  "A dry run unless --apply is given. Exits 1 while differences remain.",
              .flags = flags,
              .examples = "paidonce reconcile shop --csv payments.csv\n"
                          "paidonce reconcile shop --api --apply\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_SECRETS,
    .run = run,
};
