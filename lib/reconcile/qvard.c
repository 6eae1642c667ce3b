/* Qvard's API lists nothing, so it is asked about each order that is still to be paid. */
#include "base/encoding.h"
#include "reconcile/api.h"

/* The answer has the webhook's two fields, and so makes the very event that was missed. */
static bool ask_about(struct reconciliation *run, struct arena *arena, const char *order,
                      struct error *err) {
    const char *prefix = run->source->order_prefix;
    const char *id = arena_printf(arena, "%s%s", prefix ? prefix : "", order);
    struct json_object *payment =
        api_get(run->source, arena,
                arena_printf(arena, "/api/v1/payment/%s", percent_encode(arena, id)), err);
    if (payment == NULL)
        return err->cause == CAUSE_NOT_FOUND; /* its buyer never went to Qvard */
    bool matches = text_equal(json_object_get_string(json_object_object_get(payment, "id")), id);
    struct span body = span_of(json_finish(arena, payment));
    return matches ? api_offer(run, arena, body, err)
                   : FAIL(err, CAUSE_NETWORK,
                          "source %s: asked about %s, and the answer has another id",
                          run->source->name, id);
}

static bool step(struct reconciliation *run, struct arena *arena, struct walk *walk,
                 struct error *err) {
    struct rows *orders = db_query(run->db,
                                   "SELECT id FROM paidonce.orders_all() o WHERE is_payable AND "
                                   "(id COLLATE \"C\" > $1) IS NOT FALSE"
                                   " AND NOT EXISTS (SELECT FROM paidonce.jobs WHERE subject = "
                                   "o.id COLLATE \"C\" AND topic = 'order.paid')"
                                   " ORDER BY id COLLATE \"C\" LIMIT 50",
                                   DB_ARGS(walk->position), err);
    bool ok = orders != NULL;
    walk->finished = ok && rows_count(orders) == 0;
    for (int i = 0; ok && i < rows_count(orders); i++) {
        walk->position = arena_text(arena, rows_at(orders, i, 0));
        ok = ask_about(run, arena, walk->position, err);
    }
    rows_free(orders);
    return ok;
}

const struct api qvard_api = {.provider = "qvard", .url = "https://api.qvard.com", .step = step};
