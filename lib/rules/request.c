#include "rules/request.h"

#include "base/encoding.h"
#include "document/form.h"

bool provider_takes_get(const struct provider *provider, const char *query) {
    return provider->comes_by_get && query != NULL && *query != '\0';
}

struct span provider_kept_body(struct arena *arena, const struct provider *provider,
                               const struct signed_message *message) {
    struct buffer kept = {0};
    for (size_t i = 0; i < provider->query_fields.count && message->query != NULL; i++) {
        const char *name = provider->query_fields.items[i];
        const char *value = form_value(arena, span_of(message->query), name);
        if (value != NULL)
            buffer_printf(&kept, "%s=%s&", percent_encode(arena, name),
                          percent_encode(arena, value));
    }
    if (kept.size == 0)
        return message->body;
    struct span form = text_trim(message->body);
    buffer_add(&kept, form.data, form.size);
    return buffer_finish(arena, &kept);
}

const char *provider_answer(struct arena *arena, const struct provider *provider,
                            struct span request) {
    if (provider->answer.body.count == 0)
        return NULL;
    return answer_make(arena, &provider->answer, provider->format,
                       verified_body(arena, provider->schemes, request));
}

const struct scheme *provider_verify(const struct provider *provider, struct keys keys,
                                     struct signed_message message, int64_t now,
                                     struct error *err) {
    struct verifier verifier = {provider->schemes, keys, provider->format, provider->batch};
    const struct scheme *scheme = verify_request(&verifier, message, now, err);
    if (scheme == NULL && err->cause == CAUSE_NO_SIGNATURE && provider->if_unsigned != NULL) {
        struct error plain = *err;
        error_set(err, plain.cause, "%s; %s", plain.detail, provider->if_unsigned);
    }
    return scheme;
}
