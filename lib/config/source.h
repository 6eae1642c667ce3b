/* A [source NAME] section: one endpoint of one provider account. */
#ifndef CONFIG_SOURCE_H
#define CONFIG_SOURCE_H

#include "config/unchecked.h"
#include "rules/event.h"
#include "signature/keys.h"

enum { SOURCE_NAME_BYTES = 63 };

struct source {
    const struct ini_section *section;
    const char *name;
    const char *scope; /* that its keys belong to */
    struct provider provider;
    struct words secrets;
    struct keys keys;
    const char *order_prefix, *public_url; /* may be NULL */
    const char *site_url, *order_field;    /* may be NULL; applied to the provider */
    const char *account;                   /* of its messages; applied to the provider */
    int64_t window_s;                      /* already applied to the provider's scheme */
    struct words forward;                  /* patterns of the event types that become jobs */
    struct words connected_accounts;       /* already applied to the provider */
    struct words gateways;                 /* of a shop: patterns of payment methods */
    struct unchecked unchecked;
    bool lacks_api_key; /* without which its provider states no amount that can be checked */
    bool lacks_rules;   /* that its provider has only for a source with an api_key */
    bool subscriptions;
    int64_t grace_s;            /* for which a subscriber keeps access after the paid period */
    int64_t fetches_per_second; /* for its notices */
    struct words api_keys;      /* none or one */
    const char *api_url;        /* NULL: the provider's own */
};

bool source_read(const struct settings_context *context, const struct ini_section *section,
                 struct source *source, struct error *err);

/* The reference under which the provider knows the order: its id after any order_prefix. */
const char *source_reference(struct arena *arena, const struct source *source, const char *order);

/* Checks that no two sources could mistake each other's ids for their own, and that none has a test
 * key in live mode. */
bool sources_check(const struct source *sources, size_t count, bool test_mode, struct error *err);

#endif
