/* Takes what a provider's API says as if webhooks had brought it. Without run->apply, each event is
 * tried and rolled back. Money that was not known is noted as a difference.
 *
 * The failures are those of api_get, with CAUSE_INPUT also for an id or an object that cannot be
 * used, and CAUSE_CONFIG for an object of the other mode. */
#ifndef PROVIDER_API_LOOK_UP_H
#define PROVIDER_API_LOOK_UP_H

#include "provider_api/client.h"

/* Fetches and takes all that the provider file's look-ups name for this reason and id, which may be
 * nothing. */
bool api_look_up(struct reconciliation *run, const char *reason, const char *id, struct error *err);

/* Takes `item.object` as the [object] sections of its kind say or, if `kind` is NULL, as a
 * webhook's body. `item.root` is the object that led to it, or NULL. */
bool api_take_object(struct reconciliation *run, const char *kind, struct item item,
                     struct error *err);

/* Whether a section with this `instead_of`, which may be NULL, is to be used now. */
bool api_applies(const struct reconciliation *run, const char *instead_of);

#endif
