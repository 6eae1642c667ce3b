/* One comparison of a source with its provider's records, from a file or by API. */
#ifndef RECONCILE_RECONCILIATION_H
#define RECONCILE_RECONCILIATION_H

#include "config/config.h"
#include "store/db.h"

struct difference {
    const char *kind; /* public */
    const char *id;   /* of the payment or, for order_without_payment, the order */
    const char *detail;
    const char *decision; /* if it was booked just now, else NULL */
};

struct reconciliation {
    const struct config *config;
    struct db *db;
    const struct source *source;
    bool apply;
    bool is_history;       /* what is booked makes no job, changes no order and asks nobody */
    const char *from, *to; /* RFC 3339, or NULL */
    void (*tell)(void *user, const struct difference *difference); /* may be NULL */
    void *user;
    int64_t compared, found, booked;

    /* From a file. */
    int64_t balance_news; /* lines of fees and payouts that were new or changed */
    const char *remark;   /* what had to be assumed, for the operator; or NULL */

    /* By API. */
    bool tries_once;  /* a 429 or 5xx is not waited out */
    bool is_delivery; /* it stands in for a webhook, so every event is stored, as that one's is */
    bool has_news;    /* an event has changed something */
    /* Of a list that is left out; may be NULL. */
    void (*tell_skipped)(const char *list, int http_status, bool may_miss_money);
    /* While the lists are gone through: each that is unread, with the unix time since when. */
    struct json_object *unread;
    bool has_gap;          /* the API no longer reaches back to the last run */
    int http_status;       /* of the last answer; 0 if there was none */
    int64_t retry_after_s; /* what the API asked for with that; else 0 */
    int lookup_depth;
    uint64_t last_paid; /* a hash of the payment that the last difference found paid, or 0 */
};

/* Counts it, and tells of it. */
void reconciliation_note(struct reconciliation *run, struct difference difference);

#endif
