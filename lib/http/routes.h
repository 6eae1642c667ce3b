/* What an application asks with the [api] token: orders, prepaid accounts and subscriptions. */
#ifndef HTTP_ROUTES_H
#define HTTP_ROUTES_H

#include "http/site.h"

enum { ROUTE_BODY_BYTES = 4096 };

struct route_call {
    const struct site *site;
    struct arena *arena;
    const char *query; /* of the URL; may be NULL */
    struct span body;
};

/* Returns the answer as JSON, in the arena, or NULL. No error quotes the request. */
typedef const char *route_server(const struct route_call *call, struct error *err);

/* What serves that method and a path that ends so; NULL if nothing does, or there is no token. */
route_server *routes_find(const struct config *config, const char *method, const char *path);

/* Fails with CAUSE_BAD_TOKEN. */
bool routes_authorize(const struct config *config, const struct exchange *exchange,
                      struct arena *arena, struct error *err);

#endif
