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
    /* Called before lines of fees and payouts are stored. May be NULL. */
    bool (*before_lines)(const struct reconciliation *run, struct balance_lines lines,
                         struct error *err);
    void *user;
    /* For a trial within one transaction: `apply` books that many of an export's rows at most, and
     * stores no fees of a long one. 0 for no limit. */
    int64_t most_events;
    int64_t events;     /* that it has come to, whether it booked them or not */
    bool skipped_lines; /* whether that limit has kept fees and payouts from being stored */
    /* Asks the API which payment an id of a file leads to, and adds that id to `payment` if it
     * tells. May be NULL. */
    bool (*ask_api)(struct reconciliation *run, const char *id, struct buffer *payment,
                    struct error *err);
    int64_t compared, found, booked;
    int64_t balance_lines_changed; /* lines of fees and payouts that were new or changed */
    const char *remark;            /* what had to be assumed, for the operator; or NULL */
};

/* Whether `apply` books a difference of that kind. */
bool reconciliation_mends(const char *kind);

/* Counts it, and tells of it. */
void reconciliation_note(struct reconciliation *run, struct difference difference);

#endif
