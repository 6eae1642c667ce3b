/* Verifying and making signatures. Pure: the caller brings the time. */
#ifndef SIGNATURE_SIGNATURE_H
#define SIGNATURE_SIGNATURE_H

#include "signature/keys.h"

enum { SIGNATURE_ITEMS = 32 }; /* the most that one header may list */

struct header {
    const char *name;
    const char *value;
};

struct headers {
    struct header *items;
    size_t count;
};

/* The first header of that name, or NULL. Letter case does not count, and - is the same as _,
 * since CGI spells them alike. */
const char *headers_find(struct headers headers, const char *name);

/* What a signature may cover. Everything is borrowed. */
struct signed_message {
    struct headers headers;
    struct span body;
    const char *url; /* as registered with the provider */
    /* The text at a JSON pointer, empty if there is none. Needed if scheme_reads_fields. */
    struct span (*field)(void *document, const char *pointer);
    void *document;
};

/* Holds if any signature matches any key, compared in constant time, and the signed time is within
 * the scheme's window of `now`. Else fails with CAUSE_NO_SIGNATURE, CAUSE_BAD_SIGNATURE or
 * CAUSE_STALE, and a detail that is for the log and not for the sender. */
bool signature_verify(const struct scheme *scheme, struct keys keys,
                      const struct signed_message *message, int64_t now, struct error *err);

/* The id that the signature covers, or NULL. */
const char *signature_id(const struct scheme *scheme, struct headers headers);

/* Signs with every key that can. Appends the signature, time and id to message->headers where the
 * scheme has them in headers, and returns the signature's value, in the arena. Returns NULL with
 * `err` set if all keys are public. */
const char *signature_make(struct arena *arena, const struct scheme *scheme, struct keys keys,
                           struct signed_message *message, const char *id, int64_t now,
                           struct error *err);

#endif
