/* Counts of the requests that did not get a 200, per source and reason, in one file of fixed size.
 * They never reach PostgreSQL, so a flood of them costs neither disk nor database. */
#ifndef SPOOL_REJECTION_COUNTS_H
#define SPOOL_REJECTION_COUNTS_H

#include "config/config.h"

enum { REJECTION_SLOTS = 128, REJECTION_REASON_SIZE = 24 };

/* The source of a request that names none, and of all others once the slots run out. */
#define REJECTION_NO_SOURCE "-"

struct rejection_counts {
    struct rejection_count {
        char source[SOURCE_NAME_BYTES + 1];
        char reason[REJECTION_REASON_SIZE];
        int64_t total;       /* 0: the slot is free, as are all after it */
        int64_t last_at;     /* unix seconds */
        int64_t last_minute; /* how many fell in the same minute as last_at */
    } slots[REJECTION_SLOTS];
};

/* Counts one. Returns how many there have been in this minute, or 0 if no count can be kept. */
int64_t rejection_counts_add(const struct spool_config *spool, const char *source,
                             const char *reason, int64_t now);

/* All zero if nothing was ever counted. */
void rejection_counts_read(const struct spool_config *spool, struct rejection_counts *counts);

#endif
