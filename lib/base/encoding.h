/* Hex, base64 and digests. Results live in the arena; text ends in a NUL. */
#ifndef BASE_ENCODING_H
#define BASE_ENCODING_H

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>

char *hex_encode(struct arena *arena, struct span bytes);
char *base64_encode(struct arena *arena, struct span bytes);

/* For any part of a URL or a form: all but letters, digits, -, . and _ is escaped. */
char *percent_encode(struct arena *arena, const char *text);

/* False for malformed or empty text. Hex may be in either case; base64 may lack its padding. */
bool hex_decode(struct arena *arena, const char *text, struct span *bytes);
bool base64_decode(struct arena *arena, const char *text, struct span *bytes);

char *sha256_hex(struct arena *arena, struct span bytes);

/* 32 unpredictable hex digits. */
char *random_hex(struct arena *arena);

#endif
