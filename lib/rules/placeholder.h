/* Text of a provider file with values to fill in: /v1/refunds?charge={id}, refund.{/status}. */
#ifndef RULES_PLACEHOLDER_H
#define RULES_PLACEHOLDER_H

#include "base/text.h"
#include "document/document.h"

struct placeholder {
    const char *name;
    const char *value; /* NULL if there is none */
};

/* Whether each {name} is a pointer or one of `names`, which are separated by spaces. */
bool placeholders_check(struct arena *arena, const char *text, const char *names,
                        struct error *err);

/* Fills in text that has passed that check, from `values`, which end in a row without a name, and
 * from the item. `escape` may be NULL. Fails with CAUSE_INPUT where a value is absent. */
const char *placeholders_fill(struct arena *arena, const char *text,
                              const struct placeholder *values, const struct item *item,
                              char *(*escape)(struct arena *arena, const char *value),
                              struct error *err);

#endif
