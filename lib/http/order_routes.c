#include "http/order_routes.h"

#include "base/encoding.h"
#include "base/json.h"
#include "document/form.h"
#include "money/amount.h"

#include <openssl/crypto.h>
#include <string.h>
#include <strings.h>

struct order {
    const char *id, *state;
    char amount[AMOUNT_TEXT_SIZE], currency[CURRENCY_SIZE];
};

bool order_routes_match(const struct config *config, const char *name, const char *method) {
    return config != NULL && config->api_tokens.count > 0 && strcmp(name, "orders") == 0 &&
           (text_equal(method, "GET") || text_equal(method, "PUT"));
}

bool order_routes_authorize(const struct config *config, const struct exchange *exchange,
                            struct arena *arena, struct error *err) {
    static const char scheme[] = "Bearer ";
    const char *header = exchange_variable(exchange, "HTTP_AUTHORIZATION");
    if (header == NULL || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return FAIL(err, CAUSE_BAD_TOKEN,
                    "no Bearer token; Apache passes it on only with CGIPassAuth On");
    /* Digests are compared, so that not even a token's length shows in the time taken. */
    const char *given = sha256_hex(arena, text_trim(span_of(header + strlen(scheme))));
    bool known = false;
    for (size_t i = 0; i < config->api_tokens.count; i++)
        known |= CRYPTO_memcmp(given, sha256_hex(arena, span_of(config->api_tokens.items[i])),
                               strlen(given)) == 0;
    return known || FAIL(err, CAUSE_BAD_TOKEN, "not the [api] token");
}

/* A string, or a number as it was written. NULL if it is absent, empty or anything else. */
static const char *member(struct arena *arena, struct json_object *object, const char *name) {
    struct json_object *value = json_object_object_get(object, name);
    if (value == NULL || json_object_is_type(value, json_type_boolean) ||
        !value_is_scalar(value, &(struct error){0}))
        return NULL;
    struct span text = value_text(value);
    return text.size > 0 && text_is_utf8(text) ? arena_copy(arena, text.data, text.size) : NULL;
}

static bool read_members(struct arena *arena, struct json_object *object, struct order *order,
                         struct error *err) {
    const char *amount = member(arena, object, "amount"),
               *currency = member(arena, object, "currency");
    bool has_state = json_object_object_get_ex(object, "state", NULL);
    struct amount exact;
    order->id = member(arena, object, "id");
    order->state = has_state ? member(arena, object, "state") : "pending";
    if (order->id == NULL || strlen(order->id) > ID_BYTES)
        return FAIL(err, CAUSE_BAD_ORDER, "The id must be text of 1 to %d bytes.", ID_BYTES);
    if (amount == NULL || !amount_parse(amount, 0, &exact, err))
        return FAIL(err, CAUSE_BAD_ORDER,
                    "The amount must be a decimal in major units, without a sign, such as 19.99.");
    amount_format(&exact, order->amount);
    if (currency == NULL || !currency_parse(currency, order->currency))
        return FAIL(err, CAUSE_BAD_ORDER, "The currency must be a code such as EUR.");
    if (!text_equal(order->state, "pending") && !text_equal(order->state, "cancelled"))
        return FAIL(err, CAUSE_BAD_ORDER,
                    "The state must be pending or cancelled, or be left out.");
    return json_object_object_length(object) == 3 + has_state ||
           FAIL(err, CAUSE_BAD_ORDER,
                "An order has only the members id, amount, currency and state.");
}

static bool read_order(struct arena *arena, struct span body, struct order *order,
                       struct error *err) {
    struct json_object *object = document_parse_json(body, err);
    bool ok = json_object_is_type(object, json_type_object)
                  ? read_members(arena, object, order, err)
                  : FAIL(err, CAUSE_BAD_ORDER, "The body must be one JSON object.");
    json_object_put(object);
    return ok;
}

/* Frees the rows. Their one value is the order, or NULL for `otherwise`. */
static const char *order_of(struct arena *arena, struct rows *rows, enum cause otherwise,
                            struct error *err) {
    const char *order = rows ? rows_at(rows, 0, 0) : NULL;
    if (rows != NULL && order == NULL)
        error_set(err, otherwise,
                  otherwise == CAUSE_NO_ORDER ? "no such order" : "the order is paid, and differs");
    order = order ? arena_text(arena, order) : NULL;
    rows_free(rows);
    return order;
}

/* The id in the URL's query; NULL if it is absent, blank or no text. */
static const char *asked_id(const struct exchange *exchange, struct arena *arena) {
    const char *query = exchange_variable(exchange, "QUERY_STRING");
    const char *id = form_value(arena, span_of(query ? query : ""), "id");
    id = text_trimmed(arena, span_of(id ? id : ""));
    return *id != '\0' ? id : NULL;
}

const char *order_routes_serve(const struct site *site, const struct exchange *exchange,
                               struct span body, struct arena *arena, struct error *err) {
    struct order order = {.id = asked_id(exchange, arena)};
    if (text_equal(exchange_variable(exchange, "REQUEST_METHOD"), "GET")) {
        if (order.id != NULL)
            return order_of(
                arena, db_call(site->db, "SELECT paidonce.order_get($1)", DB_ARGS(order.id), err),
                CAUSE_NO_ORDER, err);
        error_set(err, CAUSE_BAD_ORDER, "Name the order, as in ?id=A-1001.");
    } else if (site->config->orders.table != NULL) {
        error_set(err, CAUSE_ORDERS_READ_ONLY, "PUT needs the built-in orders table");
    } else if (read_order(arena, body, &order, err)) {
        struct db_args args = DB_ARGS(order.id, order.amount, order.currency, order.state);
        return order_of(arena,
                        db_call(site->db, "SELECT paidonce.order_put($1, $2, $3, $4)", args, err),
                        CAUSE_ORDER_PAID, err);
    }
    return NULL;
}
