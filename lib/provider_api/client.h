/* Asks a source's API. Its key goes only to the host that api_url or the provider file names. */
#ifndef PROVIDER_API_CLIENT_H
#define PROVIDER_API_CLIENT_H

#include "base/json.h"
#include "reconcile/reconciliation.h"

/* Whether its provider file describes an API, and it has an api_key. */
bool api_is_usable(const struct source *source);

/* GETs `path`, which starts with a slash, and waits out 429 and 5xx for a while. A Retry-After that
 * is too long to wait for is stored, and no process asks before it has passed.
 *
 * Returns JSON for the caller to put, or NULL: with CAUSE_NOT_FOUND for a 404, CAUSE_INPUT if only
 * this request is refused, a database's cause, or else CAUSE_NETWORK. It sets run->http_status and
 * run->retry_after_s. */
struct json_object *api_get(struct reconciliation *run, struct arena *arena, const char *path,
                            struct error *err);

/* Whether the last request failed by the API's refusal, which asking again will not mend. */
bool api_has_refused(const struct reconciliation *run, const struct error *err);

#endif
