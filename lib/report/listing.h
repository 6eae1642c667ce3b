/* The long lists, for a period. */
#ifndef REPORT_LISTING_H
#define REPORT_LISTING_H

#include "report/output.h"
#include "report/period.h"

/* The first three can be filtered by event and account. */
enum listing {
    LISTING_LEDGER,
    LISTING_MESSAGES,
    LISTING_DELIVERIES,
    LISTING_FEES,
    LISTING_PAYOUTS,
    LISTING_JOURNAL, /* in hledger's format, whatever the output's */
    LISTING_COUNT
};
extern const char *const listing_names[LISTING_COUNT];

struct listing_filter {
    struct period period;
    bool by_occurred; /* the ledger goes by when the money moved, and not by when it was booked */
    bool declares;    /* the journal declares its accounts and currencies */
    const char *event_id, *account; /* NULL filters nothing */
};

/* The oldest first. Call it after period_enter_zone, whose zone its times are in. */
bool listing_write(struct db *db, enum listing listing, struct listing_filter filter,
                   struct output output, struct error *err);

#endif
