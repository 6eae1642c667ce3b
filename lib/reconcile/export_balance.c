#include "reconcile/export_balance.h"

#include "base/progress.h"
#include "money/signed_amount.h"
#include "store/balance_lines.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_LINES = 2000 };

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
    static const enum balance_kind kinds[ROW_FACT_COUNT] = {
        [ROW_REFUND] = BALANCE_REFUND,
        [ROW_REFUND_FAILED] = BALANCE_REFUND_FAILED,
        [ROW_CHARGEBACK] = BALANCE_CHARGEBACK,
        [ROW_CHARGEBACK_REVERSED] = BALANCE_CHARGEBACK_REVERSED,
        [ROW_NOT_COLLECTED] = BALANCE_REFUND,
        [ROW_PAID] = BALANCE_PAYMENT,
        [ROW_CAPTURED] = BALANCE_PAYMENT,
        [ROW_FEE] = BALANCE_FEE,
        [ROW_OTHER] = BALANCE_OTHER,
        [ROW_PAYOUT] = BALANCE_PAYOUT,
        [ROW_PAYOUT_FAILED] = BALANCE_PAYOUT_FAILED};
    struct arena *arena = &statement->arena;
    struct balance_line line = {
        .kind = kinds[row->fact],
        .payment = row->payment,
        .id = line_id(row),
        .key = row->id != NULL && row->fact != ROW_PAID && row->fact < ROW_PAYOUT ? row->key : NULL,
        .currency = row->balance_currency,
        .amount = row->balance,
        .fee = row->fee,
        .payout = payout_id(statement, row->payout, row->balance_currency),
        .occurred_at = row->at,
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
                                  .has_own_payout_id = statement->has_own_payout_ids};
    *stated = row->payout;
}

bool export_balance_store(struct reconciliation *run, const struct export_list *list,
                          struct error *err) {
    struct arena arena = {0};
    struct statement statement = {.mixed = find_mixed(&arena, list),
                                  .has_own_payout_ids = list->has_own_payout_ids};
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++) {
        const struct export_row *row = &list->items[i];
        if (row->balance_currency != NULL) {
            add_line(&statement, row, i > 0 && export_rows_belong_together(row - 1, row));
            add_payout(&statement, row);
        }
        if (statement.lines.count < (i + 1 < list->count ? CHUNK_LINES : 1))
            continue;
        ok = balance_lines_store(run->db, run->source, statement.lines, &run->balance_lines_changed,
                                 err);
        arena_free(&statement.arena);
        statement.lines = (struct balance_lines){0};
        progress_show("fees and payouts stored", (int64_t)i + 1, (int64_t)list->count);
    }
    arena_free(&statement.arena);
    arena_free(&arena);
    return ok && (!list->has_own_payout_ids || db_exec(run->db, "SELECT paidonce.payouts_pair($1)",
                                                       DB_ARGS(run->source->scope), err));
}
