/* Notices that wait to be fetched. The caps and the pace are in
 * migrations/functions/fetching/notices.sql.
 */
#ifndef STORE_NOTICES_H
#define STORE_NOTICES_H

#include "store/db.h"

struct stored_notice {
    const char *lookup, *id; /* with the source, its key */
    bool is_signed;
    int64_t received_at; /* unix seconds; 0 for now */
    struct span request; /* the whole of it, where that is what waits to be verified; else empty */
};

/* Returns "noticed", or "duplicate" if it was waiting already, once that has committed. NULL with
 * `err` set otherwise: with CAUSE_NOTICES_FULL if there is no room for it. */
const char *notices_put(struct db *db, struct arena *arena, const struct source *source,
                        const struct stored_notice *notice, struct error *err);

/* In these two, `until` is a timestamp of the database's, by which a notice must have been due. */
bool notices_wait(struct db *db, const struct source *source, const char *until, bool *any,
                  struct error *err);

struct notice_claim {
    struct stored_notice notice; /* its id is NULL if none can be fetched now */
    const char *lease;
    int64_t wait_ms; /* before the fetch, to keep the source's pace */
};

bool notices_claim(struct db *db, struct arena *arena, const struct source *source,
                   const char *until, struct notice_claim *claim, struct error *err);

struct fetch_result {
    enum { FETCH_FAILED, FETCH_UNKNOWN, FETCH_SAME, FETCH_NEWS } outcome;
    struct error error;    /* of one that failed */
    int64_t retry_after_s; /* as the API asked; else 0 */
};

bool notices_finish(struct db *db, const struct source *source, const struct notice_claim *claim,
                    const struct fetch_result *result, struct error *err);

#endif
