#include "provider_export/row_events.h"

#include "base/encoding.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_LINES = 2000 };

struct event export_row_event(struct arena *arena, const struct export_row *row, enum fact fact,
                              const char *order_prefix) {
    bool is_total = fact == FACT_REFUND_TOTAL, has_id = fact_kinds[fact].needs & BIT(FIELD_ID);
    const char *amount = is_total ? row->refunded : row->amount;
    const char *all = arena_printf(arena, "%s %s %s %s%s%s", fact_kinds[fact].name,
                                   amount ? amount : "", row->currency ? row->currency : "",
                                   row->payment, has_id ? "\n" : "", has_id ? row->id : "");
    struct event event = {.id = arena_printf(arena, "file:%.32s", sha256_hex(arena, span_of(all))),
                          .type = fact_kinds[fact].name,
                          .occurred_at = is_total ? row->refunded_at : row->at,
                          .is_day = is_total ? row->is_refunded_day : row->is_day,
                          .facts = BIT(fact) | fact_kinds[fact].implies |
                                   (row->rule->is_dispute ? BIT(FACT_DISPUTE) : 0),
                          .fields = {[FIELD_PAYMENT] = row->payment,
                                     [FIELD_ID] = has_id ? row->id : NULL,
                                     [FIELD_AMOUNT] = amount,
                                     [FIELD_CURRENCY] = row->currency}};
    event_set_reference(&event, order_prefix, row->reference);
    event.foreign |= row->is_foreign;
    return event;
}

struct statement {
    struct arena arena; /* of one chunk */
    struct balance_lines lines;
    struct words mixed;       /* the payouts that are made in several currencies, sorted */
    const char *stated[1024]; /* payouts that have their line already, by their hash */
    bool has_own_payout_ids;
};

static int by_word(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct words find_mixed(struct arena *arena, const struct export_list *list) {
    struct words mixed = {0};
    for (size_t i = 1; i < list->count; i++) {
        const struct export_row *row = &list->items[i];
        if (row->fact == ROW_PAYOUT && row[-1].fact == ROW_PAYOUT && !row->is_folded &&
            text_equal(row->id, row[-1].id))
            *ARENA_PUSH(arena, mixed) = row->id;
    }
    return mixed;
}

/* A payout has one currency, so a batch with several is as many payouts. */
static const char *payout_id(struct statement *statement, const char *id, const char *currency) {
    return id != NULL && statement->mixed.count > 0 &&
                   bsearch(&id, statement->mixed.items, statement->mixed.count, sizeof id, by_word)
               ? arena_printf(&statement->arena, "%s:%s", id, currency)
               : id;
}

/* a - b, or NULL if neither is stated. */
static const char *less(struct arena *arena, const char *a, const char *b) {
    struct signed_amount difference = signed_of(a);
    return (a != NULL || b != NULL) && signed_add(&difference, signed_of(b), true)
               ? signed_format(difference, arena_alloc(arena, SIGNED_TEXT_SIZE))
               : NULL;
}

static const char *line_id(const struct export_row *row) {
    const char *own = row->id ? text_after(row->id, EXPORT_OWN_ID) : NULL;
    return own ? own : row->id;
}

static void add_line(struct statement *statement, const struct export_row *row, bool is_further) {
    if (is_further && (row->fact >= ROW_PAYOUT || row->id == NULL))
        return; /* it has been added to the first */
    struct arena *arena = &statement->arena;
    struct balance_line line = {
        .kind = row_kinds[row->fact].balance,
        .payment = row->payment,
        .id = line_id(row),
        .key = row->id != NULL && row->fact != ROW_PAID && row->fact < ROW_PAYOUT ? row->key : NULL,
        .currency = row->balance_currency,
        .amount = row->balance,
        .fee = row->fee,
        .payout = payout_id(statement, row->payout, row->balance_currency),
        .occurred_at = row->at,
        .is_day = row->is_day,
        .has_own_payout_id = statement->has_own_payout_ids};
    if (row->fact == ROW_FEE) {
        line.fee = less(arena, row->fee, row->balance);
        line.amount = NULL;
    } else if (row->fact >= ROW_PAYOUT) {
        line.id = payout_id(statement, row->id, row->balance_currency);
        line.amount = row->fact == ROW_PAYOUT ? less(arena, NULL, row->balance) : NULL;
        line.payout = NULL;
    }
    if (row->fact == ROW_OTHER || row->fact >= ROW_PAYOUT || line.fee != NULL ||
        line.payout != NULL)
        *ARENA_PUSH(arena, statement->lines) = line;
}

/* Where a layout dates payouts in the rows that they are made of, they have no row of their own. */
static void add_payout(struct statement *statement, const struct export_row *row) {
    if (row->payout == NULL || row->rule->fields[EXPORT_PAYOUT_DATE].count == 0)
        return;
    const char **stated =
        &statement->stated[text_hash(span_of(row->payout)) % COUNT(statement->stated)];
    if (!text_equal(*stated, row->payout))
        *ARENA_PUSH(&statement->arena, statement->lines) =
            (struct balance_line){.kind = BALANCE_PAYOUT,
                                  .id = row->payout,
                                  .currency = row->balance_currency,
                                  .occurred_at = row->paid_out_at,
                                  .is_day = row->is_paid_out_day,
                                  .has_own_payout_id = statement->has_own_payout_ids};
    *stated = row->payout;
}

bool export_balance_lines(const struct export_list *list, balance_lines_taker *take, void *user,
                          struct error *err) {
    struct arena arena = {0};
    struct statement statement = {.mixed = find_mixed(&arena, list),
                                  .has_own_payout_ids = list->has_own_payout_ids};
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++) {
        const struct export_row *row = &list->items[i];
        if (row->balance_currency != NULL) {
            add_line(&statement, row, i > 0 && export_rows_belong_together(row - 1, row));
            if (!list->has_unfound) /* else its lines would not come to a payout's amount */
                add_payout(&statement, row);
        }
        if (statement.lines.count < (i + 1 < list->count ? CHUNK_LINES : 1))
            continue;
        ok = take(user, statement.lines, i + 1, err);
        arena_free(&statement.arena);
        statement.lines = (struct balance_lines){0};
    }
    arena_free(&statement.arena);
    arena_free(&arena);
    return ok;
}
