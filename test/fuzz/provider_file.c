/* A provider file, a NUL, and a body to read by it. */
#include "fuzz.h"
#include "sample/sample.h"

static void fuzz(struct arena *arena, struct span input) {
    struct provider provider;
    struct error err;
    if (!provider_parse(arena, "fuzz.ini", span_of(fuzz_take(&input)), &provider, &err)) {
        assert(err.cause == CAUSE_CONFIG);
        return;
    }
    struct reading reading = {.provider = &provider};
    struct events events = events_read(arena, reading, input, "id");
    assert(events.count > 0);
    struct keys keys = {0};
    struct sample sample = {
        .rule = provider_rule_for(&provider, FACT_PAID), .id = "id", .now = 1790000000};
    if (provider.schemes.count > 0 &&
        !keys_add(arena, provider.schemes.items, "00112233", &keys, &err))
        return;
    sample.notice = sample_notice(&provider, keys);
    sample_make(arena, reading, keys, &sample,
                &(struct signed_message){.url = "https://shop.example"}, &err);
}
