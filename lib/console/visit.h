/* One request to the console, and the data of its answer. */
#ifndef CONSOLE_VISIT_H
#define CONSOLE_VISIT_H

#include "base/json.h"
#include "config/config.h"
#include "http/exchange.h"
#include "store/db.h"

struct visit {
    struct exchange *exchange;
    const struct config *config;
    struct db *db;
    struct arena arena;
    const char *user;           /* whom the web server has let in */
    struct json_object *fields; /* of the query string or, for a POST, of the form */
    struct json_object *data;   /* for the template */
};

/* The field's text, trimmed; NULL if it is absent, empty, or no text. The template gets it too, as
 * asked_NAME. */
const char *visit_field(struct visit *visit, const char *name);

/* The field's bytes as they were sent, which are none if it is absent. */
struct span visit_bytes(const struct visit *visit, const char *name);

/* A field that holds a day, as the unix time of its start; 0 if it is absent. */
bool visit_day(struct visit *visit, const char *name, int64_t *unix_s, struct error *err);

#endif
