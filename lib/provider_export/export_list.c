#include "provider_export/export_list.h"

#include "base/encoding.h"
#include "base/progress.h"
#include "money/signed_amount.h"
#include "provider_export/sheet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct list_reader {
    struct arena *arena;
    struct span text;
    struct column_choice choice;
    struct row_reader reader;
    struct export_list *list;
    bool past_header, has_surveyed;
    struct {
        char *next;
        size_t left;
    } block;
};

/* A million short texts take a third of the room in blocks that they would take one by one. */
static const char *keep(struct list_reader *reading, const char *text) {
    enum { BLOCK_BYTES = 16384 };
    size_t size = strlen(text) + 1;
    if (size > reading->block.left) {
        reading->block.left = size + BLOCK_BYTES;
        reading->block.next = arena_alloc(reading->arena, reading->block.left);
    }
    reading->block.left -= size;
    reading->block.next += size;
    return memcpy(reading->block.next - size, text, size);
}

static void add_row(struct list_reader *reading, struct export_row row) {
    struct export_list *list = reading->list;
    const char **texts[] = {
        &row.payment,         &row.id,       &row.key,      &row.reference, &row.payout,
        &row.amount,          &row.refunded, &row.currency, &row.balance,   &row.fee,
        &row.balance_currency};
    for (size_t i = 0; i < COUNT(texts); i++)
        *texts[i] = *texts[i] ? keep(reading, *texts[i]) : NULL;
    list->lacks_currency |= row.amount != NULL && row.currency == NULL;
    buffer_add(&list->room, &row, sizeof row);
    list->items = (void *)list->room.data;
    list->count++;
}

static bool is_header(void *user, const struct sheet_row *row) {
    return columns_recognise(&((struct list_reader *)user)->choice, row->cells);
}

static bool take_header(struct list_reader *reading, struct words header, struct error *err) {
    struct row_reader *reader = &reading->reader;
    const struct provider *provider = reading->choice.provider;
    const struct rule *paid = provider_rule_for(provider, FACT_PAID);
    if (paid == NULL)
        return FAIL(err, CAUSE_INPUT, "provider %s has no rule for payments to compare these with",
                    provider->name);
    reader->id_is_order =
        text_equal(paid->fields[FIELD_ORDER].written, paid->fields[FIELD_PAYMENT].written);
    reading->past_header = true;
    if (!columns_place(reading->arena, &reading->choice, header, &reader->columns, err))
        return false;

    const struct expression *fields = reader->columns.layout.fields;
    reader->paid = memcpy(arena_alloc(reading->arena, sizeof *reader->paid), &reader->columns.paid,
                          sizeof *reader->paid);
    if (fields[EXPORT_STATUS].count > 0 && !columns_have(fields[EXPORT_STATUS]))
        return FAIL(err, CAUSE_INPUT,
                    "there is no status column; name it with --status-column, or give none there "
                    "if every row is paid");
    if (!columns_have(fields[EXPORT_AMOUNT]))
        return paid->fields[FIELD_AMOUNT].count == 0 ||
               FAIL(err, CAUSE_INPUT, "there is no amount column; name it with --amount-column");
    return fields[EXPORT_CURRENCY].written == NULL || columns_have(fields[EXPORT_CURRENCY]) ||
           reader->options.currency != NULL ||
           FAIL(err, CAUSE_INPUT,
                "there is no currency column; name it with --currency-column, or give --currency");
}

static bool survey_row(void *user, const struct sheet_row *row, struct error *err) {
    (void)err;
    struct arena arena = {0};
    export_row_learn(&((struct list_reader *)user)->reader, (struct row_cells){&arena, row->cells});
    arena_free(&arena);
    return true;
}

/* What one row leaves open (1,234 or 01/02/2026), a later one may show, or else the layout. */
static void survey(struct list_reader *reading) {
    struct row_reader *reader = &reading->reader;
    reading->has_surveyed = true;
    sheet_read(reading->text, (struct sheet_reader){is_header, survey_row, reading},
               &(struct error){0});
    if (reader->options.date_order == DATES_OPEN)
        reader->options.date_order = reader->columns.layout.date_order;
}

static bool read_row(struct list_reader *reading, struct row_cells cells, int64_t line,
                     struct error *err) {
    struct export_row row;
    bool ok = export_row_read(&reading->reader, cells, &row, err);
    if (!ok && err->cause == CAUSE_INPUT && !reading->has_surveyed) {
        survey(reading);
        ok = export_row_read(&reading->reader, cells, &row, err);
    }
    row.line = (int32_t)line;
    if (ok && row.fact == ROW_MENTIONED) {
        struct words payments = text_split(cells.arena, row.payment ? row.payment : "", ",");
        for (size_t i = 0; i < payments.count; i++)
            add_row(reading, (struct export_row){.rule = row.rule,
                                                 .payment = payments.items[i],
                                                 .line = row.line,
                                                 .fact = row.fact});
    } else if (ok && row.fact != ROW_NONE) {
        add_row(reading, row);
    }
    return ok;
}

static bool take_row(void *user, const struct sheet_row *row, struct error *err) {
    struct list_reader *reading = user;
    if (!reading->past_header)
        return take_header(reading, row->cells, err);
    progress_show("lines read", row->line, 0);
    for (size_t i = reading->reader.columns.header.count; i < row->cells.count; i++)
        if (*row->cells.items[i] != '\0')
            return FAIL(
                err, CAUSE_INPUT,
                "has more cells than the header; put quotes around a cell that holds \"%c\"",
                row->separator);
    struct arena arena = {0};
    struct row_cells cells = {&arena, row->cells};
    export_row_learn(&reading->reader, cells);
    bool ok = read_row(reading, cells, row->line, err);
    arena_free(&arena);
    return ok;
}

/* A spreadsheet keeps 15 digits of a number, or 6 once it has saved it as 7.00012E+12. The zeros
 * that it puts for the rest show only in that every long id of the file has them. */
static bool check_digits(const struct export_list *list, struct error *err) {
    enum { LONG_DIGITS = 12, SHOWN_DIGITS = 6, KEPT_DIGITS = 15, BEYOND_CHANCE = 3 };
    const struct export_row *first = NULL;
    size_t count = 0, shown = 0, kept = 0;
    for (const struct export_row *row = list->items; row < list->items + list->count; row++) {
        size_t size = row->payment ? strspn(row->payment, "0123456789") : 0, significant = size;
        if (size < LONG_DIGITS || row->payment[size] != '\0' ||
            (first != NULL && text_equal(row->payment, row[-1].payment)))
            continue;
        while (significant > 0 && row->payment[significant - 1] == '0')
            significant--;
        first = first ? first : row;
        count++;
        shown += significant <= SHOWN_DIGITS;
        kept += size > KEPT_DIGITS && significant <= KEPT_DIGITS;
    }
    return first == NULL || (shown < count && (kept < count || count < BEYOND_CHANCE)) ||
           FAIL(err, CAUSE_INPUT,
                "line %" PRId32 ": the id %s ends in zeros, as every long id here does, so a "
                "spreadsheet has rounded them; use the file as it was downloaded or, if they are "
                "right, name their column with --id-column",
                first->line, first->payment);
}

/* Booked under the file's id, a payment would count again when its webhook came. So a row whose
 * payment is not found is only mentioned. A payout's report with no other row is of no use. */
static bool find_payments(struct list_reader *reading, struct error *err) {
    const struct export_options *options = &reading->reader.options;
    const struct export_layout *layout = &reading->reader.columns.layout;
    struct export_list *list = reading->list;
    if (!options->find_payments(options->finder_user, reading->arena, list, err))
        return false;
    struct row_rule *unfound = arena_alloc(reading->arena, sizeof *unfound);
    unfound->note = arena_printf(reading->arena, "no payment here is known by this id%s%s",
                                 layout->advice ? "; " : "", layout->advice ? layout->advice : "");
    bool has_found = false;
    for (struct export_row *row = list->items; row < list->items + list->count; row++) {
        has_found |= !row->is_sought && row->fact < ROW_MENTIONED;
        list->has_unfound |= row->is_sought;
        if (row->is_sought)
            *row = (struct export_row){
                .rule = unfound, .payment = row->payment, .line = row->line, .fact = ROW_MENTIONED};
    }
    return has_found || !list->has_unfound || !layout->is_partial || layout->advice == NULL ||
           FAIL(err, CAUSE_INPUT, "none of its ids leads to a payment here; %s", layout->advice);
}

/* NULL comes last. */
static int by_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) : (a == NULL) - (b == NULL);
}

static int by_payment(const void *a, const void *b) {
    return by_text(((const struct export_row *)a)->payment,
                   ((const struct export_row *)b)->payment);
}

/* Rows that compare equal are about the same movement. A payment is one, whatever ids its parts
 * have. */
static int by_movement(const struct export_row *a, const struct export_row *b) {
    int order = by_payment(a, b);
    order = order ? order : (int)a->fact - (int)b->fact;
    order = order || a->fact == ROW_PAID ? order : by_text(a->id, b->id);
    return order == 0 && a->fact >= ROW_PAYOUT ? by_text(a->balance_currency, b->balance_currency)
                                               : order;
}

bool export_rows_belong_together(const struct export_row *a, const struct export_row *b) {
    return by_movement(a, b) == 0;
}

static int by_identity(const void *left, const void *right) {
    const struct export_row *a = left, *b = right;
    int order = by_movement(a, b);
    order = order ? order : by_text(a->key, b->key);
    return order ? order : a->line - b->line;
}

/* Without its trailing zeros, which a spreadsheet may drop. */
static int figure_size(const char *amount) {
    size_t whole = strcspn(amount, "."), size = strlen(amount);
    while (size > whole && strchr("0.", amount[size - 1]) != NULL)
        size--;
    return (int)size;
}

/* An id that the row will have in any other file too: its key, or else a digest of what it says.
 * That takes the time as it is written, to the minute, so that --zone cannot change it. */
static const char *own_id(struct arena *arena, const struct export_row *row) {
    const char *amount = row->amount ? row->amount : row->balance ? row->balance : "0";
    if (row->key != NULL && strlen(row->key) <= ID_BYTES / 2)
        return arena_printf(arena, EXPORT_OWN_ID "%s", row->key);
    const char *all =
        row->key
            ? row->key
            : arena_printf(arena, "%" PRId64 " %.*s %s %s", (row->at + row->offset_s) / 60,
                           figure_size(amount), amount,
                           row->payment || !row->payout ? "" : row->payout,
                           row->payment || !row->balance_currency ? "" : row->balance_currency);
    return arena_printf(arena, EXPORT_OWN_ID "%.24s", sha256_hex(arena, span_of(all)));
}

static void give_ids(struct list_reader *reading) {
    struct export_list *list = reading->list;
    for (struct export_row *row = list->items; row < list->items + list->count; row++)
        if (row->id == NULL && row->fact != ROW_PAID && row->fact != ROW_MENTIONED) {
            struct arena arena = {0};
            row->id = keep(reading, own_id(&arena, row));
            arena_free(&arena);
        }
}

/* Equal rows that have neither an id nor a key are as many refunds or fees. */
static void number_equals(struct arena *arena, struct export_list *list) {
    const struct export_row *first = list->items;
    for (struct export_row *row = list->items + 1; row < list->items + list->count; row++)
        if (by_movement(first, row) != 0)
            first = row;
        else if (row->key == NULL && row->id != NULL && text_after(row->id, EXPORT_OWN_ID) != NULL)
            row->id = arena_printf(arena, "%s/%td", row->id, row - first + 1);
}

static bool amounts_agree(const char *a, const char *b) {
    return a && b ? amount_compare_texts(a, b) == 0 : a == b;
}

static bool drop_repeats(struct export_list *list, struct error *err) {
    size_t kept = list->count > 0;
    for (size_t i = 1; i < list->count; i++) {
        const struct export_row *a = &list->items[kept - 1], *b = &list->items[i];
        if (by_movement(a, b) != 0 || !text_equal(a->key, b->key))
            list->items[kept++] = *b;
        else if (!amounts_agree(a->amount, b->amount) || !text_equal(a->currency, b->currency) ||
                 !amounts_agree(a->refunded, b->refunded) ||
                 !text_equal(a->reference, b->reference))
            return FAIL(err, CAUSE_INPUT,
                        "line %" PRId32 ": %s %s stands otherwise on line %" PRId32
                        "; keep one row for it",
                        b->line, b->fact == ROW_PAID ? "payment" : row_kinds[b->fact].name,
                        b->id && b->fact != ROW_PAID ? b->id : b->payment, a->line);
    }
    list->count = kept;
    return true;
}

static bool fold(struct list_reader *reading, const char **sum, const char *term, bool subtracts) {
    if (term == NULL)
        return true;
    struct signed_amount total = signed_of(*sum);
    if (!signed_add(&total, signed_of(term), subtracts))
        return false;
    *sum = keep(reading, signed_format(total, (char[SIGNED_TEXT_SIZE]){0}));
    return true;
}

static void put_earliest_first(struct export_list *list) {
    struct export_row *first = list->items;
    for (struct export_row *row = first + 1; row < list->items + list->count; row++)
        if (by_movement(first, row) != 0) {
            first = row;
        } else if (row->at < first->at) {
            struct export_row later = *first;
            *first = *row;
            *row = later;
        }
}

/* Rows of one movement under different keys add up, in the earliest of them. */
static bool fold_parts(struct list_reader *reading, struct error *err) {
    struct export_row *items = reading->list->items, *whole = items;
    put_earliest_first(reading->list);
    for (size_t i = 1; i < reading->list->count; i++) {
        struct export_row *part = &items[i];
        if (by_movement(whole, part) != 0) {
            whole = part;
            continue;
        }
        part->is_folded = true;
        /* Parts with ids keep their fees, and these have one balance line between them. */
        bool shares_line = part->fact >= ROW_PAYOUT || part->id == NULL;
        if (!text_equal(whole->currency, part->currency) ||
            !fold(reading, &whole->amount, part->amount, false) ||
            (shares_line && !(fold(reading, &whole->balance, part->balance, false) &&
                              fold(reading, &whole->fee, part->fee, false))))
            return FAIL(err, CAUSE_INPUT,
                        "line %" PRId32 ": its amount cannot be added to that of line %" PRId32,
                        part->line, whole->line);
    }
    return true;
}

/* What was not collected comes off its payment. One of which nothing is left was not paid. */
static void fold_uncollected(struct list_reader *reading) {
    struct export_row *items = reading->list->items;
    for (size_t i = 1; i < reading->list->count; i++) {
        struct export_row *paid = &items[i];
        for (size_t k = i; paid->fact == ROW_PAID && !paid->is_folded && k-- > 0;) {
            struct export_row *less = &items[k];
            if (less->fact != ROW_NOT_COLLECTED || by_payment(less, paid) != 0)
                break;
            if (less->is_folded || !text_equal(less->currency, paid->currency))
                continue;
            paid->is_folded = amount_compare_texts(paid->amount, less->amount) <= 0;
            less->is_folded = !paid->is_folded && fold(reading, &paid->amount, less->amount, true);
        }
    }
}

bool export_list_read(struct arena *arena, struct span text, struct export_options options,
                      struct export_list *list, struct error *err) {
    *list = (struct export_list){0};
    struct list_reader reading = {
        .arena = arena,
        .text = text,
        .choice = {&options.source->provider, export_layout_plain(arena, err)},
        .reader.options = options,
        .list = list};
    memcpy(reading.choice.named, options.named, sizeof options.named);
    if (reading.choice.plain == NULL)
        return false;
    if (!sheet_read(text, (struct sheet_reader){is_header, take_row, &reading}, err))
        return err->cause == CAUSE_NOT_FOUND &&
               FAIL(err, CAUSE_INPUT,
                    "none of the first %d lines is the header of an export of %s, or has an id "
                    "column, and status or amount; name the column that holds the id of the "
                    "webhooks with --id-column",
                    SHEET_TITLE_LINES, options.source->provider.name);
    list->period = reading.reader.period;
    list->is_plain = reading.reader.columns.is_plain;
    list->is_partial = reading.reader.columns.layout.is_partial;
    list->has_own_payout_ids = reading.reader.columns.layout.has_own_payout_ids;
    list->has_dollars = reading.reader.has_dollars;
    list->assumed_utc = reading.reader.assumed_utc;
    if (list->count == 0)
        return true;
    if (!find_payments(&reading, err))
        return false;
    give_ids(&reading);
    qsort(list->items, list->count, sizeof *list->items, by_identity);
    number_equals(arena, list);
    if ((options.named[EXPORT_PAYMENT] == NULL && !list->is_plain && !check_digits(list, err)) ||
        !drop_repeats(list, err) || !fold_parts(&reading, err))
        return false;
    fold_uncollected(&reading);
    return true;
}

void export_list_free(struct export_list *list) {
    buffer_free(&list->room);
    *list = (struct export_list){0};
}

bool export_list_has(const struct export_list *list, const char *payment) {
    return list->count > 0 && bsearch(&(struct export_row){.payment = payment}, list->items,
                                      list->count, sizeof *list->items, by_payment) != NULL;
}
