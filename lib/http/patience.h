/* How long a request waits for the database.
 *
 * While the database hangs, requests queue behind busy workers, and the sender's clock runs there
 * too. So after a timeout each queued request gets half the time of the one before, but never less
 * than a healthy database needs: then the first request after a stall succeeds, and ends the hurry.
 */
#ifndef HTTP_PATIENCE_H
#define HTTP_PATIENCE_H

#include "http/exchange.h"
#include "store/db.h"

/* Starts as {0}. */
struct patience {
    int64_t hurried_ms; /* for a queued request after a timeout; 0 while the database answers */
    int64_t
        hurry_ends_ms; /* when one request gets the full time again, in case it has slowed down */
    int64_t usual_us;  /* what a request has lately taken */
    int64_t wary_until_ms; /* PostgreSQL is asked to cancel what we would give up on */
};

/* Before a request uses the database. */
void patience_apply(struct patience *patience, const struct exchange *exchange, struct db *db);
/* After it has. */
void patience_learn(struct patience *patience, const struct exchange *exchange, enum cause cause);

#endif
