#include "provider/verify.h"

/* The memory that a stranger's body may take. A full batch of real events takes a third of it. */
enum { UNTRUSTED_BYTES = 40 * 1024 * 1024 };

struct span provider_signed_field(void *item, const char *pointer) {
    return value_text(item_find(item, pointer));
}

bool provider_verify(const struct provider *provider, struct keys keys,
                     struct signed_message message, int64_t now, struct error *err) {
    const struct scheme *scheme = &provider->scheme;
    if (!scheme_reads_fields(scheme))
        return signature_verify(scheme, keys, &message, now, err);

    if (document_parsed_bytes(message.body, provider->format) > UNTRUSTED_BYTES)
        return FAIL(err, CAUSE_TOO_LARGE,
                    "the body has too many values to be parsed before its signature is known");

    /* A signature over the whole body is one for all items. */
    struct batch batch = scheme_signs(scheme, PART_BODY) ? (struct batch){0} : provider->batch;
    struct arena arena = {0};
    struct document document;
    bool ok = document_open(&arena, message.body, provider->format, batch, &document, err) &&
              (document.count > 0 || FAIL(err, CAUSE_NO_SIGNATURE, "the batch is empty"));
    if (!ok)
        err->cause = CAUSE_NO_SIGNATURE;
    message.field = provider_signed_field;
    for (size_t i = 0; ok && i < document.count; i++) {
        message.document = &document.items[i];
        ok = signature_verify(scheme, keys, &message, now, err);
        if (!ok && document.count > 1)
            error_wrap(err, "item %zu", i + 1);
    }
    document_close(&document);
    arena_free(&arena);
    return ok;
}
