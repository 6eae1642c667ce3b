#include "console/guard.h"

#include "base/text.h"

#include <strings.h>

static bool is_loopback(const char *address) {
    return text_equal(address, "::1") ||
           (address != NULL && (text_after(address, "127.") || text_after(address, "::ffff:127.")));
}

static bool is_tls(const struct exchange *exchange) {
    const char *https = exchange_variable(exchange, "HTTPS");
    return text_equal(https, "on") || text_equal(https, "ON") || text_equal(https, "1");
}

/* A proxy on this machine makes every visitor look local. */
static bool is_local(const struct exchange *exchange) {
    return is_loopback(exchange_variable(exchange, "REMOTE_ADDR")) &&
           !text_equal(exchange_variable(exchange, "HTTP_X_FORWARDED_PROTO"), "http");
}

const char *guard_login(const struct exchange *exchange) {
    if (!is_tls(exchange) && !is_local(exchange))
        return "Use https to open the console.";
    const char *user = exchange_variable(exchange, "REMOTE_USER");
    if (user == NULL || *user == '\0')
        return "The web server has not logged anyone in. It must ask for a password at this "
               "address, over https.";
    return NULL;
}

static bool is_own_origin(const struct exchange *exchange, const char *origin) {
    const char *host = exchange_variable(exchange, "HTTP_HOST"),
               *named = text_after(origin, "https://");
    if (named == NULL && !is_tls(exchange))
        named = text_after(origin, "http://");
    return host != NULL && named != NULL && strcasecmp(host, named) == 0;
}

/* Sec-Fetch-Site goes first, as it stays true behind a proxy that changes Host. */
const char *guard_origin(const struct exchange *exchange) {
    const char *site = exchange_variable(exchange, "HTTP_SEC_FETCH_SITE"),
               *origin = exchange_variable(exchange, "HTTP_ORIGIN");
    bool is_own = site != NULL ? text_equal(site, "same-origin")
                               : origin == NULL || is_own_origin(exchange, origin);
    return is_own ? NULL : "This form was sent from another site. Nothing was done.";
}
