/* The metadata that a shop attaches to a payment. Provider files read the order from its key
 * order_id. A source may name another key, and have the key site_url tell shops apart. */
#ifndef RULES_METADATA_H
#define RULES_METADATA_H

#include "rules/provider.h"

/* Each returns false if the provider's rules read no metadata. */

/* Sets provider->event_site. Call it before the order's key is changed. */
bool metadata_find_site(struct arena *arena, struct provider *provider);
/* Has the rules and the exports read the order from that key. */
bool metadata_set_order_key(struct arena *arena, struct provider *provider, const char *key);

/* Whether both are stated, and differ by more than scheme, www., letter case and a last slash. */
bool metadata_sites_differ(const char *one, const char *other);

#endif
