/* Takes what a provider's API says as if webhooks had brought it.
 *
 * The failures are those of api_get, with CAUSE_INPUT also for an id or an object that cannot be
 * used, and CAUSE_CONFIG for an object of the other mode. */
#ifndef PROVIDER_API_IMPORT_H
#define PROVIDER_API_IMPORT_H

#include "provider_api/pager.h"
#include "provider_api/stores.h"
#include "reconcile/reconciliation.h"

struct api_import {
    struct api_client client;
    enum {
        API_TRY,     /* each event is rolled back */
        API_BOOK,    /* events that state something are kept */
        API_DELIVER, /* it stands in for a webhook, so every event is kept, as that one's is */
    } mode;
    bool has_news; /* an event has changed something */
    uint64_t objects_taken;
    int lookup_depth; /* 0 for the objects of a list */

    /* Only in a reconciliation; else NULL. */
    struct reconciliation *reconciliation; /* is told of money that was not known */
    struct json_object *unread;            /* each list that is, with the unix time since when */
    struct api_stores *stores;             /* while lists are read */
    uint64_t last_paid; /* a hash of the payment that the last difference found paid, or 0 */
    struct buffer *first_payment; /* gets the id of the first that an event names; or NULL */
};

/* Fetches and takes all that the provider file's look-ups name for this reason and id, which may be
 * nothing. */
bool api_look_up(struct api_import *import, const char *reason, const char *id, struct error *err);

/* The `ask_api` of a reconciliation: the look-ups of the reason found_by, if the source can ask. */
bool api_find_payment(struct reconciliation *run, const char *id, struct buffer *payment,
                      struct error *err);

/* Takes the objects of the pager's next page. After a failure, the same page is next. */
bool api_import_page(struct api_import *import, struct api_pager *pager, struct error *err);

/* Whether a section with this `instead_of`, which may be NULL, is to be used now. */
bool api_applies(const struct api_import *import, const char *instead_of);

#endif
