#include "base/file.h"
#include "base/progress.h"
#include "cli/command.h"
#include "reconcile/api.h"
#include "reconcile/compare.h"
#include "reconcile/walk.h"
#include "report/table.h"

#include <inttypes.h>

static void print_difference(const struct difference *difference) {
    printf("%s ", difference->kind);
    table_print_text(stdout, difference->id ? difference->id : "-");
    fputs(": ", stdout);
    table_print_text(stdout, difference->detail);
    if (difference->decision != NULL)
        printf("; booked now (%s)", difference->decision);
    putchar('\n');
}

/* Gives 0 if the flag is absent, else 1 or 2. */
static bool read_either(const struct invocation *call, const char *flag, const char *first,
                        const char *second, int *choice, struct error *err) {
    const char *value = command_flag(call, flag);
    *choice = text_equal(value, first) ? 1 : text_equal(value, second) ? 2 : 0;
    return value == NULL || *choice != 0 ||
           FAIL(err, CAUSE_USAGE, "--%s takes \"%s\" or \"%s\"", flag, first, second);
}

static struct words read_list(const struct invocation *call, const char *flag) {
    const char *value = command_flag(call, flag);
    return text_split(call->arena, value ? value : "", ",");
}

static bool read_options(const struct invocation *call, struct listed_options *options,
                         struct error *err) {
    int mark, order, unit;
    if (!read_either(call, "decimal", ".", ",", &mark, err) ||
        !read_either(call, "dates", "dmy", "mdy", &order, err) ||
        !read_either(call, "amount-unit", "major", "minor", &unit, err))
        return false;
    options->decimal_mark = "\0.,"[mark];
    options->date_order = (enum date_order)order;
    options->minor_units = unit == 2;
    options->test_mode = call->config->database.test_mode;
    options->paid = read_list(call, "paid");
    options->unpaid = read_list(call, "unpaid");
    options->currency = command_flag(call, "currency");
    for (enum column column = 0; column < CSV_COLUMNS; column++)
        options->columns.named[column] =
            column_flag(column) ? command_flag(call, column_flag(column)) : NULL;
    return options->currency == NULL ||
           currency_parse(options->currency, (char[CURRENCY_SIZE]){0}) ||
           FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
}

static bool read_file(const struct invocation *call, struct listed_options options,
                      struct listed *listed, struct error *err) {
    const char *path = command_flag(call, "csv"), *encoding = command_flag(call, "encoding");
    struct buffer bytes = {0}, text = {0};
    bool is_read = file_read(path, SHEET_BYTES, &bytes, err);
    bool ok =
        is_read && sheet_decode(buffer_span(&bytes), encoding ? encoding : "UTF-8", &text, err);
    buffer_free(&bytes);
    ok = ok && listed_read(call->arena, buffer_span(&text), options, listed, err);
    buffer_free(&text);
    if (is_read && !ok)
        error_wrap(err, "%s", path);
    if (!ok)
        err->cause = CAUSE_USAGE; /* so that a script can tell a refused file from differences */
    return ok;
}

static bool by_file(const struct invocation *call, struct reconciliation *run, struct error *err) {
    struct listed_options options = {.source = run->source};
    struct listed listed;
    return read_options(call, &options, err) && read_file(call, options, &listed, err) &&
           compare_listed(run, &listed, err) &&
           (command_flag(call, "skip-orders") != NULL || compare_orders(run, err)) &&
           db_exec(
               call->db, "SELECT paidonce.reconcile_end($1, 'file', $2)",
               DB_ARGS(run->source->name, text_of_integer(call->arena, run->found - run->booked)),
               err);
}

static bool by_api(struct reconciliation *run, struct error *err) {
    if (api_of(run->source) == NULL)
        return FAIL(err, CAUSE_USAGE,
                    "--api works for Stripe and Qvard; for this provider use --csv");
    if (run->source->api_keys.count == 0)
        return INI_FAIL(err, run->source->section, "api_key",
                        "is missing, and --api needs it; add a key that may read");
    return run->to == NULL
               ? walk_now(run, err)
               : FAIL(err, CAUSE_USAGE, "--api always runs up to now, and takes no --to");
}

static bool run(struct invocation *call, struct error *err) {
    struct reconciliation run = {.config = call->config,
                                 .db = call->db,
                                 .source = command_source(call, err),
                                 .apply = command_flag(call, "apply") != NULL,
                                 .is_history = command_flag(call, "history") != NULL,
                                 .tell = print_difference};
    if (run.source == NULL || !command_time(call, "from", &run.from, err) ||
        !command_time(call, "to", &run.to, err))
        return false;
    bool from_file = command_flag(call, "csv") != NULL;
    if (from_file == (command_flag(call, "api") != NULL))
        return FAIL(err, CAUSE_USAGE, "give either --csv FILE or --api");
    db_set_timeout(call->db, DB_LONG_TIMEOUT_MS);
    bool ok = from_file ? by_file(call, &run, err) : by_api(&run, err);
    progress_clear();
    if (!ok)
        return false;
    printf("Compared: %" PRId64 ". Differences: %" PRId64 ".", run.compared, run.found);
    if (run.apply)
        printf(" Booked now: %" PRId64 ".", run.booked);
    puts(run.apply || run.found == 0 ? ""
                                     : " Nothing was booked; --apply books what is missing here.");
    *err = (struct error){0};
    return run.found == run.booked;
}

static const struct flag flags[] = {
    {"csv", "FILE", "compare with the provider's export"},
    {"api", NULL, "compare with the provider's API (Stripe, Qvard)"},
    {"apply", NULL, "book what is missing here"},
    {"history", NULL,
     "with --apply: as the past, with no job, change to an order or item of attention"},
    {"from", "TIME", "where the period starts (default: the file's first date; the API's reach)"},
    {"to", "TIME", "where it ends, not included (default: after the file's last date)"},
    {"skip-orders", NULL, "do not look for paid orders without a ledger row"},
    {"encoding", "NAME", "of the file (default UTF-8)"},
    {"id-column", "NAME", "the payment's id, as its webhooks have it"},
    {"status-column", "NAME", "or none, if every row is paid"},
    {"amount-column", "NAME", "the gross amount"},
    {"currency-column", "NAME", "its currency"},
    {"refunded-column", "NAME", "how much of it has been refunded"},
    {"order-column", "NAME", "the order's reference"},
    {"date-column", "NAME", "when it was paid, or none"},
    {"currency", "CODE", "of rows that state none"},
    {"amount-unit", "UNIT", "major (19.99, the default) or minor (1999)"},
    {"paid", "WORDS", "further statuses that mean paid, with commas between"},
    {"unpaid", "WORDS", "and those that do not"},
    {"decimal", "MARK", ". or , where the file leaves it open"},
    {"dates", "ORDER", "dmy or mdy, likewise"},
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
