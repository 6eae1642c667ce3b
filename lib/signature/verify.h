/* A request's signature under a provider's schemes, be it over the body or within each item. */
#ifndef SIGNATURE_VERIFY_H
#define SIGNATURE_VERIFY_H

#include "signature/signature.h"

struct verifier {
    struct schemes schemes;
    struct keys keys;
    /* How to parse the body, if the signature is over its fields. */
    enum body_format format;
    struct batch batch;
};

/* As signature_verify, but returns the scheme under which the request holds, or NULL.
 * `message.item` need not be set. Where each item is signed by itself, all must hold. */
const struct scheme *verify_request(const struct verifier *verifier, struct signed_message message,
                                    int64_t now, struct error *err);

/* The verified body as the rules must read it. Where the signature is over a rewritten body,
 * several bodies pass under one signature: 7 may be respelled as 7.0, or a field added after the
 * signature. All of those give the same result here. It borrows from the body or the arena. */
struct span verified_body(struct arena *arena, struct schemes schemes, struct span body);

#endif
