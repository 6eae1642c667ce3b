/* A [rule NAME] section: which events it is for, and what they mean. */
#ifndef PROVIDER_RULE_H
#define PROVIDER_RULE_H

#include "provider/condition.h"
#include "provider/expression.h"
#include "provider/fact.h"

struct rule {
    const struct ini_section *section; /* its name and place */
    struct words types;                /* none: any type */
    struct conditions conditions;
    unsigned facts; /* none: the event is ignored */
    const char *note;
    struct expression fields[FIELD_COUNT];
};

bool rule_read(const struct settings_context *context, const struct ini_section *section,
               struct rule *rule, struct error *err);

/* Applies a [fields] section, which takes only a rule's fields, on top of `defaults`. */
bool rule_read_defaults(const struct settings_context *context, const struct ini_section *section,
                        struct rule *defaults, struct error *err);

/* Takes from `defaults` the fields that the rule does not set, and checks that its facts have all
 * they need. */
bool rule_complete(struct rule *rule, const struct rule *defaults, struct error *err);

#endif
