/* Qvard's API lists nothing, so it is asked about each order that is still to be paid. */
#include "base/clock.h"
#include "base/encoding.h"
#include "reconcile/api.h"

static struct json_object *fetch(struct reconciliation *run, struct arena *arena, const char *id,
                                 struct error *err) {
    struct json_object *payment =
        api_get(run->source, arena,
                arena_printf(arena, "/api/v1/payment/%s", percent_encode(arena, id)), err);
    if (payment == NULL ||
        text_equal(json_object_get_string(json_object_object_get(payment, "id")), id))
        return payment;
    json_object_put(payment);
    error_set(err, CAUSE_INPUT, "the answer has another id");
    return NULL;
}

/* A 404 means that an order's buyer never went to Qvard, unless it is the answer to everything. */
static bool knows_a_payment(struct reconciliation *run, struct arena *arena, struct error *err) {
    const char *id =
        db_value(run->db, arena,
                 "SELECT subject FROM paidonce.event_log WHERE received_at > now() - interval '7 "
                 "days' AND source = $1"
                 " AND via = 'webhook' AND facts = '{paid}' ORDER BY received_at DESC LIMIT 1",
                 DB_ARGS(run->source->name), err);
    if (id == NULL || *id == '\0')
        return id != NULL;
    struct json_object *payment = fetch(run, arena, id, err);
    bool known = payment != NULL;
    json_object_put(payment);
    if (!known && err->cause == CAUSE_NOT_FOUND)
        error_wrap(
            err,
            "the API does not know a payment that a webhook reported; check api_url and api_key");
    return known || err->cause == CAUSE_INPUT;
}

/* The answer has the webhook's two fields, and so makes the very event that was missed. */
static bool ask_about(struct reconciliation *run, struct arena *arena, const char *order,
                      struct error *err) {
    const char *prefix = run->source->order_prefix;
    const char *id = arena_printf(arena, "%s%s", prefix ? prefix : "", order);
    struct json_object *payment = fetch(run, arena, id, err);
    if (payment != NULL)
        return api_offer(run, arena, span_of(json_finish(arena, payment)), err);
    if (err->cause == CAUSE_INPUT)
        reconciliation_note(run, (struct difference){"unanswered", id, err->detail, NULL});
    return err->cause == CAUSE_INPUT || err->cause == CAUSE_NOT_FOUND;
}

static bool step(struct reconciliation *run, struct arena *arena, struct walk *walk,
                 struct error *err) {
    if (walk->position == NULL && !knows_a_payment(run, arena, err))
        return false;
    struct rows *orders =
        db_query(run->db,
                 "SELECT id FROM paidonce.orders_all() o"
                 " WHERE is_payable AND (id COLLATE \"C\" > $1) IS NOT FALSE AND NOT EXISTS"
                 "  (SELECT FROM paidonce.settlements WHERE order_id = o.id COLLATE \"C\")"
                 " ORDER BY id COLLATE \"C\" LIMIT 200",
                 DB_ARGS(walk->position), err);
    bool ok = orders != NULL;
    walk->finished = ok && rows_count(orders) == 0;
    for (int i = 0; ok && i < rows_count(orders) && (i == 0 || clock_ms() < walk->deadline_ms);
         i++) {
        walk->position = arena_text(arena, rows_at(orders, i, 0));
        ok = ask_about(run, arena, walk->position, err);
    }
    rows_free(orders);
    return ok;
}

const struct api qvard_api = {.provider = "qvard", .url = "https://api.qvard.com", .step = step};
