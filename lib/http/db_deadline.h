/* How long a request waits for the database.
 *
 * While the database hangs, requests queue behind busy workers, and the sender's clock runs there
 * too. So after a timeout each queued request gets half the time of the one before, but never less
 * than a healthy database needs: then the first request after a stall succeeds, and ends the hurry.
 */
#ifndef HTTP_DB_DEADLINE_H
#define HTTP_DB_DEADLINE_H

#include "http/exchange.h"
#include "store/db.h"

/* Starts as {0}. */
struct db_deadline {
    /* What a queued request gets after a timeout; 0 while the database answers. */
    int64_t hurried_ms;
    /* When one request gets the full time again, in case the database has only slowed down. */
    int64_t hurry_ends_ms;
    /* What a request has lately taken. */
    int64_t usual_us;
    /* Until when PostgreSQL is asked to cancel a statement that we would give up on. */
    int64_t wary_until_ms;
};

/* Before a request uses the database. */
void db_deadline_apply(struct db_deadline *deadline, const struct exchange *exchange,
                       struct db *db);
/* After it has. */
void db_deadline_learn(struct db_deadline *deadline, const struct exchange *exchange,
                       enum cause cause);

#endif
