/* Asks a source's API. Its key goes only to the host that api_url or the provider file names. */
#ifndef PROVIDER_API_CLIENT_H
#define PROVIDER_API_CLIENT_H

#include "base/json.h"
#include "config/config.h"
#include "store/db.h"

struct api_client {
    const struct config *config;
    struct db *db;
    const struct source *source;
    const char *owner; /* the connected account to ask for; may be NULL */
    bool tries_once;   /* a 429 or 5xx is not waited out */

    int http_status;       /* of the last answer; 0 if there was none */
    char version[64];      /* as that stated under the version_header; else empty */
    int64_t retry_after_s; /* what the API asked for with that; else 0 */
};

/* Whether its provider file describes an API, and it has an api_key. */
bool api_is_usable(const struct source *source);

/* GETs `path`, which starts with a slash, and waits out 429 and 5xx for a while. A Retry-After that
 * is too long to wait for is stored, and no process asks before it has passed.
 *
 * Returns JSON for the caller to put, or NULL: with CAUSE_NOT_FOUND for a 404, CAUSE_INPUT if only
 * this request is refused, a database's cause, or else CAUSE_NETWORK. */
struct json_object *api_get(struct api_client *client, struct arena *arena, const char *path,
                            struct error *err);

/* Likewise, but POSTs `json`, unless that is NULL. */
struct json_object *api_ask(struct api_client *client, struct arena *arena, const char *path,
                            const char *json, struct error *err);

/* Whether the last request failed by the API's refusal, which asking again will not mend. */
bool api_has_refused(const struct api_client *client, const struct error *err);

#endif
