/* What `check` and `probe` find. */
#ifndef OPERATIONS_FINDING_H
#define OPERATIONS_FINDING_H

#include "base/memory.h"

#include <stdbool.h>

enum level { LEVEL_OK, LEVEL_WARNING, LEVEL_FAILURE };

struct findings {
    struct arena *arena;
    struct finding {
        enum level level;
        const char *name; /* public */
        const char *text;
        const char *remedy; /* NULL for LEVEL_OK */
    } * items;
    size_t count;
    bool spares_orders; /* the shop's table is read and tried only if something is in doubt */
};

__attribute__((format(printf, 5, 6))) void findings_add(struct findings *findings, enum level level,
                                                        const char *name, const char *remedy,
                                                        const char *format, ...);

/* Returns false if any is a failure. */
bool findings_print(const struct findings *findings);

#endif
