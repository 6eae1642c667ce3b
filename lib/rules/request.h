/* A request as a provider file sees it: whether it is genuine, what is kept, and what is answered.
 */
#ifndef RULES_REQUEST_H
#define RULES_REQUEST_H

#include "rules/provider.h"
#include "signature/verify.h"

/* Whether a GET with this query, which may be NULL, is a webhook. The query is then its body. */
bool provider_takes_get(const struct provider *provider, const char *query);

/* As verify_request, for this provider. */
const struct scheme *provider_verify(const struct provider *provider, struct keys keys,
                                     struct signed_message message, int64_t now, struct error *err);

/* What is stored of a verified request: its body, after any parameters that [event] query names. */
struct span provider_kept_body(struct arena *arena, const struct provider *provider,
                               const struct signed_message *message);

/* As answer_make, from what is signed of the request. */
const char *provider_answer(struct arena *arena, const struct provider *provider,
                            struct span request);

#endif
