#include "provider/verify.h"

#include "base/encoding.h"
#include "base/json.h"
#include "document/form.h"
#include "provider/canonical.h"

enum {
    /* The memory that a stranger's body may take. A full batch of real events takes a third. */
    UNTRUSTED_BYTES = 40 * 1024 * 1024,
    /* For each byte of a body that is rewritten: up to six as an escape, in a buffer that doubles,
     * and a copy. Long integers may need a copy of the body too. */
    REWRITTEN_BYTES = 20,
};

bool provider_takes_get(const struct provider *provider, const char *query) {
    return provider->comes_by_get && query != NULL && *query != '\0';
}

struct span provider_read_part(struct arena *arena, const struct signed_message *message,
                               const struct scheme *scheme, const struct signed_part *part) {
    const struct item *item = message->document;
    if (part->kind == PART_FIELD)
        return value_text(item_find(item, part->text));
    if (part->kind == PART_FORM)
        return canonical_form(arena, scheme, part->modifiers, message->body);
    if (part->kind == PART_JSON)
        return canonical_json(arena, scheme, part->modifiers, item->root);
    const char *value =
        message->query ? form_value(arena, span_of(message->query), part->text) : "";
    return span_of(value ? value : "");
}

/* The body as it is parsed for the signature. */
static struct span prepared(struct arena *arena, const struct scheme *scheme, struct span body) {
    if (scheme_part(scheme, PART_JSON) != NULL)
        return canonical_json_widened(arena, body);
    const struct signed_part *form = scheme_part(scheme, PART_FORM);
    return form ? canonical_form_end(scheme, form->modifiers, body) : body;
}

struct span provider_signed_body(struct arena *arena, const struct provider *provider,
                                 struct span body) {
    for (size_t i = 0; i < provider->schemes.count; i++) {
        const struct scheme *scheme = &provider->schemes.items[i];
        const struct signed_part *json = scheme_part(scheme, PART_JSON);
        body = prepared(arena, scheme, body);
        struct json_object *root = json ? document_parse_json(body, &(struct error){0}) : NULL;
        if (root != NULL)
            body = canonical_json(arena, scheme, json->modifiers, root);
        if (scheme_has_modifier(scheme, MODIFIER_UNSLASHED))
            body = canonical_form_unslashed(arena, body);
        json_object_put(root);
    }
    return body;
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
                       provider_signed_body(arena, provider, request));
}

static bool verify_parsed(const struct provider *provider, const struct scheme *scheme,
                          struct keys keys, struct signed_message message, int64_t now,
                          struct error *err) {
    bool rewrites = scheme_rewrites_body(scheme);
    if (document_parsed_bytes(message.body, provider->format) +
            (rewrites ? REWRITTEN_BYTES * message.body.size : 0) >
        UNTRUSTED_BYTES)
        return FAIL(err, CAUSE_TOO_LARGE,
                    "the body has too many values to be parsed before its signature is known");

    /* A signature over the whole body is one for all items. */
    struct batch batch =
        rewrites || scheme_part(scheme, PART_BODY) ? (struct batch){0} : provider->batch;
    struct arena arena = {0};
    struct document document;
    bool ok = document_open(&arena, prepared(&arena, scheme, message.body), provider->format, batch,
                            &document, err) &&
              (document.count > 0 || FAIL(err, CAUSE_NO_SIGNATURE, "the batch is empty"));
    if (!ok)
        err->cause = CAUSE_NO_SIGNATURE;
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

static void name_missing_headers(struct schemes schemes, struct error *err) {
    struct buffer names = {0};
    for (size_t i = 0; i < schemes.count; i++)
        if (schemes.items[i].headers.count > 0 && schemes.items[i].only_with.name == NULL)
            buffer_printf(&names, "%s%s", names.size ? " or " : "",
                          schemes.items[i].headers.items[0]);
    error_set(err, CAUSE_NO_SIGNATURE, "header %s is missing or empty",
              names.size ? names.data : "of the signature");
    buffer_free(&names);
}

const struct scheme *provider_verify(const struct provider *provider, struct keys keys,
                                     struct signed_message message, int64_t now,
                                     struct error *err) {
    const struct scheme *scheme = schemes_choose(provider->schemes, message.headers);
    if (scheme == NULL) {
        name_missing_headers(provider->schemes, err);
        return NULL;
    }
    message.read = provider_read_part;
    bool holds = scheme_reads_fields(scheme)
                     ? verify_parsed(provider, scheme, keys, message, now, err)
                     : signature_verify(scheme, keys, &message, now, err);
    return holds ? scheme : NULL;
}
