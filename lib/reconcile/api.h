/* The providers' own APIs: what each offers, and how any of them is asked. */
#ifndef RECONCILE_API_H
#define RECONCILE_API_H

#include "base/json.h"
#include "reconcile/reconciliation.h"

/* Where a walk through the provider's records stands. */
struct walk {
    int64_t since;        /* unix seconds */
    const char *position; /* NULL at the start; each step puts the next into its arena */
    int64_t deadline_ms;  /* after which a step takes no further request */
    bool finished;
};

struct api {
    const char *provider; /* a built-in one; files that extend it share its API */
    const char *url;
    const char *owner_header; /* that has a request made for a connected account; or NULL */
    int64_t reach_s;          /* how far back its records go; 0 if time plays no part */
    /* Takes one step, of one request or a few. */
    bool (*step)(struct reconciliation *run, struct arena *arena, struct walk *walk,
                 struct error *err);
    /* Fetches and applies what may settle an item of `attention`. May be NULL. */
    bool (*look_up)(struct reconciliation *run, struct arena *arena, const char *reason,
                    const char *object, struct error *err);
};

extern const struct api stripe_api, qvard_api;

/* NULL if its provider has none that is known here. */
const struct api *api_of(const struct source *source);

/* GETs `path`, and waits out 429 and 5xx for a while. Returns JSON for the caller to put, or NULL:
 * with CAUSE_NOT_FOUND for a 404, CAUSE_INPUT if only this request is refused, else CAUSE_NETWORK.
 */
struct json_object *api_get(const struct source *source, struct arena *arena, const char *path,
                            struct error *err);

/* Takes the body as if a webhook had brought it, and notes a difference if it tells of money that
 * was not known. Without run->apply that is tried and rolled back. */
bool api_offer(struct reconciliation *run, struct arena *arena, struct span body,
               struct error *err);

#endif
