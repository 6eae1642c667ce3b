/* The way in for a request that is signed under a certificate: verify it if the certificate is
 * known, else keep it until the poller has fetched that. */
#ifndef INTAKE_CERTIFIED_H
#define INTAKE_CERTIFIED_H

#include "intake/keep.h"
#include "signature/held_request.h"

/* As intake_deliver, for a request that `scheme` judges. */
bool intake_certified(struct intake intake, const struct source *source,
                      const struct scheme *scheme, struct signed_message message,
                      const char *sender, struct receipt *receipt, struct error *err);

/* Verifies a request that has its certified_key, as of when it was received, and applies it. */
bool intake_certified_apply(struct intake intake, const struct source *source,
                            struct held_request request, struct receipt *receipt,
                            struct error *err);

#endif
