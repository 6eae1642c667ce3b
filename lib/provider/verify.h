/* A request's signature under a provider's schemes, be it over the body or within each item. */
#ifndef PROVIDER_VERIFY_H
#define PROVIDER_VERIFY_H

#include "provider/provider.h"
#include "signature/signature.h"

/* Whether a GET with this query, which may be NULL, is a webhook. The query is then its body. */
bool provider_takes_get(const struct provider *provider, const char *query);

/* As signature_verify, but returns the scheme under which the request holds, or NULL. Of `message`,
 * `read` and `document` need not be set. Where each item is signed by itself, all must hold. */
const struct scheme *provider_verify(const struct provider *provider, struct keys keys,
                                     struct signed_message message, int64_t now, struct error *err);

/* The verified body as the rules must read it. Where the signature is over a rewritten body,
 * several bodies pass under one signature: 7 may be respelled as 7.0, or a field added after the
 * signature. All of those give the same result here. It borrows from the body or the arena. */
struct span provider_signed_body(struct arena *arena, const struct provider *provider,
                                 struct span body);

/* What is stored of a verified request: its body, after any parameters that [event] query names. */
struct span provider_kept_body(struct arena *arena, const struct provider *provider,
                               const struct signed_message *message);

/* As answer_make, from what is signed of the request. */
const char *provider_answer(struct arena *arena, const struct provider *provider,
                            struct span request);

/* For signed_message.read, with a struct item as the document. */
struct span provider_read_part(struct arena *arena, const struct signed_message *message,
                               const struct scheme *scheme, const struct signed_part *part);

#endif
