/* Signature, time, id and body, with NULs between, under each built-in scheme. None may verify. */
#include "fuzz.h"
#include "provider/event.h"
#include "provider/verify.h"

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
        keys_add(&lasting, &signer->provider.scheme, "00112233445566778899aabbccddeeff",
                 &signer->keys, &err);
        assert(signer->keys.count > 0);
    }
    const char *signature = fuzz_take(&input), *time = fuzz_take(&input), *id = fuzz_take(&input);
    for (const struct signer *signer = signers.items; signer < signers.items + signers.count;
         signer++) {
        const struct scheme *scheme = &signer->provider.scheme;
        struct signed_message message = {.body = input, .url = "https://shop.example"};
        add_header(arena, &message.headers, scheme->headers, signature);
        add_header(arena, &message.headers, scheme->timestamp_headers, time);
        add_header(arena, &message.headers, scheme->id_headers, id);
        bool holds = provider_verify(&signer->provider, signer->keys, message, 1790000000, &err);
        assert(!holds);
        struct events events =
            events_read(arena, (struct reading){.provider = &signer->provider}, input, id);
        assert(events.count > 0 && text_is_utf8(span_of(events.items[0].id)));
    }
}
