#include "reconcile/export_file.h"

#include "base/json.h"
#include "base/progress.h"
#include "provider_export/row_events.h"
#include "provider_export/sheet.h"
#include "provider_export/time_zone.h"
#include "reconcile/compare.h"
#include "reconcile/sought_payments.h"
#include "store/balance_lines.h"

/* Gives 0 if the flag is absent, else 1 or 2. */
static bool read_either(struct export_file file, const char *flag, const char *first,
                        const char *second, int *choice, struct error *err) {
    const char *value = file.option(file.user, flag);
    *choice = text_equal(value, first) ? 1 : text_equal(value, second) ? 2 : 0;
    return value == NULL || *choice != 0 ||
           FAIL(err, CAUSE_USAGE, "--%s takes \"%s\" or \"%s\"", flag, first, second);
}

static struct words read_keys(struct arena *arena, struct export_file file, const char *flag) {
    const char *value = file.option(file.user, flag);
    return keys_of(arena, text_split(arena, value ? value : "", ","));
}

static bool read_options(struct arena *arena, struct export_file file,
                         struct export_options *options, struct error *err) {
    int mark, order, unit;
    if (!read_either(file, "decimal", ".", ",", &mark, err) ||
        !read_either(file, "dates", "dmy", "mdy", &order, err) ||
        !read_either(file, "amount-unit", "major", "minor", &unit, err))
        return false;
    options->decimal_mark = "\0.,"[mark];
    options->date_order = (enum date_order)order;
    options->minor_units = unit == 2;
    options->paid = read_keys(arena, file, "paid");
    options->unpaid = read_keys(arena, file, "unpaid");
    options->currency = file.option(file.user, "currency");
    options->zone = file.option(file.user, "zone");
    for (int field = 0; field < EXPORT_FIELD_COUNT; field++)
        options->named[field] =
            column_flag(field) ? file.option(file.user, column_flag(field)) : NULL;
    return options->currency == NULL ||
           currency_parse(options->currency, (char[CURRENCY_SIZE]){0}) ||
           FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
}

/* For a layout without a currency: takes that of the source's other payments, or of the orders.
 * Amounts written with $ cannot be in a currency that has its own symbol, such as EUR. */
static bool supply_currency(struct reconciliation *run, struct arena *arena,
                            struct export_list *list, struct error *err) {
    enum { ORDERS_ASKED = 100 };
    struct words orders = {0};
    for (size_t i = 0; i < list->count && orders.count < ORDERS_ASKED; i++) {
        struct event event = {0};
        event_set_reference(&event, run->source->order_prefix, list->items[i].reference);
        if (event.fields[FIELD_ORDER] != NULL)
            *ARENA_PUSH(arena, orders) = event.fields[FIELD_ORDER];
    }
    const char *currency =
        db_value(run->db, arena, "SELECT paidonce.reconcile_currency($1, $2::jsonb)",
                 DB_ARGS(run->source->scope, json_of_words(arena, orders)), err);
    if (currency == NULL)
        return false;
    if (*currency == '\0' || (list->has_dollars && currency_has_symbol(currency)))
        return FAIL(err, CAUSE_INPUT,
                    "it names no currency, and neither the source's payments nor its orders show "
                    "it; name it as in --currency USD");
    for (struct export_row *row = list->items; row < list->items + list->count; row++)
        if (row->amount != NULL && row->currency == NULL)
            row->currency = row->balance_currency = currency;
    return true;
}

static bool read_list(struct reconciliation *run, struct arena *arena, struct export_file file,
                      struct export_list *list, struct error *err) {
    struct time_zones *zones = arena_alloc(arena, sizeof *zones);
    struct export_options options = {.source = run->source,
                                     .test_mode = run->config->database.test_mode,
                                     .zone_offset = time_zone_offset,
                                     .zone_user = zones,
                                     .find_payments = sought_payments_find,
                                     .finder_user = run};
    zones->db = run->db;
    if (!read_options(arena, file, &options, err))
        return false;
    struct buffer room = {0};
    bool ok = sheet_decode(&file.bytes, file.option(file.user, "encoding"), &room, err) &&
              export_list_read(arena, file.bytes, options, list, err) &&
              (!list->lacks_currency || supply_currency(run, arena, list, err));
    buffer_free(&room);
    if (!ok &&
        (err->cause == CAUSE_INPUT || err->cause == CAUSE_USAGE || err->cause == CAUSE_TOO_LARGE)) {
        error_wrap(err, "%s", file.name);
        err->cause = CAUSE_USAGE;
    }
    if (ok && list->assumed_utc && !list->is_plain)
        run->remark =
            "The file names no time zone, so its times were read as UTC. If they are not, "
            "name their zone with --zone.";
    return ok;
}

static bool store_lines(void *user, struct balance_lines lines, size_t rows_done,
                        struct error *err) {
    struct reconciliation *run = user;
    progress_show("rows read for fees and payouts", (int64_t)rows_done, 0);
    return (run->before_lines == NULL || run->before_lines(run, lines, err)) &&
           (run->skipped_lines ||
            balance_lines_store(run->db, run->source, lines, &run->balance_lines_changed, err));
}

/* It can be cut off and run again. */
static bool store_fees_and_payouts(struct reconciliation *run, const struct export_list *list,
                                   struct error *err) {
    enum { ROWS_PER_EVENT = 4 }; /* a line is that much cheaper to store */
    run->skipped_lines =
        run->most_events > 0 && (int64_t)list->count > ROWS_PER_EVENT * run->most_events;
    return export_balance_lines(list, store_lines, run, err) &&
           (!list->has_own_payout_ids ||
            db_exec(run->db, "SELECT paidonce.payouts_pair($1)", DB_ARGS(run->source->scope), err));
}

bool export_file_reconcile(struct reconciliation *run, struct arena *arena, struct export_file file,
                           struct error *err) {
    struct export_list list = {0};
    bool ok = read_list(run, arena, file, &list, err) && compare_export(run, &list, err) &&
              (!run->apply || store_fees_and_payouts(run, &list, err));
    export_list_free(&list);
    return ok && (file.option(file.user, "skip-orders") != NULL || compare_orders(run, err)) &&
           db_exec(run->db, "SELECT paidonce.reconcile_end($1, 'file', $2)",
                   DB_ARGS(run->source->name, text_of_integer(arena, run->found - run->booked)),
                   err);
}
