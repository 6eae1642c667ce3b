/* What the routes share: reading a request, and asking the database. */
#ifndef HTTP_ROUTE_INPUT_H
#define HTTP_ROUTE_INPUT_H

#include "http/routes.h"

struct json_object;

/* A parameter of the URL's query, trimmed; NULL if it is absent, blank or no text. */
const char *route_parameter(const struct route_call *call, const char *name);

/* A JSON object that is being read. Whatever is wrong with it fails with `cause`. */
struct route_body {
    struct arena *arena;
    struct json_object *object;
    enum cause cause;
};

/* Parses the call's body, and has `read` fill the target from it. */
typedef bool route_reader(struct route_body body, void *target, struct error *err);
bool route_read(const struct route_call *call, enum cause cause, route_reader *read, void *target,
                struct error *err);

/* A string, or a number as it was written. NULL if it is absent, empty or anything else. */
const char *route_member(struct route_body body, const char *name);
/* Such a member that must be there, and be short enough for an id. */
bool route_read_id(struct route_body body, const char *name, const char **id, struct error *err);
/* The members amount and currency. */
bool route_read_money(struct route_body body, const char **amount, const char **currency,
                      struct error *err);

/* The one value of a statement that db_call takes. If that is NULL, fails with `otherwise`. */
const char *route_answer(const struct route_call *call, const char *sql, struct db_args args,
                         enum cause otherwise, struct error *err);

#endif
