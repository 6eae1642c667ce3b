/* Signature, time, id (also the query) and body, with NULs between, under each built-in scheme.
 * None may verify. */
#include "fuzz.h"
#include "rules/event.h"
#include "rules/request.h"

#define SECRET "00112233445566778899aabbccddeeff"
#define PUBLIC_KEY "cL0/P+1E3n3RGourL5i0tUPJzmYIWkJh8C+tkkPKZhY="

static struct arena lasting;
static struct {
    struct signer {
        struct provider provider;
        struct keys keys;
    } * items;
    size_t count;
} signers;

static void add_header(struct arena *arena, struct headers *headers, struct words names,
                       const char *value) {
    if (names.count > 0)
        *ARENA_PUSH(arena, *headers) = (struct header){names.items[0], value};
}

static void fuzz(struct arena *arena, struct span input) {
    struct error err;
    for (const struct embedded_file *file = builtin_providers + signers.count; file->name != NULL;
         file++) {
        struct signer *signer = ARENA_PUSH(&lasting, signers);
        provider_parse_builtin(&lasting, file, &signer->provider, &err);
        const struct scheme *scheme = signer->provider.schemes.items;
        assert(scheme == NULL ||
               keys_add(&lasting, scheme, scheme->method == METHOD_ED25519 ? PUBLIC_KEY : SECRET,
                        &signer->keys, &err));
    }
    const char *signature = fuzz_take(&input), *time = fuzz_take(&input), *id = fuzz_take(&input);
    for (const struct signer *signer = signers.items; signer < signers.items + signers.count;
         signer++) {
        for (size_t i = 0; i < signer->provider.schemes.count; i++) {
            const struct scheme *scheme = &signer->provider.schemes.items[i];
            struct signed_message message = {
                .body = input, .url = "https://shop.example", .query = id};
            add_header(arena, &message.headers, scheme->headers, signature);
            add_header(arena, &message.headers, scheme->timestamp_headers, time);
            add_header(arena, &message.headers, scheme->id_headers, id);
            bool holds =
                provider_verify(&signer->provider, signer->keys, message, 1790000000, &err);
            assert(!holds || scheme->method == METHOD_TOKEN); /* which a fuzzer can copy */
        }
        struct events events =
            events_read(arena, (struct reading){.provider = &signer->provider}, input, id);
        assert(events.count > 0 && text_is_utf8(span_of(events.items[0].id)));
    }
}
