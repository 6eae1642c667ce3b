#include "reconcile/compare.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/progress.h"
#include "base/timestamp.h"
#include "store/receive.h"

#include <inttypes.h>

enum { CHUNK_ROWS = 2000 };

static const char *or_empty(const char *text) {
    return text ? text : "";
}

/* The same row gives the same event, whichever file it stands in. */
static const char *book(struct reconciliation *run, struct arena *arena,
                        const struct listed_payment *payment, enum fact fact, struct error *err) {
    const char *amount = fact == FACT_PAID ? payment->amount : payment->refunded;
    const char *all = arena_printf(arena, "%s %s %s %s", fact_kinds[fact].name, or_empty(amount),
                                   or_empty(payment->currency), payment->id);
    struct event event = {.id = arena_printf(arena, "file:%.32s", sha256_hex(arena, span_of(all))),
                          .type = fact_kinds[fact].name,
                          .occurred_at = fact == FACT_PAID ? payment->paid_at : 0,
                          .facts = BIT(fact),
                          .fields = {[FIELD_PAYMENT] = payment->id,
                                     [FIELD_AMOUNT] = amount,
                                     [FIELD_CURRENCY] = payment->currency}};
    event_set_reference(&event, run->source->order_prefix, payment->reference);
    return store_receive(
        run->db, arena,
        &(struct arrival){.source = run->source, .via = VIA_FILE, .is_history = run->is_history},
        &event, err);
}

/* The refund goes first, so that an order whose money has gone back is never due to be fulfilled.
 */
static bool mend(struct reconciliation *run, struct arena *arena,
                 const struct listed_payment *payment, struct difference *difference,
                 struct error *err) {
    bool lacks_payment = text_equal(difference->kind, "missing_here");
    bool lacks_refund = text_equal(difference->kind, "refund_missing_here") ||
                        (lacks_payment && listed_is_refunded(payment));
    if (lacks_refund &&
        (difference->decision = book(run, arena, payment, FACT_REFUND_TOTAL, err)) == NULL)
        return false;
    if (lacks_payment)
        return (difference->decision = book(run, arena, payment, FACT_PAID, err)) != NULL;
    if (!text_equal(difference->decision, "applied"))
        difference->decision = NULL; /* known already, and outweighed by a failed refund */
    return true;
}

static const char *describe(struct arena *arena, const struct listed_payment *payment,
                            const char *kind, const char *ours) {
    const char *theirs =
        text_after(kind, "refund")
            ? arena_printf(arena, "%s %s refunded", payment->refunded, payment->currency)
        : payment->amount ? arena_printf(arena, "%s %s", payment->amount, payment->currency)
                          : "paid";
    return arena_printf(arena, "line %" PRId64 " has %s%s%s; here: %s", payment->line, theirs,
                        payment->reference ? " for order " : "", or_empty(payment->reference),
                        ours ? ours : "nothing");
}

static bool compare_chunk(struct reconciliation *run, const struct listed_payment *payments,
                          size_t count, struct error *err) {
    struct json_object *array = memory_must(json_object_new_array());
    for (size_t i = 0; i < count; i++) {
        struct json_object *row = memory_must(json_object_new_object());
        json_add_text(row, "id", payments[i].id);
        struct event event = {0};
        event_set_reference(&event, run->source->order_prefix, payments[i].reference);
        json_add_text(row, "reference", event.fields[FIELD_ORDER]);
        json_add_text(row, "amount", payments[i].amount);
        json_add_text(row, "currency", payments[i].currency);
        json_add_text(row, "refunded", payments[i].refunded);
        json_object_array_add(array, row);
    }
    struct arena arena = {0};
    struct rows *rows = db_query(run->db, "SELECT * FROM paidonce.reconcile_compare($1, $2)",
                                 DB_ARGS(run->source->scope, json_finish(&arena, array)), err);
    bool ok = rows != NULL;
    for (int i = 0; ok && i < rows_count(rows); i++) {
        const struct listed_payment *payment = &payments[rows_integer(rows, i, "place")];
        const char *kind = rows_text(rows, i, "difference");
        struct difference difference = {
            kind, payment->id, describe(&arena, payment, kind, rows_text(rows, i, "ours")), NULL};
        ok = !run->apply || mend(run, &arena, payment, &difference, err);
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
    const struct listed *listed; /* NULL if every row is a difference */
};

static bool note_unlisted(void *user, const struct rows *rows, struct error *err) {
    (void)err;
    const struct search *search = user;
    if (rows_count(rows) > 0 &&
        (search->listed == NULL || !listed_has(search->listed, rows_at(rows, 0, 0))))
        reconciliation_note(search->run, (struct difference){search->kind, rows_at(rows, 0, 0),
                                                             rows_at(rows, 0, 1), NULL});
    return true;
}

static bool find_missing_there(struct reconciliation *run, const struct listed *listed,
                               struct error *err) {
    char from[TIMESTAMP_SIZE], to[TIMESTAMP_SIZE];
    bool by_dates = listed->period.to != 0;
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
                : by_dates ? timestamp_format(listed->period.from, from)
                           : NULL,
                run->to    ? run->to
                : by_dates ? timestamp_format(listed->period.to, to)
                           : NULL),
        note_unlisted, &(struct search){run, "missing_there", listed}, err);
}

bool compare_listed(struct reconciliation *run, const struct listed *listed, struct error *err) {
    for (size_t done = 0; done < listed->count;) {
        size_t count = listed->count - done < CHUNK_ROWS ? listed->count - done : CHUNK_ROWS;
        if (!compare_chunk(run, listed->items + done, count, err))
            return false;
        done += count;
        run->compared = (int64_t)done;
        progress_show("payments compared", run->compared, (int64_t)listed->count);
    }
    return find_missing_there(run, listed, err);
}

bool compare_orders(struct reconciliation *run, struct error *err) {
    return db_stream(
        run->db,
        "SELECT id, 'the order stands as paid, but the ledger has no payment for it'"
        " FROM paidonce.orders_all() o WHERE is_paid"
        " AND NOT EXISTS (SELECT FROM paidonce.payments WHERE order_id = o.id COLLATE \"C\")",
        DB_NO_ARGS, note_unlisted, &(struct search){run, "order_without_payment", NULL}, err);
}
