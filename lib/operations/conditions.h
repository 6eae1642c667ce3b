/* What is wrong right now: the one list behind alerts, `status` and the console's overview. */
#ifndef OPERATIONS_CONDITIONS_H
#define OPERATIONS_CONDITIONS_H

#include "base/json.h"
#include "config/config.h"
#include "store/db.h"

enum severity {
    SEVERITY_UNKNOWN, /* it cannot be seen from here */
    SEVERITY_NOTICE,  /* shown to whoever looks */
    SEVERITY_ALERT,   /* and told by the poller */
    SEVERITY_OUTAGE,  /* likewise; nothing is being fulfilled */
};

struct trouble_kind {
    const char *name;    /* of the condition; public */
    const char *step;    /* what to do next */
    const char *command; /* that helps with that, or NULL */
    const char *page;    /* likewise in the console, as what follows ?page= */
};

struct trouble {
    const struct trouble_kind *kind;
    enum severity severity;
    const char *source; /* NULL if it concerns none */
    const char *message;
    const char *cause; /* in the system's own words, or NULL */
};

struct troubles {
    struct trouble *items;
    size_t count;
};

struct assessing {
    struct arena *arena; /* for the troubles */
    struct db *db;
    const struct config *config;
    const char *most; /* as status_read takes it */
};

/* Fills `status` as status_read does, and adds `verdict` and `conditions`, the gravest first.
 * `err` is set if its `database_up` is false. */
struct troubles conditions_assess(struct assessing assessing, struct json_object *status,
                                  struct error *err);

/* Whether nothing can be known of the condition while `troubles` holds. */
bool conditions_hidden(struct troubles troubles, const char *condition);

#endif
