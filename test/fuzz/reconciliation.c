/* A provider's export. Whatever is read is fit for the database. */
#include "fuzz.h"
#include "reconcile/listed.h"

static void fuzz(struct arena *arena, struct span input) {
    static struct arena lasting;
    static struct source sources[2];
    struct error err;
    if (lasting.blocks == NULL) {
        provider_parse_builtin(&lasting, provider_builtin("stripe"), &sources[0].provider, &err);
        provider_parse_builtin(&lasting, provider_builtin("qvard"), &sources[1].provider, &err);
    }
    struct buffer text = {0};
    bool is_text = sheet_decode(input, "UTF-8", &text, &err);
    for (size_t i = 0; is_text && i < COUNT(sources); i++) {
        struct listed listed;
        if (listed_read(arena, buffer_span(&text), (struct listed_options){.source = &sources[i]},
                        &listed, &err))
            for (size_t k = 0; k < listed.count; k++) {
                const struct listed_payment *payment = &listed.items[k];
                bool is_exact = payment->amount == NULL ||
                                amount_parse(payment->amount, 0, &(struct amount){0}, &err);
                assert(is_exact && listed_has(&listed, payment->id) &&
                       text_is_utf8(span_of(payment->id)));
            }
    }
    buffer_free(&text);
}
