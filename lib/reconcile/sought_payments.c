#include "reconcile/sought_payments.h"

#include "base/json.h"
#include "base/progress.h"
#include "reconcile/reconciliation.h"

static void take_payment(struct arena *arena, struct export_row *row, const char *payment) {
    row->payment = arena_text(arena, payment);
    row->is_sought = false;
}

static bool find_stored(const struct reconciliation *run, struct arena *arena,
                        struct export_list *list, struct error *err) {
    struct arena scratch = {0};
    struct words ids = {0};
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].is_sought)
            *ARENA_PUSH(&scratch, ids) = list->items[i].payment;
    struct rows *found =
        ids.count == 0
            ? NULL
            : db_query(run->db, "SELECT * FROM paidonce.reconcile_find_payments($1, $2::jsonb)",
                       DB_ARGS(run->source->scope, json_of_words(&scratch, ids)), err);
    bool ok = ids.count == 0 || found != NULL;
    int place = 0;
    for (size_t i = 0; found != NULL && i < list->count; i++) {
        const char *payment =
            list->items[i].is_sought ? rows_text(found, place++, "payment") : NULL;
        if (payment != NULL)
            take_payment(arena, &list->items[i], payment);
    }
    rows_free(found);
    arena_free(&scratch);
    return ok;
}

bool sought_payments_find(void *user, struct arena *arena, struct export_list *list,
                          struct error *err) {
    struct reconciliation *run = user;
    bool ok = find_stored(run, arena, list, err);
    for (size_t i = 0; ok && run->ask_api != NULL && i < list->count; i++) {
        struct export_row *row = &list->items[i];
        if (!row->is_sought)
            continue;
        struct buffer payment = {0};
        progress_show("rows looked up", (int64_t)i, (int64_t)list->count);
        ok = run->ask_api(run, row->payment, &payment, err);
        if (ok && payment.size > 0)
            take_payment(arena, row, buffer_text(&payment));
        buffer_free(&payment);
    }
    return ok;
}
