#include "reconcile/export_file.h"

#include "reconcile/compare.h"

/* Gives 0 if the flag is absent, else 1 or 2. */
static bool read_either(struct export_file file, const char *flag, const char *first,
                        const char *second, int *choice, struct error *err) {
    const char *value = file.option(file.user, flag);
    *choice = text_equal(value, first) ? 1 : text_equal(value, second) ? 2 : 0;
    return value == NULL || *choice != 0 ||
           FAIL(err, CAUSE_USAGE, "--%s takes \"%s\" or \"%s\"", flag, first, second);
}

static struct words read_list(struct arena *arena, struct export_file file, const char *flag) {
    const char *value = file.option(file.user, flag);
    return text_split(arena, value ? value : "", ",");
}

static bool read_options(struct arena *arena, struct export_file file,
                         struct listed_options *options, struct error *err) {
    int mark, order, unit;
    if (!read_either(file, "decimal", ".", ",", &mark, err) ||
        !read_either(file, "dates", "dmy", "mdy", &order, err) ||
        !read_either(file, "amount-unit", "major", "minor", &unit, err))
        return false;
    options->decimal_mark = "\0.,"[mark];
    options->date_order = (enum date_order)order;
    options->minor_units = unit == 2;
    options->paid = read_list(arena, file, "paid");
    options->unpaid = read_list(arena, file, "unpaid");
    options->currency = file.option(file.user, "currency");
    for (enum column column = 0; column < CSV_COLUMNS; column++)
        options->columns.named[column] =
            column_flag(column) ? file.option(file.user, column_flag(column)) : NULL;
    return options->currency == NULL ||
           currency_parse(options->currency, (char[CURRENCY_SIZE]){0}) ||
           FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
}

static bool read_payments(struct arena *arena, struct export_file file,
                          struct listed_options options, struct listed *listed, struct error *err) {
    const char *encoding = file.option(file.user, "encoding");
    struct buffer text = {0};
    bool ok = sheet_decode(file.bytes, encoding ? encoding : "UTF-8", &text, err) &&
              listed_read(arena, buffer_span(&text), options, listed, err);
    buffer_free(&text);
    if (!ok) {
        error_wrap(err, "%s", file.name);
        err->cause = CAUSE_USAGE;
    }
    return ok;
}

bool export_file_reconcile(struct reconciliation *run, struct arena *arena, struct export_file file,
                           struct error *err) {
    struct listed_options options = {.source = run->source,
                                     .test_mode = run->config->database.test_mode};
    struct listed listed;
    return read_options(arena, file, &options, err) &&
           read_payments(arena, file, options, &listed, err) && compare_listed(run, &listed, err) &&
           (file.option(file.user, "skip-orders") != NULL || compare_orders(run, err)) &&
           db_exec(run->db, "SELECT paidonce.reconcile_end($1, 'file', $2)",
                   DB_ARGS(run->source->name, text_of_integer(arena, run->found - run->booked)),
                   err);
}
