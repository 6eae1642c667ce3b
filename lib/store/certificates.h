/* Checked certificates, and the requests that wait for one. See
 * migrations/functions/fetching/certificates.sql. */
#ifndef STORE_CERTIFICATES_H
#define STORE_CERTIFICATES_H

#include "signature/certificate.h"
#include "store/db.h"

struct certificate_search {
    const struct source *source;
    const char *url, *name;
    const char *network; /* of the sender, if `has_room` is wanted */
    bool is_sample;      /* for certificates_keep: it is the key of `paidonce send` */

    struct certificate found; /* without a key if there is none */
    bool has_room;            /* then: whether the request may wait for it */
};

/* The last one that was found is remembered until it expires, so it needs no database. */
bool certificates_find(struct db *db, struct arena *arena, struct certificate_search *search,
                       int64_t now, struct error *err);

/* Stores search->found, which has been checked unless it is a sample's. */
bool certificates_keep(struct db *db, struct arena *arena, const struct certificate_search *search,
                       struct error *err);

/* Ties a signature over a checksum, which `signed_text` names, to the first body that it comes
 * with. Fails with CAUSE_BAD_SIGNATURE for another. With a `keep_s` of 0 that holds for ever. */
bool checksums_bind(struct db *db, struct arena *arena, const char *signed_text, struct span body,
                    int64_t keep_s, struct error *err);

#endif
