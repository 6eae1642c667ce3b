/* What each page reads. */
#ifndef CONSOLE_PAGES_H
#define CONSOLE_PAGES_H

#include "base/json.h"
#include "config/config.h"
#include "http/exchange.h"
#include "store/db.h"

struct visit {
    struct exchange *exchange;
    const struct config *config;
    struct db *db; /* within a read-only transaction */
    struct arena arena;
    struct json_object *data; /* for the template */
};

struct page {
    const char *name; /* in ?page=, and of its template */
    const char *title;
    bool (*read)(struct visit *visit, struct error *err); /* CAUSE_INPUT for a bad parameter */
};

/* NULL if there is none. */
const struct page *pages_find(const char *name);

/* The days in the parameters `from` and `to`, both included, as times of which `to` is not. */
bool pages_period(struct visit *visit, const char **from, const char **to, struct error *err);

#endif
