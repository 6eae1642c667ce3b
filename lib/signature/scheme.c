#include "signature/scheme.h"

#include <string.h>

enum { DEFAULT_WINDOW_S = 300 };

static const struct digest sha1 = {"sha1", "SHA1"}, sha256 = {"sha256", "SHA256"},
                           sha384 = {"sha384", "SHA384"}, sha512 = {"sha512", "SHA512"};

static struct scheme scheme_hmac(void) {
    static struct signed_part body[] = {{PART_BODY, NULL}};
    return (struct scheme){.separators = ",", /* as web servers join a repeated header */
                           .encodings = SPELLING_HEX,
                           .digest = &sha256,
                           .signed_text = {body, COUNT(body)},
                           .key_spellings = SPELLING_TEXT,
                           .window_s = DEFAULT_WINDOW_S};
}

struct scheme scheme_standard_webhooks(void) {
    static const char *signatures[] = {"webhook-signature", "svix-signature"};
    static const char *timestamps[] = {"webhook-timestamp", "svix-timestamp"};
    static const char *ids[] = {"webhook-id", "svix-id"};
    static struct signed_part parts[] = {{PART_ID, NULL},
                                         {PART_LITERAL, "."},
                                         {PART_TIMESTAMP, NULL},
                                         {PART_LITERAL, "."},
                                         {PART_BODY, NULL}};
    return (struct scheme){.headers = {signatures, COUNT(signatures)},
                           .separators = " ",
                           .prefix = "v1,",
                           .encodings = SPELLING_BASE64,
                           .digest = &sha256,
                           .signed_text = {parts, COUNT(parts)},
                           .key_spellings = SPELLING_BASE64,
                           .key_prefix = "whsec_",
                           .public_key_prefix = "whpk_",
                           .public_signature_prefix = "v1a,",
                           .timestamp_headers = {timestamps, COUNT(timestamps)},
                           .window_s = DEFAULT_WINDOW_S,
                           .id_headers = {ids, COUNT(ids)}};
}

static bool read_scheme(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    (void)context;
    static const char *const names[] = {"hmac", "standard-webhooks"};
    static struct scheme (*const defaults[])(void) = {scheme_hmac, scheme_standard_webhooks};
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(struct scheme *)target = defaults[index]();
    return true;
}

static bool read_digest(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    (void)context;
    static const struct digest *const digests[] = {&sha1, &sha256, &sha384, &sha512};
    const char *names[COUNT(digests)];
    for (size_t i = 0; i < COUNT(digests); i++)
        names[i] = digests[i]->name;
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(const struct digest **)target = digests[index];
    return true;
}

static bool read_spellings(const struct settings_context *context, const char *value, void *target,
                           struct error *err) {
    static const char *const names[] = {"text", "hex", "base64"}; /* as in enum spelling */
    struct words words;
    if (!setting_words(context, value, &words, err))
        return false;
    unsigned *spellings = target;
    *spellings = 0;
    for (size_t i = 0, index; i < words.count; i++) {
        if (!settings_choose(words.items[i], names, COUNT(names), &index, err))
            return false;
        *spellings |= 1U << index;
    }
    return true;
}

static bool read_placeholder(const char *name, struct signed_part *part, struct error *err) {
    static const char *const names[] = {"body", "timestamp", "id", "url"};
    size_t index;
    if (*name == '/')
        *part = (struct signed_part){PART_FIELD, name};
    else if (settings_choose(name, names, COUNT(names), &index, err))
        part->kind = (enum part_kind)(PART_BODY + index);
    else
        return FAIL(err, CAUSE_CONFIG, "braces hold body, timestamp, id, url or a /pointer");
    return true;
}

static bool read_signed_text(const struct settings_context *context, const char *value,
                             void *target, struct error *err) {
    struct signed_text *text = target;
    *text = (struct signed_text){0};
    while (*value != '\0') {
        struct signed_part *part = ARENA_PUSH(context->arena, *text);
        size_t size = strcspn(value, *value == '{' ? "}" : "{\\");
        if (text_after(value, "\\n") != NULL) {
            *part = (struct signed_part){PART_LITERAL, "\n"};
            value += 2;
        } else if (*value == '\\') {
            return FAIL(err, CAUSE_CONFIG, "the only escape is \\n");
        } else if (*value != '{') {
            *part = (struct signed_part){PART_LITERAL, arena_copy(context->arena, value, size)};
            value += size;
        } else if (value[size] != '}') {
            return FAIL(err, CAUSE_CONFIG, "a { is never closed");
        } else if (read_placeholder(arena_copy(context->arena, value + 1, size - 1), part, err)) {
            value += size + 1;
        } else {
            return false;
        }
    }
    return true;
}

static bool read_pointer(const struct settings_context *context, const char *value, void *target,
                         struct error *err) {
    if (*value != '/' && *value != '\0')
        return FAIL(err, CAUSE_CONFIG, "a pointer starts with /");
    return setting_text(context, value, target, err);
}

#define AT(member) offsetof(struct scheme, member)
static const struct setting settings[] = {
    {"scheme", read_scheme, 0, "hmac", 0},
    {"header", setting_words, AT(headers), "X-Signature", SETTING_MAY_BE_EMPTY},
    {"field", read_pointer, AT(field), "/signature", SETTING_MAY_BE_EMPTY},
    {"separator", setting_text, AT(separators), "\";\"", SETTING_FREE_TEXT},
    {"prefix", setting_text, AT(prefix), "sha256=", SETTING_MAY_BE_EMPTY},
    {"encoding", read_spellings, AT(encodings), "base64", 0},
    {"digest", read_digest, AT(digest), "sha256", 0},
    {"signed", read_signed_text, AT(signed_text), "{timestamp}.{body}", 0},
    {"key", read_spellings, AT(key_spellings), "text", 0},
    {"timestamp_prefix", setting_text, AT(timestamp_prefix), "t=", SETTING_MAY_BE_EMPTY},
    {"timestamp_header", setting_words, AT(timestamp_headers), "X-Timestamp", SETTING_MAY_BE_EMPTY},
    {"timestamp_field", read_pointer, AT(timestamp_field), "/sent_at", SETTING_MAY_BE_EMPTY},
    {"window", setting_duration, AT(window_s), "5m", 0},
    {"id_header", setting_words, AT(id_headers), "X-Event-Id", SETTING_MAY_BE_EMPTY},
    {0},
};

/* Refuses a scheme that would trust something which its signature does not cover. */
static bool check(const struct ini_section *section, const struct scheme *scheme,
                  struct error *err) {
    if ((scheme->headers.count > 0) == (scheme->field != NULL))
        return INI_FAIL(err, section, "header", "say where the signature is: set header or field");
    if (scheme->encodings & SPELLING_TEXT)
        return INI_FAIL(err, section, "encoding", "must be hex, base64 or both");
    if (!scheme_signs(scheme, PART_BODY) && !scheme_signs(scheme, PART_FIELD))
        return INI_FAIL(err, section, "signed", "covers nothing of the body; add {body}");
    if (scheme->field != NULL && scheme_signs(scheme, PART_BODY))
        return INI_FAIL(err, section, "signed",
                        "a signature in a field cannot cover {body}; list the fields, as {/id}");
    if (scheme_signs(scheme, PART_ID) != (scheme->id_headers.count > 0))
        return INI_FAIL(err, section, "id_header", "set it if, and only if, signed holds {id}");
    bool time_is_signed = scheme_signs(scheme, PART_TIMESTAMP) ||
                          (scheme->timestamp_field != NULL && scheme_signs(scheme, PART_BODY));
    if (time_is_signed != scheme_has_timestamp(scheme))
        return INI_FAIL(err, section, "signed",
                        "{timestamp} goes together with timestamp_prefix, timestamp_header or "
                        "timestamp_field; set both or neither");
    if (ini_find(section, "window") != NULL && !time_is_signed)
        return INI_FAIL(err, section, "window", "no timestamp is signed; remove this line");
    return true;
}

bool scheme_read(const struct settings_context *context, const struct ini_section *section,
                 struct scheme *scheme, struct error *err) {
    const struct ini_entry *named = ini_find(section, "scheme");
    if (named != NULL ? named != section->entries.items : scheme->digest == NULL)
        return INI_FAIL(err, section, "scheme",
                        "must be the first line of the section, as scheme = hmac");
    return settings_apply(context, section, settings, scheme, err) && check(section, scheme, err);
}

bool scheme_signs(const struct scheme *scheme, enum part_kind kind) {
    for (size_t i = 0; i < scheme->signed_text.count; i++)
        if (scheme->signed_text.items[i].kind == kind)
            return true;
    return false;
}

bool scheme_has_timestamp(const struct scheme *scheme) {
    return scheme->timestamp_prefix != NULL || scheme->timestamp_headers.count > 0 ||
           scheme->timestamp_field != NULL;
}

bool scheme_reads_fields(const struct scheme *scheme) {
    return scheme->field != NULL || scheme->timestamp_field != NULL ||
           scheme_signs(scheme, PART_FIELD);
}
