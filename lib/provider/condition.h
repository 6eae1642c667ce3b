/* Conditions of a provider file: POINTER is A, B; POINTER is not A; POINTER exists; POINTER
 * missing. Values are compared as text, and may hold the wildcard *. */
#ifndef PROVIDER_CONDITION_H
#define PROVIDER_CONDITION_H

#include "base/settings.h"
#include "provider/document.h"

enum comparison { COMPARE_IS, COMPARE_IS_NOT, COMPARE_EXISTS, COMPARE_MISSING };

struct condition {
    const char *pointer;
    enum comparison comparison;
    struct words values;
};

struct conditions {
    struct condition *items;
    size_t count;
};

setting_reader conditions_read; /* appends to a struct conditions */

/* Whether all of them hold. If not, and only because fields that `is` asks about are absent, the
 * first such pointer is put in `*absent`. */
bool conditions_hold(struct conditions conditions, const struct item *item, const char **absent);

bool patterns_match(struct words patterns, const char *text);

#endif
