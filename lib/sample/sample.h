/* Signed sample requests, made by running a provider's rules backwards, so that any provider file
 * can be tried without its provider. */
#ifndef SAMPLE_SAMPLE_H
#define SAMPLE_SAMPLE_H

#include "rules/event.h"
#include "signature/signature.h"

struct sample {
    const struct rule *rule; /* to satisfy; NULL for a body that is only an id and a type */
    const struct notice_rule *notice; /* if set, the sample is only such a notice */
    const char *id;                   /* for the event id and every other id that is not given */
    const char *fields[FIELD_COUNT];  /* as in struct event */
    const struct rule *added;         /* a further rule to satisfy, or NULL */
    bool is_first;                    /* what the `first` of either is to say */
    int64_t now, occurred_at;         /* the latter is 0 for now */
    size_t choice; /* where the rule allows several types or values: which, from 0 */
    bool is_wrongly_signed;
    bool is_unsigned; /* only the body is wanted */
};

struct samples {
    struct sample *items;
    size_t count;
};

/* The scheme that samples are signed by: the first that asks for no further header. May be NULL. */
const struct scheme *sample_scheme(const struct provider *provider);

/* The notice that stands in for a sample where, with these keys, no body can be vouched for; else
 * NULL. */
const struct notice_rule *sample_notice(const struct provider *provider, struct keys keys);

/* Sets request->body and request->headers, in the arena, and adds to request->query any parameter
 * that is signed. request->url, and the query of the URL that it goes to, are the caller's to set.
 */
bool sample_make(struct arena *arena, struct reading reading, struct keys keys,
                 const struct sample *sample, struct signed_message *request, struct error *err);

#endif
