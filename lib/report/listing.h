/* The three long lists: the ledger, the messages and the deliveries. */
#ifndef REPORT_LISTING_H
#define REPORT_LISTING_H

#include "report/export.h"

enum listing { LISTING_LEDGER, LISTING_MESSAGES, LISTING_DELIVERIES };

/* NULL filters nothing. */
struct listing_filter {
    const char *from, *to; /* RFC 3339; `to` is excluded */
    const char *event_id, *account;
};

/* The oldest first. */
bool listing_export(struct db *db, enum listing listing, struct listing_filter filter,
                    struct export export, struct error *err);

#endif
