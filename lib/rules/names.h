/* What an event that no rule reads is about, so that it can be erased with that. */
#ifndef RULES_NAMES_H
#define RULES_NAMES_H

#include "rules/provider.h"

/* The ids that stand wherever the provider's rules look for one of these fields, each once. */
struct words names_find(const struct provider *provider, const struct subject *subject,
                        unsigned fields);

#endif
