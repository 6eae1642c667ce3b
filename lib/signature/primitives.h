/* The two cryptographic operations, over a message that comes in pieces. */
#ifndef SIGNATURE_PRIMITIVES_H
#define SIGNATURE_PRIMITIVES_H

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>

struct pieces {
    struct span *items;
    size_t count;
};

/* The MAC, in the arena. `digest` is OpenSSL's name for it. */
struct span primitive_hmac(struct arena *arena, const char *digest, struct span key,
                           struct pieces message);

bool primitive_ed25519_holds(struct span public_key, struct pieces message, struct span signature);

#endif
