#include "http/order_routes.h"

#include "base/json.h"
#include "http/route_input.h"

struct order {
    const char *id, *amount, *currency, *state;
};

static bool read_order(struct route_body body, void *target, struct error *err) {
    struct order *order = target;
    if (!route_read_id(body, "id", &order->id, err) ||
        !route_read_money(body, &order->amount, &order->currency, err))
        return false;
    bool has_state = json_object_object_get_ex(body.object, "state", NULL);
    order->state = has_state ? route_member(body, "state") : "pending";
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
    struct order order = {0};
    if (call->site->config->orders.table != NULL)
        error_set(err, CAUSE_ORDERS_READ_ONLY, "PUT needs the built-in orders table");
    else if (route_read(call, CAUSE_BAD_ORDER, read_order, &order, err))
        return route_answer(call, "SELECT paidonce.order_put($1, $2, $3, $4)",
                            DB_ARGS(order.id, order.amount, order.currency, order.state),
                            CAUSE_ORDER_PAID, err);
    return NULL;
}
