/* PUT and GET .../orders, for a shop whose orders are in another database, and for the page that a
 * buyer returns to. */
#ifndef HTTP_ORDER_ROUTES_H
#define HTTP_ORDER_ROUTES_H

#include "http/site.h"

enum { ORDER_BODY_BYTES = 4096 };

/* Whether the request is for them: there is a token, and `name` ends its path. Sources take only
 * POST, so one of this name is not in the way. */
bool order_routes_match(const struct config *config, const char *name, const char *method);

/* Fails with CAUSE_BAD_TOKEN. */
bool order_routes_authorize(const struct config *config, const struct exchange *exchange,
                            struct arena *arena, struct error *err);

/* The order as JSON, in the arena, or NULL. No error quotes the request. */
const char *order_routes_serve(const struct site *site, const struct exchange *exchange,
                               struct span body, struct arena *arena, struct error *err);

#endif
