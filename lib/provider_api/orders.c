#include "provider_api/orders.h"

#include "base/clock.h"

/* A 404 for an order usually means that its buyer never went to the provider. But a wrong api_url
 * or api_key gives 404 for every order, so this first asks about one that is known to be paid. */
static bool knows_a_payment(struct api_client *client, struct arena *arena,
                            const struct api_request *request, struct error *err) {
    const char *reference = db_value(client->db, arena, "SELECT paidonce.reconcile_known_order($1)",
                                     DB_ARGS(client->source->name), err);
    if (reference == NULL || *reference == '\0')
        return reference != NULL;
    struct api_pager pager = {.request = request,
                              .id = source_reference(arena, client->source, reference)};
    struct json_object *payment = api_pager_fetch(client, arena, &pager, err);
    bool known = payment != NULL;
    json_object_put(payment);
    if (!known && err->cause == CAUSE_NOT_FOUND)
        error_wrap(
            err,
            "the API does not know a payment that a webhook reported; check api_url and api_key");
    return known || err->cause == CAUSE_INPUT;
}

static bool ask_about(struct api_import *import, struct arena *arena,
                      const struct api_request *request, const char *order, struct error *err) {
    struct api_pager pager = {.request = request,
                              .id = source_reference(arena, import->client.source, order)};
    bool ok = true;
    while (ok && !pager.finished)
        ok = api_import_page(import, &pager, err);
    api_pager_free(&pager);
    if (!ok && err->cause == CAUSE_INPUT)
        reconciliation_note(import->reconciliation,
                            (struct difference){"unanswered", pager.id, err->detail, NULL});
    return ok || err->cause == CAUSE_INPUT || err->cause == CAUSE_NOT_FOUND;
}

bool api_orders_turn(struct api_import *import, struct api_pager *orders, int64_t deadline_ms,
                     struct error *err) {
    struct arena arena = {0};
    const char *last = orders->position.size > 0 ? buffer_text(&orders->position) : NULL;
    struct rows *rows =
        text_equal(orders->request->for_each, API_PAID_ORDERS)
            ? db_query(import->client.db, "SELECT paidonce.reconcile_paid_orders($1, $2)",
                       DB_ARGS(last, import->client.source->name), err)
        : last != NULL || knows_a_payment(&import->client, &arena, orders->request, err)
            ? db_query(import->client.db, "SELECT paidonce.reconcile_unpaid_orders($1)",
                       DB_ARGS(last), err)
            : NULL;
    bool ok = rows != NULL;
    orders->finished = ok && rows_count(rows) == 0;
    for (int i = 0; ok && i < rows_count(rows) && (i == 0 || clock_ms() < deadline_ms); i++) {
        ok = ask_about(import, &arena, orders->request, rows_at(rows, i, 0), err);
        buffer_free(&orders->position);
        buffer_add_text(&orders->position, rows_at(rows, i, 0));
    }
    rows_free(rows);
    arena_free(&arena);
    return ok;
}
