/* Identity and money come only from signed bytes. This holds a provider file to that. */
#ifndef RULES_SIGNED_FIELDS_H
#define RULES_SIGNED_FIELDS_H

#include "rules/provider.h"

/* Refuses a provider whose ids or rules read a field, or an @id, that its signature does not cover.
 * `head` is the section to blame for the [event] settings. */
bool signed_fields_check(const struct provider *provider, const struct ini_section *head,
                         struct error *err);

#endif
