#include "signature/keys.h"

#include "base/encoding.h"

enum { ED25519_KEY_BYTES = 32 };

bool keys_add(struct arena *arena, const struct scheme *scheme, const char *secret,
              struct keys *keys, struct error *err) {
    struct span bytes;
    const char *public_key =
        scheme->public_key_prefix ? text_after(secret, scheme->public_key_prefix) : NULL;
    if (public_key != NULL) {
        if (!base64_decode(arena, public_key, &bytes) || bytes.size != ED25519_KEY_BYTES)
            return FAIL(err, CAUSE_CONFIG, "a %s key holds 32 bytes in base64; copy it again",
                        scheme->public_key_prefix);
        *ARENA_PUSH(arena, *keys) = (struct key){bytes, true};
        return true;
    }

    const char *bare = scheme->key_prefix ? text_after(secret, scheme->key_prefix) : NULL;
    bare = bare ? bare : secret;
    size_t before = keys->count;
    if ((scheme->key_spellings & SPELLING_BASE64) && base64_decode(arena, bare, &bytes))
        *ARENA_PUSH(arena, *keys) = (struct key){bytes, false};
    if ((scheme->key_spellings & SPELLING_HEX) && hex_decode(arena, bare, &bytes))
        *ARENA_PUSH(arena, *keys) = (struct key){bytes, false};
    if ((scheme->key_spellings & SPELLING_TEXT) && *bare != '\0')
        *ARENA_PUSH(arena, *keys) = (struct key){span_of(secret), false};
    return keys->count > before ||
           FAIL(err, CAUSE_CONFIG, "is the wrong kind of key: it must be %s; copy it again",
                scheme->key_spellings & SPELLING_HEX ? "hex" : "base64");
}
