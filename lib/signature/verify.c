#include "signature/verify.h"

#include "base/json.h"
#include "signature/canonical.h"

enum {
    /* The memory that a stranger's body may take. A full batch of real events takes a third. */
    UNTRUSTED_BYTES = 40 * 1024 * 1024,
    /* For each byte of a body that is rewritten: up to six as an escape, in a buffer that doubles,
     * and a copy. Long integers may need a copy of the body too. */
    REWRITTEN_BYTES = 20,
};

/* The body as it is parsed for the signature. */
static struct span prepared(struct arena *arena, const struct scheme *scheme, struct span body) {
    if (scheme_part(scheme, PART_JSON) != NULL)
        return canonical_json_widened(arena, body);
    const struct signed_part *form = scheme_part(scheme, PART_FORM);
    return form ? canonical_form_end(scheme, form->modifiers, body) : body;
}

struct span verified_body(struct arena *arena, struct schemes schemes, struct span body) {
    for (size_t i = 0; i < schemes.count; i++) {
        const struct scheme *scheme = &schemes.items[i];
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

static bool verify_parsed(const struct verifier *verifier, const struct scheme *scheme,
                          struct signed_message message, int64_t now, struct error *err) {
    bool rewrites = scheme_rewrites_body(scheme);
    if (document_parsed_bytes(message.body, verifier->format) +
            (rewrites ? REWRITTEN_BYTES * message.body.size : 0) >
        UNTRUSTED_BYTES)
        return FAIL(err, CAUSE_TOO_LARGE,
                    "the body has too many values to be parsed before its signature is known");

    /* A signature over the whole body is one for all items. */
    struct batch batch =
        rewrites || scheme_part(scheme, PART_BODY) ? (struct batch){0} : verifier->batch;
    struct arena arena = {0};
    struct document document;
    bool ok = document_open(&arena, prepared(&arena, scheme, message.body), verifier->format, batch,
                            &document, err) &&
              (document.count > 0 || FAIL(err, CAUSE_NO_SIGNATURE, "the batch is empty"));
    if (!ok)
        err->cause = CAUSE_NO_SIGNATURE;
    for (size_t i = 0; ok && i < document.count; i++) {
        message.item = &document.items[i];
        ok = signature_verify(scheme, verifier->keys, &message, now, err);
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

const struct scheme *verify_request(const struct verifier *verifier, struct signed_message message,
                                    int64_t now, struct error *err) {
    const struct scheme *scheme = schemes_choose(verifier->schemes, message.headers);
    if (scheme == NULL) {
        name_missing_headers(verifier->schemes, err);
        return NULL;
    }
    bool holds = scheme_reads_fields(scheme)
                     ? verify_parsed(verifier, scheme, message, now, err)
                     : signature_verify(scheme, verifier->keys, &message, now, err);
    return holds ? scheme : NULL;
}
