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

/* What rules may read of a verified body. A signature over a rewritten body holds for more than one
 * body: 7 may be respelled as 7.0, and a field may follow the signature. This is the same for all
 * of them. It borrows from the body or the arena. */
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
