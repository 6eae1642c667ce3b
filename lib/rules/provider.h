/* A provider file, read: how requests are signed, and what their bodies mean. */
#ifndef RULES_PROVIDER_H
#define RULES_PROVIDER_H

#include "base/embedded.h"
#include "money/currency.h"
#include "rules/answer.h"
#include "rules/api_description.h"
#include "rules/balance_line.h"
#include "rules/export_layout.h"
#include "rules/notice.h"
#include "rules/rule.h"
#include "rules/shop_order.h"
#include "rules/subscription.h"
#include "signature/scheme.h"

struct decimals {
    char currency[CURRENCY_SIZE]; /* "*": any */
    int count;
};

struct provider {
    const char *name; /* its own or, lacking one, that of the provider that it extends */
    const char *base; /* the built-in provider that it is or extends, or NULL */
    const char *title;
    const char *secret_name, *setup; /* for `init` to tell; the second may be NULL */
    struct words api_key_forms;      /* patterns, for `check` to know one in place of the secret */
    struct words test_key_forms;     /* patterns of secrets and keys that are not for live mode */
    const char *if_unsigned;         /* for the log, about a request without a signature; or NULL */
    bool shows_unlisted;             /* a type that no rule lists is shown */
    bool sends_all;                  /* so there is nothing to subscribe to */
    bool global_ids;                 /* no two accounts share an id */
    struct schemes schemes;
    struct answer answer;
    struct notice_rules notices;

    enum body_format format;
    bool comes_by_get; /* too, with the form as the URL's query */
    struct batch batch;
    struct words query_fields; /* parameters of the URL that are kept as fields of the form */
    struct expression event_id, event_type, event_time, event_owner;
    struct conditions is_live, is_test;
    struct words admitted_owners; /* patterns; not from the file, but from the source */
    struct expression event_site; /* likewise; see rules/metadata.h */
    const char *plain_order;      /* likewise: the plain export's `order`, or NULL */

    bool minor_units, rounds, withholds_tax;
    struct {
        struct decimals *items;
        size_t count;
    } decimals;

    struct rule defaults;
    struct rules rules;
    struct subscription_format subscriptions;
    struct shop_format shop;
    struct api api;
    struct balance_rules balance_rules;
    struct export_layouts exports;
};

extern const struct embedded_file builtin_providers[];

/* The built-in file of that name, or NULL. */
const struct embedded_file *provider_builtin(const char *name);

/* Reads a provider file into the arena. `path` is for messages. Errors are CAUSE_CONFIG. */
bool provider_parse(struct arena *arena, const char *path, struct span text,
                    struct provider *provider, struct error *err);
bool provider_parse_builtin(struct arena *arena, const struct embedded_file *file,
                            struct provider *provider, struct error *err);

/* The first rule that yields the fact and depends on no other, or NULL. */
const struct rule *provider_rule_for(const struct provider *provider, enum fact fact);

/* Whether the rules may read a request that holds under the scheme. If not, it can only be a
 * notice. */
bool provider_trusts_body(const struct provider *provider, const struct scheme *scheme);
/* Whether that is so under any of its schemes. */
bool provider_trusts_any_body(const struct provider *provider);

/* The decimals of this provider's minor unit for the currency, or -1 if it counts major units. */
int provider_decimals(const struct provider *provider, const char *currency);

#endif
