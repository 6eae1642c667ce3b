#include "http/customer_routes.h"

#include "base/json.h"
#include "http/route_input.h"

struct spend {
    const char *account, *id, *amount, *currency;
};

static bool read_spend(struct route_body body, void *target, struct error *err) {
    struct spend *spend = target;
    return route_read_id(body, "account", &spend->account, err) &&
           route_read_id(body, "id", &spend->id, err) &&
           route_read_money(body, &spend->amount, &spend->currency, err) &&
           (json_object_object_length(body.object) == 4 ||
            FAIL(err, body.cause, "The only members are account, id, amount and currency."));
}

const char *customer_routes_spend(const struct route_call *call, struct error *err) {
    struct spend spend = {0};
    if (!route_read(call, CAUSE_BAD_QUESTION, read_spend, &spend, err))
        return NULL;
    return route_answer(call, "SELECT paidonce.account_spend($1, $2, $3, $4)",
                        DB_ARGS(spend.account, spend.id, spend.amount, spend.currency),
                        CAUSE_NOT_COVERED, err);
}

static const char *look_up(const struct route_call *call, const char *parameter, const char *sql,
                           struct error *err) {
    const char *value = route_parameter(call, parameter);
    if (value != NULL)
        return route_answer(call, sql, DB_ARGS(value), CAUSE_DB_REFUSED, err);
    error_set(err, CAUSE_BAD_QUESTION, "Say whom you mean, with ?%s=.", parameter);
    return NULL;
}

const char *customer_routes_account(const struct route_call *call, struct error *err) {
    return look_up(call, "id", "SELECT paidonce.account_get($1)", err);
}

const char *customer_routes_subscriptions(const struct route_call *call, struct error *err) {
    return look_up(call, "reference", "SELECT paidonce.subscriptions_get($1)", err);
}
