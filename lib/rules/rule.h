/* A [rule NAME] or [subscription NAME] section: which events it is for, and what they mean. */
#ifndef RULES_RULE_H
#define RULES_RULE_H

#include "rules/condition.h"
#include "rules/expression.h"
#include "rules/fact.h"

/* What a rule may state beside its fields. None of it can make an event unreadable. */
enum detail {
    DETAIL_TAX,      /* within the amount */
    DETAIL_DISCOUNT, /* that was taken off before the tax */
    DETAIL_REASON,   /* for a dispute, or why a payment is pending or has failed */
    DETAIL_DEADLINE, /* for answering a dispute */
    DETAIL_SERIES,   /* what a payment shares with its renewals */
    DETAIL_COUNT
};

/* The sources that a rule is for. */
enum rule_audience { FOR_ANY_SOURCE, FOR_HAS_API_KEY, FOR_NEEDS_API_KEY };

struct expressions {
    struct expression *items;
    size_t count;
};

struct rule {
    const struct ini_section *section; /* its name and place */
    struct words types;                /* none: any type */
    struct conditions conditions, where;
    unsigned facts; /* none: the event is ignored */
    const char *note;
    struct expression fields[FIELD_COUNT];
    struct expression held, cause;
    struct expressions covers, aliases;
    struct expression details[DETAIL_COUNT];
    const char *each; /* a pointer that ends in a *: it makes an event of each element. Or NULL */
    enum rule_audience audience;
    struct expression time; /* when its money moved, if not at the event's time */

    /* Only in a [subscription NAME] section. */
    struct conditions first; /* that the invoice is its subscription's first */
    const char *invoice_is;  /* proration, maybe_first or NULL */
    bool adds;               /* its facts come on top of the payment that an ordinary rule reads */

    /* One at most of these names the rule that this one depends on, and goes away with. */
    const char *refines; /* it is a special case of that rule, and is tried before it */
    const char *besides; /* it makes a second event of those that that rule decides */
    const char *family;  /* the rule that it depends on in the end, or else its own name */
};

struct rules {
    struct rule *items; /* in the order in which they are tried */
    size_t count;
};

bool rule_read(const struct settings_context *context, const struct ini_section *section,
               struct rule *rule, struct error *err);

/* The name of the rule that it refines or stands beside, or NULL. */
const char *rule_parent(const struct rule *rule);

/* Gives a rule that refines another what it takes over from that. */
void rule_inherit(struct arena *arena, struct rule *rule, const struct rule *parent);

/* Applies a [fields] section, which takes only a rule's fields, on top of `defaults`. */
bool rule_read_defaults(const struct settings_context *context, const struct ini_section *section,
                        struct rule *defaults, struct error *err);

/* Takes from `defaults` the fields that the rule does not set, and checks that its facts have all
 * they need. */
bool rule_complete(struct rule *rule, const struct rule *defaults, struct error *err);

/* Whether it is for refunds that state no currency, and are in their payment's. */
bool rule_leaves_currency_open(const struct rule *rule);

#endif
