/* What is wrong right now. */
#ifndef OPERATIONS_CONDITIONS_H
#define OPERATIONS_CONDITIONS_H

#include "base/json.h"
#include "config/config.h"
#include "store/db.h"

struct trouble {
    const char *condition; /* public */
    const char *source;    /* NULL if it concerns none */
    const char *message;
};

struct troubles {
    struct trouble *items;
    size_t count;
};

/* The result lives in the arena. `baselines` remembers, between calls, how many rejections there
 * had been when each run of them began. */
struct troubles conditions_assess(struct arena *arena, struct db *db, const struct config *config,
                                  struct json_object *baselines);

/* Whether nothing can be known of the condition while `troubles` holds. */
bool conditions_hidden(struct troubles troubles, const char *condition);

#endif
