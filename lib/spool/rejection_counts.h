/* Counts of the requests that did not get a 200, per reason, in a small file for each source. They
 * never reach PostgreSQL, so a flood of them costs neither disk nor database. */
#ifndef SPOOL_REJECTION_COUNTS_H
#define SPOOL_REJECTION_COUNTS_H

#include "config/config.h"

/* The source of a request that names none. */
#define REJECTION_NO_SOURCE "-"

struct rejection_count {
    char reason[24];
    char cause[232];        /* of the last one, as the log has it */
    int64_t total;          /* ever */
    int64_t since_accepted; /* since the source's last delivery was accepted */
    int64_t in_run;         /* since a whole [alerts] window went by without one */
    int64_t in_minute;      /* in the same minute as the last one */
    int64_t last_at;        /* unix seconds */
};

/* Counts one. Returns how many there have been in this minute, or 0 if no count can be kept. */
int64_t rejection_counts_add(const struct config *config, const char *source, const char *reason,
                             const char *cause);

/* A delivery has been accepted, which shows that the source works. It costs one system call. */
void rejection_counts_accept(const struct spool_config *spool, const char *source);
/* Likewise, but only for one reason. */
void rejection_counts_make_good(const struct spool_config *spool, const char *source,
                                const char *reason);

struct rejections {
    struct rejection {
        const char *source;
        struct rejection_count count;
    } * items;
    size_t count;
};

/* All in the folder, but for those of another installation that has a poller of its own. */
struct rejections rejection_counts_read(const struct spool_config *spool, struct arena *arena);

#endif
