#include "reconcile/listed.h"

#include "base/progress.h"
#include "provider/sample.h"
#include "reconcile/standing.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct arena *arena;
    struct listed_options options;
    struct listed *listed;
    bool id_is_order; /* as with Qvard */
    bool past_header;
};

bool listed_is_refunded(const struct listed_payment *payment) {
    return payment->refunded != NULL && strpbrk(payment->refunded, "123456789") != NULL;
}

static bool has(const struct reader *reader, enum column column) {
    return reader->options.columns.places[column] >= 0;
}

static bool is_header(void *user, const struct sheet_row *row) {
    return columns_recognise(&((struct reader *)user)->options.columns, row->cells);
}

static bool take_header(struct reader *reader, struct words header, struct error *err) {
    struct listed_options *options = &reader->options;
    const struct rule *paid = sample_rule(&options->source->provider, FACT_PAID);
    if (paid == NULL)
        return FAIL(err, CAUSE_INPUT, "provider %s has no rule for payments to compare these with",
                    options->source->provider.name);
    reader->id_is_order =
        text_equal(paid->fields[FIELD_ORDER].written, paid->fields[FIELD_PAYMENT].written);
    reader->past_header = true;
    if (!columns_place(&options->columns, header, err))
        return false;
    if (!has(reader, CSV_STATUS) && options->columns.named[CSV_STATUS] == NULL)
        return FAIL(err, CAUSE_INPUT,
                    "there is no status column; name it with --status-column, or give none there "
                    "if every row is paid");
    if (!has(reader, CSV_AMOUNT) && paid->fields[FIELD_AMOUNT].count > 0)
        return FAIL(err, CAUSE_INPUT, "there is no amount column; name it with --amount-column");
    return !has(reader, CSV_AMOUNT) || has(reader, CSV_CURRENCY) || options->currency != NULL ||
           FAIL(err, CAUSE_INPUT,
                "there is no currency column; name it with --currency-column, or give --currency");
}

static const char *cell(const struct reader *reader, const struct sheet_row *row,
                        enum column column) {
    return columns_cell(&reader->options.columns, row->cells, column);
}

/* NULL if it is empty. */
static const char *keep(const struct reader *reader, const struct sheet_row *row,
                        enum column column) {
    const char *text = cell(reader, row, column);
    return *text != '\0' ? arena_text(reader->arena, text) : NULL;
}

/* The first cell that shows it speaks for the file, be its row paid or not. */
static void note_spelling(struct reader *reader, const struct sheet_row *row) {
    struct listed_options *options = &reader->options;
    if (options->decimal_mark == 0)
        options->decimal_mark = spelling_decimal_mark(cell(reader, row, CSV_AMOUNT));
    if (options->decimal_mark == 0)
        options->decimal_mark = spelling_decimal_mark(cell(reader, row, CSV_REFUNDED));
    if (options->date_order == DATES_OPEN && has(reader, CSV_DATE))
        options->date_order = spelling_date_order(cell(reader, row, CSV_DATE));
}

static bool check_id(const char *id, struct error *err) {
    if (strlen(id) > ID_BYTES)
        return FAIL(err, CAUSE_INPUT, "an id has more than %d bytes", ID_BYTES);
    if (!text_is_utf8(span_of(id))) /* iconv lets code points beyond Unicode pass */
        return FAIL(err, CAUSE_INPUT,
                    "an id is not UTF-8 text; name the file's encoding with --encoding");
    if (*id == '\'' || text_after(id, "=\"") != NULL)
        return FAIL(err, CAUSE_INPUT,
                    "the id %s has a spreadsheet's mark for text before it; remove that", id);
    return fnmatch("[0-9]*E+[0-9]*", id, 0) != 0 ||
           FAIL(err, CAUSE_INPUT,
                "a spreadsheet has rounded the id %s; use the file as it was downloaded", id);
}

static bool read_identity(const struct reader *reader, const struct sheet_row *row,
                          struct listed_payment *payment, struct error *err) {
    const char *intent = keep(reader, row, CSV_INTENT);
    payment->id = intent ? intent : keep(reader, row, CSV_ID);
    payment->reference = reader->id_is_order ? payment->id : keep(reader, row, CSV_ORDER);
    if (payment->id == NULL)
        return FAIL(err, CAUSE_INPUT, "a paid row has no id");
    /* Booked under the charge's id, the payment would count again when its webhook came. */
    if (text_equal(reader->options.source->provider.base, "stripe") && !has(reader, CSV_INTENT) &&
        text_after(payment->id, "pi_") == NULL)
        return FAIL(err, CAUSE_INPUT,
                    "Stripe's webhooks go by the PaymentIntent, which this file lacks; export it "
                    "again with the column \"PaymentIntent ID\"");
    return check_id(payment->id, err) &&
           (payment->reference == NULL || check_id(payment->reference, err));
}

static bool read_currency(const struct reader *reader, const struct sheet_row *row,
                          struct listed_payment *payment, struct error *err) {
    const char *written = cell(reader, row, CSV_CURRENCY);
    char code[CURRENCY_SIZE];
    if (!currency_parse(*written == '\0' && reader->options.currency ? reader->options.currency
                                                                     : written,
                        code))
        return FAIL(err, CAUSE_INPUT, "the currency \"%.20s\" is not a code such as EUR", written);
    if (fnmatch("*[A-Z][A-Z][A-Z]*", payment->amount, 0) == 0 && *payment->amount != '#' &&
        strstr(payment->amount, code) == NULL)
        return FAIL(err, CAUSE_INPUT, "the amount \"%.40s\" is not in %s", payment->amount, code);
    payment->currency = arena_text(reader->arena, code);
    return true;
}

static bool take_payment(struct reader *reader, const struct sheet_row *row, enum standing status,
                         struct error *err) {
    if (names_match(cell(reader, row, CSV_MODE), reader->options.test_mode ? "live" : "test"))
        return FAIL(
            err, CAUSE_INPUT,
            "this payment is of the other mode than the installation; export the other list");
    struct listed_payment *payment = ARENA_PUSH(reader->arena, *reader->listed);
    *payment = (struct listed_payment){.line = row->line,
                                       .amount = keep(reader, row, CSV_AMOUNT),
                                       .refunded = keep(reader, row, CSV_REFUNDED),
                                       .date = keep(reader, row, CSV_DATE)};
    if (status == STANDING_REFUNDED && payment->refunded == NULL)
        payment->refunded = payment->amount;
    else if (status != STANDING_PAID && !listed_is_refunded(payment))
        return FAIL(err, CAUSE_INPUT,
                    "its status tells of a refund, but no amount is refunded; name the column with "
                    "--refunded-column");
    if (payment->amount == NULL &&
        (has(reader, CSV_AMOUNT) || status == STANDING_REFUNDED || payment->refunded != NULL))
        return FAIL(err, CAUSE_INPUT, "a paid row has no amount");
    return read_identity(reader, row, payment, err) &&
           (payment->amount == NULL || read_currency(reader, row, payment, err));
}

static bool is_sum(const struct reader *reader, const struct sheet_row *row) {
    static const char *const labels[] = {"",         "total", "totals", "grand total",
                                         "subtotal", "sum",   "summe",  "gesamt"};
    const char *intent = cell(reader, row, CSV_INTENT),
               *id = *intent != '\0' ? intent : cell(reader, row, CSV_ID);
    for (size_t i = 0; i < COUNT(labels); i++)
        if (names_match(id, labels[i]))
            return true;
    return false;
}

static bool take_row(void *user, const struct sheet_row *row, struct error *err) {
    struct reader *reader = user;
    if (!reader->past_header)
        return take_header(reader, row->cells, err);
    progress_show("lines read", row->line, 0);
    for (size_t i = reader->options.columns.count; i < row->cells.count; i++)
        if (*row->cells.items[i] != '\0')
            return FAIL(
                err, CAUSE_INPUT,
                "has more cells than the header; put quotes around a cell that holds \"%c\"",
                row->separator);
    note_spelling(reader, row);

    const char *word = cell(reader, row, CSV_STATUS);
    enum standing status = has(reader, CSV_STATUS)
                               ? standing_of(word, reader->options.paid, reader->options.unpaid)
                               : STANDING_PAID;
    if (status == STANDING_UNPAID || (*word == '\0' && is_sum(reader, row)) ||
        names_match(cell(reader, row, CSV_CAPTURED), "false"))
        return true;
    if (status != STANDING_UNKNOWN)
        return take_payment(reader, row, status, err);
    if (*word == '\0')
        return FAIL(err, CAUSE_INPUT, "has no status; remove it if it is no payment");
    return is_header(reader, row) || /* of a second export, pasted below the first */
           FAIL(err, CAUSE_INPUT,
                "the status \"%.40s\" is unknown; say what it means with --paid or --unpaid", word);
}

/* Replaces the text as written by plain decimals in major units. */
static bool read_amount(const struct reader *reader, const char *currency, const char **text,
                        struct error *err) {
    if (*text == NULL)
        return true;
    int decimals = currency_decimals(currency), shift = 0;
    if (reader->options.minor_units) {
        shift = provider_decimals(&reader->options.source->provider, currency);
        shift = shift < 0 ? decimals : shift;
        decimals = 0;
    }
    struct amount amount;
    char plain[AMOUNT_TEXT_SIZE];
    if (spelling_amount(*text, reader->options.decimal_mark, decimals, &amount, err) &&
        (!reader->options.minor_units || amount_fits(&amount, 0) ||
         FAIL(err, CAUSE_INPUT, "is not in minor units")) &&
        amount_parse(amount_format(&amount, plain), shift, &amount, err)) {
        *text = arena_text(reader->arena, amount_format(&amount, plain));
        return true;
    }
    error_wrap(err, "\"%.40s\"", *text);
    return false;
}

static bool read_date(const struct reader *reader, struct listed_payment *payment,
                      struct error *err) {
    struct moment moment, *period = &reader->listed->period;
    if (payment->date == NULL)
        return true;
    if (!spelling_date(payment->date, reader->options.date_order, &moment, err)) {
        error_wrap(err, "\"%.40s\"", payment->date);
        return false;
    }
    payment->paid_at = moment.from;
    period->from = period->to == 0 || moment.from < period->from ? moment.from : period->from;
    period->to = moment.to > period->to ? moment.to : period->to;
    return true;
}

static int by_id(const void *a, const void *b) {
    return strcmp(((const struct listed_payment *)a)->id, ((const struct listed_payment *)b)->id);
}

static bool drop_repeats(struct listed *listed, struct error *err) {
    size_t kept = listed->count > 0;
    if (listed->count > 1)
        qsort(listed->items, listed->count, sizeof *listed->items, by_id);
    for (size_t i = 1; i < listed->count; i++) {
        const struct listed_payment *a = &listed->items[kept - 1], *b = &listed->items[i];
        if (by_id(a, b) != 0)
            listed->items[kept++] = *b;
        else if (!text_equal(a->amount, b->amount) || !text_equal(a->currency, b->currency) ||
                 !text_equal(a->refunded, b->refunded) || !text_equal(a->reference, b->reference))
            return FAIL(err, CAUSE_INPUT,
                        "line %" PRId64 ": payment %s stands otherwise on line %" PRId64
                        "; keep one row for it",
                        b->line, b->id, a->line);
    }
    listed->count = kept;
    return true;
}

bool listed_read(struct arena *arena, struct span text, struct listed_options options,
                 struct listed *listed, struct error *err) {
    struct reader reader = {.arena = arena, .options = options, .listed = listed};
    *listed = (struct listed){0};
    if (!sheet_read(text, (struct sheet_reader){is_header, take_row, &reader}, err))
        return err->cause == CAUSE_NOT_FOUND &&
               FAIL(err, CAUSE_INPUT,
                    "none of the first %d lines is a header with an id column, and status or "
                    "amount; "
                    "name the column that holds the id of the webhooks with --id-column",
                    SHEET_TITLE_LINES);
    for (size_t i = 0; i < listed->count; i++) {
        struct listed_payment *payment = &listed->items[i];
        if (!read_amount(&reader, payment->currency, &payment->amount, err) ||
            !read_amount(&reader, payment->currency, &payment->refunded, err) ||
            !read_date(&reader, payment, err)) {
            error_wrap(err, "line %" PRId64, payment->line);
            return false;
        }
    }
    return drop_repeats(listed, err);
}

bool listed_has(const struct listed *listed, const char *id) {
    return listed->count > 0 && bsearch(&(struct listed_payment){.id = id}, listed->items,
                                        listed->count, sizeof *listed->items, by_id) != NULL;
}
