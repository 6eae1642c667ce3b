#include "signature/scheme.h"

#include "base/sections.h"
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { DEFAULT_WINDOW_S = 300 };

static const struct digest md5 = {"md5", "MD5"}, sha1 = {"sha1", "SHA1"},
                           sha256 = {"sha256", "SHA256"}, sha384 = {"sha384", "SHA384"},
                           sha512 = {"sha512", "SHA512"};

static struct scheme scheme_defaults(enum method method) {
    static struct signed_part body = {.kind = PART_BODY}, secret = {.kind = PART_SECRET};
    static struct signed_text of_body = {&body, 1}, of_secret = {&secret, 1};
    bool is_token = method == METHOD_TOKEN, is_public = method == METHOD_ED25519;
    return (struct scheme){.method = method,
                           /* a comma, as web servers join a repeated header */
                           .separators = is_token ? "" : ",",
                           .encodings = is_public || method == METHOD_CERTIFICATE ? ENCODING_BASE64
                                                                                  : ENCODING_HEX,
                           .digest = &sha256,
                           .texts = {is_token ? &of_secret : &of_body, 1},
                           .key_encodings = is_public ? ENCODING_BASE64 : ENCODING_TEXT,
                           .window_s = DEFAULT_WINDOW_S};
}

struct scheme scheme_standard_webhooks(void) {
    static const char *signatures[] = {"webhook-signature", "svix-signature"};
    static const char *timestamps[] = {"webhook-timestamp", "svix-timestamp"};
    static const char *ids[] = {"webhook-id", "svix-id"};
    static struct signed_part parts[] = {{.kind = PART_ID},
                                         {.text = "."},
                                         {.kind = PART_TIMESTAMP},
                                         {.text = "."},
                                         {.kind = PART_BODY}};
    static struct signed_text text = {parts, COUNT(parts)};
    return (struct scheme){.headers = {signatures, COUNT(signatures)},
                           .separators = " ",
                           .prefix = "v1,",
                           .encodings = ENCODING_BASE64,
                           .digest = &sha256,
                           .texts = {&text, 1},
                           .key_encodings = ENCODING_BASE64,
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
    static const char *const names[] = {[METHOD_HMAC] = "hmac",
                                        [METHOD_HASH] = "hash",
                                        [METHOD_TOKEN] = "token",
                                        [METHOD_ED25519] = "ed25519",
                                        [METHOD_CERTIFICATE] = "certificate",
                                        "standard-webhooks"};
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(struct scheme *)target = index == COUNT(names) - 1 ? scheme_standard_webhooks()
                                                         : scheme_defaults((enum method)index);
    return true;
}

static bool read_digest(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    (void)context;
    static const struct digest *const digests[] = {&md5, &sha1, &sha256, &sha384, &sha512};
    const char *names[COUNT(digests)];
    for (size_t i = 0; i < COUNT(digests); i++)
        names[i] = digests[i]->name;
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(const struct digest **)target = digests[index];
    return true;
}

static bool read_encodings(const struct settings_context *context, const char *value, void *target,
                           struct error *err) {
    static const char *const names[] = {"text", "hex", "base64"}; /* as in enum encoding */
    struct words words;
    if (!setting_words(context, value, &words, err))
        return false;
    unsigned *encodings = target;
    *encodings = 0;
    for (size_t i = 0, index; i < words.count; i++) {
        if (!settings_choose(words.items[i], names, COUNT(names), &index, err))
            return false;
        *encodings |= 1U << index;
    }
    return true;
}

static bool read_signed(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    struct signed_texts *texts = target, longer = {0}; /* those before may be the static default */
    for (size_t i = 0; i < texts->count; i++)
        *ARENA_PUSH(context->arena, longer) = texts->items[i];
    bool ok = signed_text_read(context, value, ARENA_PUSH(context->arena, longer), err);
    *texts = longer;
    return ok;
}

static bool read_window(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    *(int64_t *)target = 0;
    return strcasecmp(value, "none") == 0 || setting_duration(context, value, target, err);
}

static bool read_required_header(const struct settings_context *context, const char *value,
                                 void *target, struct error *err) {
    struct words words = text_split(context->arena, value, ":");
    if (words.count != 2)
        return FAIL(err, CAUSE_CONFIG, "takes a header's name, a colon and a pattern");
    *(struct required_header *)target = (struct required_header){words.items[0], words.items[1]};
    return true;
}

static bool read_folders(const struct settings_context *context, const char *value, void *target,
                         struct error *err) {
    const struct words *urls = target;
    if (!setting_words(context, value, target, err))
        return false;
    for (size_t i = 0; i < urls->count; i++)
        if (fnmatch("https://?*/", urls->items[i], 0) != 0)
            return FAIL(err, CAUSE_CONFIG, "each starts with https:// and ends in /");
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
    {"encoding", read_encodings, AT(encodings), "base64", 0},
    {"digest", read_digest, AT(digest), "sha256", 0},
    {"signed", read_signed, AT(texts), "{timestamp}.{body}", SETTING_REPEATS},
    {"form_fields", setting_words, AT(form.names), "custom_*", SETTING_MAY_BE_EMPTY},
    {"form_equals", setting_text, AT(form.equals), "=", SETTING_MAY_BE_EMPTY},
    {"form_join", setting_text, AT(form.join), "&", SETTING_MAY_BE_EMPTY},
    {"only_with", read_required_header, AT(only_with), "X-Signature-Version: 2", 0},
    {"key", read_encodings, AT(key_encodings), "text", 0},
    {"timestamp_prefix", setting_text, AT(timestamp_prefix), "t=", SETTING_MAY_BE_EMPTY},
    {"timestamp_header", setting_words, AT(timestamp_headers), "X-Timestamp", SETTING_MAY_BE_EMPTY},
    {"timestamp_field", read_pointer, AT(timestamp_field), "/sent_at", SETTING_MAY_BE_EMPTY},
    {"window", read_window, AT(window_s), "5m", 0},
    {"id_header", setting_words, AT(id_headers), "X-Event-Id", SETTING_MAY_BE_EMPTY},
    {"certificate_header", setting_text, AT(certificate.header), "X-Certificate-Url", 0},
    {"certificate_url", read_folders, AT(certificate.urls), "https://acme.example/certs/", 0},
    {"certificate_test_url", read_folders, AT(certificate.test_urls),
     "https://sandbox.acme.example/certs/", SETTING_MAY_BE_EMPTY},
    {"certificate_name", setting_text, AT(certificate.name), "webhooks.acme.example", 0},
    {0},
};

static bool has(struct signed_text text, enum part_kind kind) {
    return signed_text_find(text, kind, NULL) != NULL;
}

static bool check_text(const struct ini_section *section, const struct scheme *scheme,
                       struct signed_text text, struct error *err) {
    const struct signed_part *secret = signed_text_find(text, PART_SECRET, NULL);
    if (scheme->method == METHOD_TOKEN)
        return ini_find(section, "signed") == NULL ||
               INI_FAIL(err, section, "signed", "a token signs nothing; remove this line");
    if (!has(text, PART_BODY) && !has(text, PART_FIELD) && !has(text, PART_FORM) &&
        !has(text, PART_JSON) && !has(text, PART_QUERY))
        return INI_FAIL(err, section, "signed", "covers nothing of the body; add {body}");
    if (scheme->method == METHOD_HASH && (secret == NULL || secret->group > 0))
        return INI_FAIL(err, section, "signed",
                        "anyone could make this hash; add {secret}, outside any {?...}");
    if (scheme->method == METHOD_CERTIFICATE && (secret == NULL || secret->group > 0) &&
        !scheme_signs_url(scheme))
        return INI_FAIL(
            err, section, "signed",
            "the provider's other customers get such signatures too; add {secret} or {url}");
    if (scheme->field != NULL && has(text, PART_BODY))
        return INI_FAIL(err, section, "signed",
                        "a signature in a field cannot cover {body}; list the fields, as {/id}");
    if (has(text, PART_ID) != (scheme->id_headers.count > 0))
        return INI_FAIL(err, section, "id_header", "set it if, and only if, signed holds {id}");
    bool time_is_signed =
        has(text, PART_TIMESTAMP) ||
        (scheme->timestamp_field && scheme_covers(scheme, PART_FIELD, scheme->timestamp_field));
    if (time_is_signed != scheme_has_timestamp(scheme))
        return INI_FAIL(err, section, "signed",
                        "{timestamp} goes together with timestamp_prefix, timestamp_header or "
                        "timestamp_field; set both or neither");
    return true;
}

static bool check_certificate(const struct ini_section *section, const struct scheme *scheme,
                              struct error *err) {
    const struct certificate_policy *policy = &scheme->certificate;
    int stated = (policy->header != NULL) + (policy->urls.count > 0) + (policy->name != NULL);
    if (scheme->method == METHOD_CERTIFICATE && (scheme->field || scheme->timestamp_field))
        return INI_FAIL(err, section, "scheme",
                        "a certificate's signature and time come in headers");
    if (stated != (scheme->method == METHOD_CERTIFICATE ? 3 : 0))
        return INI_FAIL(err, section, "scheme",
                        "certificate_header, certificate_url and certificate_name go together with "
                        "scheme = certificate; set all or none");
    return !scheme_signs_checksum(scheme) || (stated > 0 && scheme->id_headers.count > 0) ||
           INI_FAIL(err, section, "signed",
                    "anyone can match a crc32, so it goes only with a certificate and {id}");
}

/* Refuses a scheme that would trust something which its signature does not cover. */
static bool check(const struct ini_section *section, const struct scheme *scheme,
                  struct error *err) {
    if ((scheme->headers.count > 0) == (scheme->field != NULL))
        return INI_FAIL(err, section, "header", "say where the signature is: set header or field");
    if (scheme->encodings & ENCODING_TEXT)
        return INI_FAIL(err, section, "encoding", "must be hex, base64 or both");
    for (size_t i = 0; i < scheme->texts.count; i++)
        if (!check_text(section, scheme, scheme->texts.items[i], err))
            return false;
    if (ini_find(section, "window") != NULL && !scheme_has_timestamp(scheme))
        return INI_FAIL(err, section, "window", "no timestamp is signed; remove this line");
    return check_certificate(section, scheme, err);
}

/* The section's own `signed` lines replace the inherited or default ones, which precede them. */
static void keep_own_texts(const struct ini_section *section, struct signed_texts *texts) {
    size_t own = 0;
    for (size_t i = 0; i < section->entries.count; i++)
        own += strcmp(section->entries.items[i].key, "signed") == 0;
    if (own > 0)
        *texts = (struct signed_texts){texts->items + texts->count - own, own};
}

bool schemes_read(const struct settings_context *context, const struct ini_section *section,
                  struct schemes *schemes, struct error *err) {
    struct scheme *scheme = SECTIONS_CLAIM(context->arena, *schemes, section, AFTER_INHERITED);
    const struct ini_entry *named = ini_find(section, "scheme");
    if (named != NULL ? named != section->entries.items : scheme->digest == NULL)
        return INI_FAIL(err, section, "scheme",
                        "must be the first line of the section, as scheme = hmac");
    if (!settings_apply(context, section, settings, scheme, err))
        return false;
    scheme->section = section;
    keep_own_texts(section, &scheme->texts);
    const struct scheme *first = schemes->items;
    if (scheme->key_encodings != first->key_encodings ||
        (scheme->method == METHOD_ED25519) != (first->method == METHOD_ED25519))
        return INI_FAIL(err, section, "key",
                        "all [signature] sections share the source's secrets, so they must take "
                        "the same kind of key");
    return check(section, scheme, err);
}

bool schemes_use_certificates(struct schemes schemes) {
    for (size_t i = 0; i < schemes.count; i++)
        if (schemes.items[i].method == METHOD_CERTIFICATE)
            return true;
    return false;
}

const struct signed_part *scheme_part(const struct scheme *scheme, enum part_kind kind) {
    const struct signed_part *part = NULL;
    for (size_t i = 0; i < scheme->texts.count && part == NULL; i++)
        part = signed_text_find(scheme->texts.items[i], kind, NULL);
    return part;
}

bool form_layout_takes(const struct form_layout *layout, const char *name) {
    for (size_t i = 0; i < layout->names.count; i++)
        if (fnmatch(layout->names.items[i], name, 0) == 0)
            return true;
    return layout->names.count == 0;
}

static bool text_covers(const struct scheme *scheme, struct signed_text text, enum part_kind kind,
                        const char *name) {
    if (signed_text_find(text, kind, name) != NULL)
        return true;
    if (kind == PART_QUERY)
        return has(text, PART_REQUEST_URL);
    return kind == PART_FIELD &&
           (has(text, PART_BODY) || has(text, PART_JSON) ||
            (has(text, PART_FORM) && form_layout_takes(&scheme->form, name + 1)));
}

bool scheme_covers(const struct scheme *scheme, enum part_kind kind, const char *name) {
    for (size_t i = 0; i < scheme->texts.count; i++)
        if (!text_covers(scheme, scheme->texts.items[i], kind, name))
            return false;
    return true;
}

bool scheme_signs_url(const struct scheme *scheme) {
    return scheme_part(scheme, PART_URL) != NULL || scheme_part(scheme, PART_REQUEST_URL) != NULL;
}

bool scheme_has_modifier(const struct scheme *scheme, enum modifier modifier) {
    for (size_t i = 0; i < scheme->texts.count; i++)
        for (size_t j = 0; j < scheme->texts.items[i].count; j++)
            if (scheme->texts.items[i].items[j].modifiers & modifier)
                return true;
    return false;
}

bool scheme_signs_checksum(const struct scheme *scheme) {
    return scheme_has_modifier(scheme, MODIFIER_CRC32);
}

bool scheme_has_timestamp(const struct scheme *scheme) {
    return scheme->timestamp_prefix != NULL || scheme->timestamp_headers.count > 0 ||
           scheme->timestamp_field != NULL;
}

bool scheme_rewrites_body(const struct scheme *scheme) {
    return scheme_part(scheme, PART_FORM) != NULL || scheme_part(scheme, PART_JSON) != NULL;
}

bool scheme_reads_fields(const struct scheme *scheme) {
    return scheme->field != NULL || scheme->timestamp_field != NULL ||
           scheme_part(scheme, PART_FIELD) != NULL || scheme_rewrites_body(scheme);
}
