/* What a provider file's [subscription NAME] rules read about subscriptions and invoices. */
#ifndef RULES_SUBSCRIPTION_H
#define RULES_SUBSCRIPTION_H

#include "rules/rule.h"

enum { SUBSCRIPTION_STATUSES = 6 };
extern const char *const subscription_statuses[SUBSCRIPTION_STATUSES];

struct subscription_format {
    struct rules rules;
    struct words statuses[SUBSCRIPTION_STATUSES]; /* the provider's own words for each */
};

struct event;
struct provider;

/* Applies a [subscription_statuses] section. */
bool subscription_read_statuses(const struct settings_context *context,
                                const struct ini_section *section,
                                struct subscription_format *format, struct error *err);

/* Reads the rule's fields about subscriptions and invoices into the event. */
bool subscription_read_fields(const struct subscription_format *format, const struct rule *rule,
                              struct subject subject, struct event *event, struct error *err);

/* An ordinary rule that books events which tell of a subscription's invoice; or NULL. */
const struct rule *subscription_rival_rule(const struct provider *provider);

#endif
