#include "http/order_routes.h"

#include "base/json.h"
#include "http/route_input.h"
#include "money/amount.h"

struct order {
    const char *id, *amount, *currency, *state, *refunded;
    bool is_watched;
};

static bool read_watched(struct route_body body, struct order *order, struct error *err) {
    static const char *states[] = {"pending", "cancelled", "paid", "refunded"};
    bool has_refunded = json_object_object_get_ex(body.object, "refunded", NULL);
    const char *refunded = has_refunded ? route_member(body, "refunded") : "0";
    struct amount exact;
    if (order->state == NULL || !words_contain((struct words){states, COUNT(states)}, order->state))
        return FAIL(err, CAUSE_BAD_ORDER,
                    "The state must be pending, cancelled, paid or refunded, or be left out.");
    if (refunded != NULL && amount_parse(refunded, 0, &exact, err))
        order->refunded = amount_format(&exact, arena_alloc(body.arena, AMOUNT_TEXT_SIZE));
    if (order->refunded == NULL || amount_compare_texts(order->refunded, order->amount) > 0)
        return FAIL(
            err, CAUSE_BAD_ORDER,
            "The member refunded must be a decimal in major units, from 0 up to the amount.");
    return json_object_object_length(body.object) ==
               3 + json_object_object_get_ex(body.object, "state", NULL) + has_refunded ||
           FAIL(err, CAUSE_BAD_ORDER,
                "An order has only the members id, amount, currency, state and refunded.");
}

static bool read_order(struct route_body body, void *target, struct error *err) {
    struct order *order = target;
    if (!route_read_id(body, "id", &order->id, err) ||
        !route_read_money(body, &order->amount, &order->currency, err))
        return false;
    bool has_state = json_object_object_get_ex(body.object, "state", NULL);
    order->state = has_state ? route_member(body, "state") : "pending";
    if (order->is_watched)
        return read_watched(body, order, err);
    if (!text_equal(order->state, "pending") && !text_equal(order->state, "cancelled"))
        return FAIL(err, CAUSE_BAD_ORDER,
                    "The state must be pending or cancelled, or be left out.");
    return json_object_object_length(body.object) == 3 + has_state ||
           FAIL(err, CAUSE_BAD_ORDER,
                "An order has only the members id, amount, currency and state.");
}

const char *order_routes_get(const struct route_call *call, struct error *err) {
    const char *id = route_parameter(call, "id");
    if (id != NULL)
        return route_answer(call, "SELECT paidonce.order_get($1)", DB_ARGS(id), CAUSE_NO_ORDER,
                            err);
    error_set(err, CAUSE_BAD_ORDER, "Name the order, as in ?id=A-1001.");
    return NULL;
}

const char *order_routes_put(const struct route_call *call, struct error *err) {
    struct order order = {.is_watched = call->site->config->orders.watch_only};
    if (call->site->config->orders.table != NULL)
        error_set(err, CAUSE_ORDERS_READ_ONLY, "PUT needs the built-in orders table");
    else if (route_read(call, CAUSE_BAD_ORDER, read_order, &order, err))
        return route_answer(
            call, "SELECT paidonce.order_put($1, $2, $3, $4, $5)",
            DB_ARGS(order.id, order.amount, order.currency, order.state, order.refunded),
            CAUSE_ORDER_PAID, err);
    return NULL;
}
