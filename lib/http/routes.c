#include "http/routes.h"

#include "base/encoding.h"
#include "http/customer_routes.h"
#include "http/order_routes.h"

#include <openssl/crypto.h>
#include <string.h>
#include <strings.h>

static const struct route {
    const char *method, *end; /* of the path */
    route_server *serve;
} routes[] = {
    {"GET", "/orders", order_routes_get},
    {"PUT", "/orders", order_routes_put},
    {"GET", "/accounts", customer_routes_account},
    {"POST", "/accounts/spend", customer_routes_spend},
    {"GET", "/subscriptions", customer_routes_subscriptions},
};

route_server *routes_find(const struct config *config, const char *method, const char *path) {
    if (config == NULL || config->api_tokens.count == 0)
        return NULL;
    for (const struct route *route = routes; route < routes + COUNT(routes); route++)
        if (text_equal(method, route->method) && strlen(path) >= strlen(route->end) &&
            text_equal(path + strlen(path) - strlen(route->end), route->end))
            return route->serve;
    return NULL;
}

bool routes_authorize(const struct config *config, const struct exchange *exchange,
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
