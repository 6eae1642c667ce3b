#include "reconcile/compare.h"

#include "base/json.h"
#include "base/progress.h"
#include "base/timestamp.h"
#include "provider_export/row_events.h"
#include "store/receive.h"

#include <inttypes.h>
#include <string.h>

enum { CHUNK_ROWS = 2000 };

static const char *book(struct reconciliation *run, struct arena *arena,
                        const struct export_row *row, enum fact fact, struct error *err) {
    struct event event = export_row_event(arena, row, fact, run->source->order_prefix);
    return store_receive(run->db, arena,
                         &(struct arrival){.source = run->source,
                                           .via = VIA_FILE,
                                           .is_found = true,
                                           .is_history = run->is_history},
                         &event, err);
}

/* Books what is missing. A total of refunds goes first, so that an order whose money has gone back
 * is never due to be fulfilled. */
static bool mend(struct reconciliation *run, struct arena *arena, const struct export_row *row,
                 struct difference *difference, struct error *err) {
    bool lacks_row = row->fact != ROW_PAID || text_equal(difference->kind, "missing_here");
    if (export_row_is_refunded(row) &&
        (difference->decision = book(run, arena, row, FACT_REFUND_TOTAL, err)) == NULL)
        return false;
    if (lacks_row)
        return (difference->decision = book(run, arena, row, row_kinds[row->fact].fact, err)) !=
               NULL;
    if (!text_equal(difference->decision, "applied"))
        difference->decision = NULL; /* known already, and outweighed by a failed refund */
    return true;
}

static const char *describe(struct arena *arena, const struct export_row *row, const char *kind,
                            const char *ours) {
    if (text_equal(kind, "unmatched"))
        return arena_printf(arena, "line %" PRId32 ": %s", row->line, row->rule->note);
    bool is_total = row->fact == ROW_PAID && text_after(kind, "refund") != NULL;
    const char *theirs = is_total
                             ? arena_printf(arena, "%s %s refunded", row->refunded, row->currency)
                         : row->amount ? arena_printf(arena, "%s %s", row->amount, row->currency)
                                       : "paid";
    if (row->fact != ROW_PAID)
        theirs = arena_printf(arena, "%s (%s%s%s)", theirs, row_kinds[row->fact].name,
                              text_after(row->id, EXPORT_OWN_ID) ? "" : " ",
                              text_after(row->id, EXPORT_OWN_ID) ? "" : row->id);
    return arena_printf(arena, "line %" PRId32 " has %s%s%s; here: %s", row->line, theirs,
                        row->reference ? " for order " : "", row->reference ? row->reference : "",
                        ours ? ours : "nothing");
}

/* The rows as reconcile_compare_rows takes them. */
static const char *rows_json(const struct reconciliation *run, struct arena *arena,
                             const struct export_row *rows, size_t count) {
    struct json_object *array = memory_must(json_object_new_array());
    for (const struct export_row *row = rows; row < rows + count; row++) {
        if (row->is_folded || row->fact > ROW_MENTIONED ||
            (row->fact == ROW_MENTIONED && row->rule->note == NULL))
            continue;
        struct json_object *object = memory_must(json_object_new_object());
        struct event event = {0};
        event_set_reference(&event, run->source->order_prefix, row->reference);
        json_add_integer(object, "place", row - rows);
        json_add_text(object, "fact", row_kinds[row->fact].name);
        json_add_text(object, "payment", row->payment);
        json_add_text(object, "id", row->id);
        json_add_text(object, "reference", event.fields[FIELD_ORDER]);
        json_add_text(object, "amount", row->amount);
        json_add_text(object, "currency", row->currency);
        json_add_text(object, "refunded", row->refunded);
        if (row->at != 0)
            json_add_text(object, "at",
                          timestamp_format_stated(row->at, row->is_day, (char[TIMESTAMP_SIZE]){0}));
        json_append(array, object);
    }
    return json_finish(arena, array);
}

/* Whether a sale's money may be gone, though none of its payment's rows takes it back. Those that
 * do are sorted before the sale. */
static bool may_be_gone(const struct export_row *chunk, const struct export_row *sale) {
    if (sale->fact != ROW_PAID || sale->rule->note == NULL)
        return false;
    for (const struct export_row *row = sale;
         row > chunk && text_equal(row[-1].payment, sale->payment); row--)
        if (row[-1].fact == ROW_REFUND || row[-1].fact == ROW_CHARGEBACK)
            return false;
    return true;
}

static bool compare_chunk(struct reconciliation *run, const struct export_row *chunk, size_t count,
                          struct error *err) {
    struct arena arena = {0};
    struct rows *rows =
        db_query(run->db, "SELECT * FROM paidonce.reconcile_compare_rows($1, $2)",
                 DB_ARGS(run->source->scope, rows_json(run, &arena, chunk, count)), err);
    bool ok = rows != NULL;
    for (int i = 0; ok && i < rows_count(rows); i++) {
        const struct export_row *row = &chunk[rows_integer(rows, i, "place")];
        const char *kind = rows_text(rows, i, "difference");
        if (text_equal(kind, "missing_here") && !run->is_history && may_be_gone(chunk, row))
            kind = "unmatched"; /* so that it fulfils nothing */
        bool is_due = run->apply && (kind == NULL || reconciliation_mends(kind));
        run->events += is_due;
        bool books = is_due && (run->most_events == 0 || run->events <= run->most_events);
        if (kind == NULL) {
            ok = !books || book(run, &arena, row, row_kinds[row->fact].fact, err) != NULL;
            continue;
        }
        struct difference difference = {
            kind, row->payment, describe(&arena, row, kind, rows_text(rows, i, "ours")), NULL};
        ok = !books || mend(run, &arena, row, &difference, err);
        if (ok)
            reconciliation_note(run, difference);
    }
    rows_free(rows);
    arena_free(&arena);
    return ok;
}

struct search {
    struct reconciliation *run;
    const char *kind;
    const struct export_list *list; /* NULL if every row is a difference */
};

static bool note_unlisted(void *user, const struct rows *rows, struct error *err) {
    (void)err;
    const struct search *search = user;
    if (rows_count(rows) > 0 &&
        (search->list == NULL || !export_list_has(search->list, rows_at(rows, 0, 0))))
        reconciliation_note(search->run, (struct difference){search->kind, rows_at(rows, 0, 0),
                                                             rows_at(rows, 0, 1), NULL});
    return true;
}

static bool find_missing_there(struct reconciliation *run, const struct export_list *list,
                               struct error *err) {
    char from[TIMESTAMP_SIZE], to[TIMESTAMP_SIZE];
    bool by_dates = list->period.to != 0;
    return db_stream(
        run->db,
        "SELECT payment_id, concat_ws(' ', 'not listed as paid; here:', amount, currency,"
        "  'at', paidonce.utc(at)) FROM ("
        " SELECT payment_id, amount, currency, coalesce(paid_at, (SELECT received_at"
        "   FROM paidonce.event_log WHERE event_id = p.paid_event AND scope = p.scope)) AS at"
        " FROM paidonce.payments p WHERE scope = $1 AND state = 'paid'"
        /* It arrived before it met its order, so most need no look at their event. */
        "  AND (coalesce(paid_at, matched_at) >= $2) IS NOT FALSE OFFSET 0"
        ") paid WHERE (at >= $2) IS NOT FALSE AND (at < $3) IS NOT FALSE",
        DB_ARGS(run->source->scope,
                run->from  ? run->from
                : by_dates ? timestamp_format(list->period.from, from)
                           : NULL,
                run->to    ? run->to
                : by_dates ? timestamp_format(list->period.to, to)
                           : NULL),
        note_unlisted, &(struct search){run, "missing_there", list}, err);
}

bool compare_export(struct reconciliation *run, const struct export_list *list, struct error *err) {
    const struct export_row *items = list->items;
    for (size_t done = 0, end = 0; done < list->count && items[done].payment != NULL; done = end) {
        /* A payment's rows are compared together. */
        for (; end < list->count && items[end].payment != NULL; end++) {
            bool is_new = end == 0 || !text_equal(items[end].payment, items[end - 1].payment);
            if (is_new && end - done >= CHUNK_ROWS)
                break;
            run->compared += is_new;
        }
        if (!compare_chunk(run, items + done, end - done, err))
            return false;
        progress_show("rows compared", (int64_t)end, (int64_t)list->count);
    }
    /* Only a plain list is one of all time if it has no dates. */
    bool is_complete = !list->is_partial && (list->is_plain || list->period.to != 0);
    return (!is_complete && run->from == NULL && run->to == NULL) || list->has_unfound ||
           find_missing_there(run, list, err);
}

bool compare_orders(struct reconciliation *run, struct error *err) {
    return db_stream(
        run->db,
        "SELECT id, 'the order stands as paid, but the ledger has no payment for it'"
        " FROM paidonce.orders_all() o WHERE is_paid"
        " AND NOT EXISTS (SELECT FROM paidonce.payments WHERE order_id = o.id COLLATE \"C\")",
        DB_NO_ARGS, note_unlisted, &(struct search){run, "order_without_payment", NULL}, err);
}
