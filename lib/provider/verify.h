/* A request's signature under a provider's scheme, be it over the body or within each item. */
#ifndef PROVIDER_VERIFY_H
#define PROVIDER_VERIFY_H

#include "provider/provider.h"
#include "signature/signature.h"

/* As signature_verify. Of `message`, only headers, body and url need be set. Where each item is
 * signed by itself, all must hold. */
bool provider_verify(const struct provider *provider, struct keys keys,
                     struct signed_message message, int64_t now, struct error *err);

/* For signed_message.field, with a struct item as the document. */
struct span provider_signed_field(void *item, const char *pointer);

#endif
