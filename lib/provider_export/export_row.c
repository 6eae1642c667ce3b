#include "provider_export/export_row.h"

#include "base/timestamp.h"
#include "rules/metadata.h"

#include <fnmatch.h>
#include <string.h>

bool export_row_is_refunded(const struct export_row *row) {
    return row->refunded != NULL && strpbrk(row->refunded, "123456789") != NULL;
}

/* The first term of an amount that is there, or "". */
static const char *row_figure(struct row_cells row, struct expression sum) {
    for (size_t i = 0; i < sum.count; i++)
        for (size_t k = 0; k < sum.items[i].count; k++) {
            const char *text = term_in_row(&sum.items[i].items[k], row);
            if (*text != '\0')
                return text;
        }
    return "";
}

/* The first cell that shows it decides for the whole file, whether or not its row is paid. */
void export_row_learn(struct row_reader *reader, struct row_cells cells) {
    struct export_options *options = &reader->options;
    const struct expression *fields = reader->columns.layout.fields;
    for (int field = EXPORT_AMOUNT; options->decimal_mark == 0 && field < EXPORT_FIELD_COUNT;
         field++)
        options->decimal_mark = cell_decimal_mark(row_figure(cells, fields[field]));
    for (int field = EXPORT_PAYOUT_DATE; options->date_order == DATES_OPEN && field <= EXPORT_DATE;
         field++)
        options->date_order = cell_date_order(row_text(cells, fields[field]));
}

static bool is_sum_label(const char *text) {
    static const char *labels[] = {"",         "total", "totals", "grandtotal",
                                   "subtotal", "sum",   "summe",  "gesamt"};
    return keys_match((struct words){labels, COUNT(labels)}, text);
}

/* A sum, a further line of the row above, or the header of a second export below the first. */
static bool is_filler(const struct row_reader *reader, struct row_cells cells, const char *kind) {
    const struct expression *fields = reader->columns.layout.fields;
    struct expression ids =
        fields[columns_have(fields[EXPORT_PAYMENT]) ? EXPORT_PAYMENT : EXPORT_FOUND_BY];
    const char *id = row_text(cells, ids);
    struct row_cells header = {cells.arena, reader->columns.header};
    return (is_sum_label(kind) && is_sum_label(id)) ||
           (*id != '\0' && text_equal(id + text_bom_size(id), row_text(header, ids)));
}

static bool refuse_unknown(const char *type, const char *status, bool goes_by_type,
                           struct error *err) {
    static const char remedy[] = "say what it means with --paid or --unpaid";
    const char *name = goes_by_type ? "type" : "status", *word = goes_by_type ? type : status;
    if (*word == '\0')
        return FAIL(err, CAUSE_INPUT, "has no %s; remove it if it is no payment", name);
    if (goes_by_type && *status != '\0')
        return FAIL(err, CAUSE_INPUT, "the type \"%.60s\" with the status \"%.40s\" is unknown; %s",
                    type, status, remedy);
    return FAIL(err, CAUSE_INPUT, "the %s \"%.60s\" is unknown; %s", name, word, remedy);
}

/* Sets `*found` to NULL for a row that says nothing. */
static bool find_rule(const struct row_reader *reader, struct row_cells cells,
                      const struct row_rule **found, struct error *err) {
    const struct export_layout *layout = &reader->columns.layout;
    const struct export_options *options = &reader->options;
    const char *type = row_text(cells, layout->fields[EXPORT_TYPE]),
               *status = row_text(cells, layout->fields[EXPORT_STATUS]);
    bool goes_by_type = layout->fields[EXPORT_TYPE].count > 0;
    bool all_paid = text_equal(options->named[EXPORT_STATUS], "none");
    *found = NULL;
    if (is_filler(reader, cells, goes_by_type ? type : status) ||
        keys_match(options->unpaid, type) || keys_match(options->unpaid, status))
        return true;
    bool is_paid = keys_match(options->paid, type) || keys_match(options->paid, status);
    for (size_t i = 0; *found == NULL && i < layout->rules.count; i++) {
        const struct row_rule *rule = &layout->rules.items[i];
        bool says_nothing = rule->fact == ROW_NONE || rule->fact == ROW_OTHER;
        if (is_paid && says_nothing &&
            (rule->statuses.count > 0 || keys_match(options->paid, type)))
            continue;
        if ((rule->types.count == 0 || keys_match(rule->types, type)) &&
            (rule->statuses.count == 0 ||
             (all_paid ? !says_nothing : keys_match(rule->statuses, status))) &&
            conditions_hold(rule->conditions, (struct view){.row = &cells}, NULL))
            *found = rule;
    }
    *found = *found == NULL && is_paid ? reader->paid : *found;
    return *found != NULL || refuse_unknown(type, status, goes_by_type, err);
}

/* What a spreadsheet makes of a long number: 7E+12, 7,000,000,001,001 or 7000000001001.00. */
static bool is_reformatted(const char *id) {
    enum { LONG_DIGITS = 10 };
    size_t digits = strspn(id, "0123456789"), numeral = strspn(id, "0123456789.,");
    if (digits == 0 || id[digits] == '\0')
        return false;
    if (id[numeral] != '\0')
        return fnmatch("[Ee]+[0-9]*", id + numeral, 0) == 0;
    return digits >= LONG_DIGITS
               ? id[digits + 1 + strspn(id + digits + 1, "0")] == '\0'
               : fnmatch("*,???,???,???*", id, 0) == 0 || fnmatch("*.???.???.???.???*", id, 0) == 0;
}

static bool read_id(struct row_cells cells, struct expression value, const char **id,
                    struct error *err) {
    const char *text = row_text(cells, value);
    *id = *text != '\0' ? text : NULL;
    if (strlen(text) > ID_BYTES)
        return FAIL(err, CAUSE_INPUT, "an id has more than %d bytes", ID_BYTES);
    if (*text == '\'' || text_after(text, "=\"") != NULL)
        return FAIL(err, CAUSE_INPUT,
                    "the id %s has a spreadsheet's mark for text before it; remove that", text);
    return !is_reformatted(text) ||
           FAIL(err, CAUSE_INPUT,
                "a spreadsheet has taken the id %s for a number, and may have rounded it; use the "
                "file as it was downloaded",
                text);
}

/* A batch's number may come back from a spreadsheet as 31.0. */
static const char *without_point(struct arena *arena, const char *id) {
    size_t digits = id ? strspn(id, "0123456789") : 0;
    return digits > 0 && (text_equal(id + digits, ".0") || text_equal(id + digits, ".00"))
               ? arena_copy(arena, id, digits)
               : id;
}

static const char *column_of(struct expression value) {
    return value.count > 0 && value.items->items->column ? value.items->items->column : "id";
}

static bool read_ids(const struct row_reader *reader, struct row_cells cells,
                     struct export_row *row, struct error *err) {
    const struct export_layout *layout = &reader->columns.layout;
    const struct expression *fields = row->rule->fields;
    bool is_indirect = fields[EXPORT_FOUND_BY].count > 0 && row->fact < ROW_MENTIONED;
    struct expression payment = fields[is_indirect ? EXPORT_FOUND_BY : EXPORT_PAYMENT];
    if (!read_id(cells, payment, &row->payment, err) ||
        !read_id(cells, fields[EXPORT_ID], &row->id, err) ||
        !read_id(cells, fields[EXPORT_KEY], &row->key, err) ||
        !read_id(cells, fields[EXPORT_PAYOUT], &row->payout, err) ||
        (row->fact < ROW_MENTIONED &&
         !read_id(cells, fields[reader->id_is_order ? EXPORT_PAYMENT : EXPORT_ORDER],
                  &row->reference, err)))
        return false;
    row->is_foreign = metadata_sites_differ(reader->options.source->site_url,
                                            row_text(cells, fields[EXPORT_SITE]));
    if (row->is_foreign ||
        (row->reference != NULL && patterns_match(layout->provider_orders, row->reference)))
        row->reference = NULL;
    row->payout = without_point(cells.arena, row->payout);
    if (row->fact >= ROW_PAYOUT) {
        row->payment = NULL;
        row->id = without_point(cells.arena, row->id);
    }
    if (row->payment == NULL && row->fact < ROW_MENTIONED)
        return reader->columns.is_plain
                   ? FAIL(err, CAUSE_INPUT, "a paid row has no id")
                   : FAIL(err, CAUSE_INPUT, "has no id of its payment in the column \"%s\"",
                          column_of(fields[EXPORT_PAYMENT].count > 0 ? fields[EXPORT_PAYMENT]
                                                                     : payment));
    row->is_sought = is_indirect && !patterns_match(reader->columns.own_ids, row->payment);
    if (row->id == NULL && (row->fact == ROW_REFUND_FAILED || row->fact >= ROW_PAYOUT))
        return FAIL(err, CAUSE_INPUT,
                    "a row of the kind %s needs its id; download the file again with the column "
                    "\"%s\"",
                    row_kinds[row->fact].name, column_of(fields[EXPORT_ID]));
    return row->payment == NULL || layout->payment_ids.count == 0 ||
           patterns_match(layout->payment_ids, row->payment) ||
           FAIL(err, CAUSE_INPUT, "%s",
                layout->advice ? layout->advice : "this id is not one that the webhooks go by");
}

/* Leaves `*sum` if the row has no term of it. */
static bool read_sum(const struct export_options *options, struct row_cells cells,
                     struct expression value, const char *currency, const char **sum,
                     struct error *err) {
    struct unit unit = {
        .minor_decimals = -1, .decimal_mark = options->decimal_mark, .currency = currency};
    if (options->minor_units) {
        int stated = currency ? provider_decimals(&options->source->provider, currency) : 2;
        unit.minor_decimals = stated >= 0 ? stated : currency_decimals(currency);
    }
    const char *found;
    struct subject row = {.view = {.arena = cells.arena, .row = &cells}};
    if (!expression_signed_amount(&value, &row, unit, &found, err))
        return false;
    *sum = found ? found : *sum;
    return true;
}

static bool read_currency(struct arena *arena, const char *written, const char **currency,
                          struct error *err) {
    char *code = arena_alloc(arena, CURRENCY_SIZE);
    *currency = code;
    return currency_parse(written, code) ||
           FAIL(err, CAUSE_INPUT, "the currency \"%.20s\" is not a code such as EUR", written);
}

/* Alternatives of an amount and its currency go in pairs, if they are as many. */
static void take_pair(struct row_cells cells, struct expression *amount,
                      struct expression *currency) {
    while (amount->count > 1 && amount->count == currency->count) {
        struct expression first = {"", amount->items, 1}, its = {"", currency->items, 1};
        bool is_there = *row_figure(cells, first) != '\0' && *row_text(cells, its) != '\0';
        *amount = is_there ? first : (struct expression){"", first.items + 1, amount->count - 1};
        *currency = is_there ? its : (struct expression){"", its.items + 1, currency->count - 1};
    }
}

/* The currency stays NULL only where the layout has none, and the amount does not show it. */
static bool read_amount(struct row_reader *reader, struct row_cells cells, struct export_row *row,
                        struct error *err) {
    const struct export_options *options = &reader->options;
    struct expression amount = row->rule->fields[EXPORT_AMOUNT],
                      currency = row->rule->fields[EXPORT_CURRENCY];
    take_pair(cells, &amount, &currency);
    const char *figure = row_figure(cells, amount), *code = row_text(cells, currency);
    if (*figure == '\0')
        return true;
    reader->has_dollars |= strchr(figure, '$') != NULL;
    if (*code == '\0' && (options->currency != NULL || currency.count == 0))
        code = options->currency ? options->currency : cell_currency(figure);
    return (code == NULL || read_currency(cells.arena, code, &row->currency, err)) &&
           read_sum(options, cells, amount, row->currency, &row->amount, err);
}

static bool read_balance(const struct row_reader *reader, struct row_cells cells,
                         struct export_row *row, struct error *err) {
    const struct expression *fields = row->rule->fields;
    const char *code = row_text(cells, fields[EXPORT_BALANCE_CURRENCY]);
    row->balance_currency = row->currency;
    if (*code != '\0' && !read_currency(cells.arena, code, &row->balance_currency, err))
        return false;
    if (row->balance_currency == NULL && fields[EXPORT_CURRENCY].count > 0)
        return true;
    row->balance = text_equal(row->balance_currency, row->currency) ? row->amount : NULL;
    return read_sum(&reader->options, cells, fields[EXPORT_BALANCE], row->balance_currency,
                    &row->balance, err) &&
           read_sum(&reader->options, cells, fields[EXPORT_FEE], row->balance_currency, &row->fee,
                    err);
}

static bool read_money(struct row_reader *reader, struct row_cells cells, struct export_row *row,
                       struct error *err) {
    const struct expression *fields = row->rule->fields;
    bool is_payment = row->fact == ROW_PAID || row->fact == ROW_CAPTURED;
    if (!read_amount(reader, cells, row, err) || !read_balance(reader, cells, row, err) ||
        (is_payment && !read_sum(&reader->options, cells, fields[EXPORT_REFUNDED], row->currency,
                                 &row->refunded, err)))
        return false;
    if (row->rule->fact == ROW_REFUNDED && row->refunded == NULL)
        row->refunded = row->amount;
    else if (row->rule->fact >= ROW_REFUNDED && !export_row_is_refunded(row))
        return FAIL(err, CAUSE_INPUT,
                    "its status tells of a refund, but no amount is refunded; name the column with "
                    "--refunded-column");
    if (row->amount == NULL && row->fact < ROW_MENTIONED &&
        (columns_have(fields[EXPORT_AMOUNT]) || row->rule->fact != ROW_PAID ||
         *row_figure(cells, fields[EXPORT_REFUNDED]) != '\0'))
        return FAIL(err, CAUSE_INPUT, "a %s row has no amount", row_kinds[row->fact].name);
    bool is_negative = row->amount != NULL && *row->amount == '-';
    if (is_payment && (is_negative || (row->refunded != NULL && *row->refunded == '-')))
        return FAIL(err, CAUSE_INPUT, "a paid row needs its amounts without a sign, and has \"%s\"",
                    is_negative ? row->amount : row->refunded);
    if (is_negative)
        row->amount++;
    return true;
}

/* A zone that the layout fixes wins over --zone, and --zone over a zone in the row. */
static bool move_to_utc(struct row_reader *reader, struct row_cells cells, struct expression zones,
                        struct moment *moment, struct error *err) {
    const struct export_options *options = &reader->options;
    const char *zone = moment->zone ? moment->zone : row_text(cells, zones);
    bool is_fixed = moment->zone == NULL && zones.count == 1 && zones.items->items->column == NULL;
    zone = options->zone != NULL && !is_fixed ? options->zone : zone;
    int64_t offset_s = 0;
    reader->assumed_utc |= *zone == '\0';
    if (*zone != '\0' && !cell_offset(zone, &offset_s) &&
        !options->zone_offset(options->zone_user, columns_real_name(&reader->columns, zone),
                              moment->from, &offset_s, err))
        return false;
    moment->from -= offset_s;
    moment->to -= offset_s;
    moment->moved_s = offset_s;
    return true;
}

/* Sets the moment, which is {0} if the row has no such date, and the time that is stored for it. A
 * calendar day is in no zone. A payout's midnight is one too. */
static bool read_moment(struct row_reader *reader, struct row_cells cells,
                        const struct expression *fields, enum export_field field,
                        struct moment *moment, int64_t *at, bool *is_day, struct error *err) {
    const char *date = row_text(cells, fields[field]),
               *time = field == EXPORT_DATE ? row_text(cells, fields[EXPORT_TIME]) : "";
    *moment = (struct moment){0};
    if (*date == '\0')
        return true;
    bool has_date = cell_date(date, reader->options.date_order, moment, err);
    if (!has_date || (*time != '\0' && !cell_time(time, moment, err))) {
        error_wrap(err, "\"%.40s\"", has_date ? time : date);
        return false;
    }
    *is_day = moment->to - moment->from == DAY_S ||
              (field == EXPORT_PAYOUT_DATE && !moment->has_offset && moment->from % DAY_S == 0);
    bool ok = moment->has_offset || move_to_utc(reader, cells, fields[EXPORT_ZONE], moment, err);
    *at = moment->from + (*is_day ? moment->moved_s : 0);
    return ok;
}

static bool read_times(struct row_reader *reader, struct row_cells cells, struct export_row *row,
                       struct error *err) {
    const struct expression *fields = row->rule->fields;
    struct moment moment, other, *period = &reader->period;
    if (!read_moment(reader, cells, fields, EXPORT_DATE, &moment, &row->at, &row->is_day, err) ||
        !read_moment(reader, cells, fields, EXPORT_PAYOUT_DATE, &other, &row->paid_out_at,
                     &row->is_paid_out_day, err) ||
        !read_moment(reader, cells, fields, EXPORT_REFUNDED_DATE, &other, &row->refunded_at,
                     &row->is_refunded_day, err))
        return false;
    row->offset_s = row->is_day ? 0 : (int32_t)moment.moved_s;
    if (moment.to != 0) {
        period->from = period->to == 0 || moment.from < period->from ? moment.from : period->from;
        period->to = moment.to > period->to ? moment.to : period->to;
    }
    return true;
}

bool export_row_read(struct row_reader *reader, struct row_cells cells, struct export_row *row,
                     struct error *err) {
    const struct row_rule *rule;
    *row = (struct export_row){.fact = ROW_NONE};
    if (!find_rule(reader, cells, &rule, err))
        return false;
    if (rule == NULL || rule->fact == ROW_NONE)
        return true;
    row->rule = rule;
    row->fact = rule->fact >= ROW_REFUNDED ? ROW_PAID : rule->fact;
    char mode[NAME_KEY_SIZE];
    if (text_equal(name_key(row_text(cells, rule->fields[EXPORT_MODE]), mode),
                   reader->options.test_mode ? "live" : "test"))
        return FAIL(
            err, CAUSE_INPUT,
            "this payment is of the other mode than the installation; export the other list");
    return read_money(reader, cells, row, err) && read_ids(reader, cells, row, err) &&
           read_times(reader, cells, row, err);
}
